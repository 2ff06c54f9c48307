"""The paper's pretraining (section 4), which teaches what words can take each other's place."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder
from mgcnn.training.pretraining.nce import Noise

_NEIGHBOURS = 3  # on each side of a target


class WindowPrediction(Noise):
    """Predicts sampled words, each from the mean of its text's chunk vector and its six neighbours.

    The model is unnormalised: log p(w | h) = u_w . h + b_w. It starts as the noise distribution q, so
    whatever it learns comes from h.
    """

    def __init__(
        self, counts: np.ndarray, dim: int, noise_words: int, target_fraction: float, hide_target: bool
    ) -> None:
        super().__init__(counts)
        self.weight = nn.Parameter(torch.zeros(len(counts), dim))
        self.bias = nn.Parameter(self.log_q.clone())
        self.noise_words, self.target_fraction, self.hide_target = noise_words, target_fraction, hide_target

    def forward(self, context: Tensor, words: Tensor) -> Tensor:
        """[..., dim], [..., 1 + k] -> the loss, [...]. The true word comes first, then k noise words."""
        # Products and sums, unlike a matrix product, stay in float32 under autocast.
        scores = (F.embedding(words, self.weight) * context.float().unsqueeze(-2)).sum(-1)
        return self._loss(scores + F.embedding(words, self.bias[:, None])[..., 0], words)

    def _loss(self, scores: Tensor, words: Tensor) -> Tensor:
        log_odds = scores - self.log_q[words] - math.log(words.shape[-1] - 1)
        return F.softplus(-log_odds[..., 0]) + F.softplus(log_odds[..., 1:]).sum(-1)

    def draws_shape(self, tokens: int) -> tuple[int, int]:
        """Of the random integers that one text needs."""
        return tokens, 1 + self.noise_words

    def training_loss(self, network: TextEncoder, texts: Texts, draws: Tensor) -> Tensor:
        context, words, weights = self.examples(network, texts, draws)
        return (self(context, words) * weights).sum(1).mean()

    def text_losses(self, network: TextEncoder, texts: Texts, draws: Tensor) -> Tensor:
        """[texts, 2]: the loss, and that of the unigram model."""
        context, words, weights = self.examples(network, texts, draws)
        losses = torch.stack([self(context, words), self._loss(self.log_q[words], words)], dim=2)
        return (losses * weights[..., None]).sum(1)

    def examples(self, network: TextEncoder, texts: Texts, draws: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Pick targets and noise with `draws`, random integers [texts, tokens, 1 + noise_words].

        Returns each target's context [texts, targets, dim], its true and noise words [texts, targets,
        1 + noise_words], and its weight [texts, targets]. A text's weights sum to 1, and are 0 at padding.
        """
        ids, lengths = texts.ids, texts.lengths[:, None]
        steps = torch.arange(ids.shape[1], device=ids.device)
        slots = min(ids.shape[1], math.ceil(self.target_fraction * ids.shape[1]) + 1)  # 1 for rounding
        shuffled = draws[..., 0].masked_fill(steps >= lengths, 2**62).argsort(dim=1, stable=True)
        positions = shuffled[:, :slots]
        real = steps[:slots] < self.target_fraction * lengths

        seen = ids.scatter(1, positions, ids.gather(1, positions) * ~real) if self.hide_target else ids
        chunk = network(Texts(seen, texts.lengths)).chunk
        windows = F.pad(ids, (_NEIGHBOURS, _NEIGHBOURS)).unfold(1, 2 * _NEIGHBOURS + 1, 1)
        windows = windows.gather(1, positions[..., None].expand(-1, -1, windows.shape[2]))
        left, target, right = windows.split([_NEIGHBOURS, 1, _NEIGHBOURS], dim=2)
        neighbours = network.embedding(torch.cat([left, right], dim=2))  # zero beyond the text's ends
        context = (chunk[:, None] + neighbours.sum(2)) / (2 * _NEIGHBOURS + 1)

        words = torch.cat([target, self.noise(draws[:, :slots, 1:])], dim=2)
        return context, words, real / real.sum(1, keepdim=True).clamp(min=1)
