"""Noise-contrastive estimation of a word from a vector."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F


class Noise(nn.Module):
    """The noise distribution q, in proportion to `counts`."""

    cumulative: Tensor
    log_q: Tensor

    def __init__(self, counts: np.ndarray) -> None:
        super().__init__()
        # One more of each, because validation text holds words that the training text lacks.
        smoothed = torch.tensor(counts, dtype=torch.int64) + 1
        smoothed[0] = 0  # padding is never drawn
        self.register_buffer("cumulative", smoothed.cumsum(0))
        self.register_buffer("log_q", (smoothed.clamp(min=1) / smoothed.sum()).log())

    def noise(self, draws: Tensor) -> Tensor:
        """Words distributed as q, from uniform integers whose range dwarfs the counts."""
        return torch.searchsorted(self.cumulative, draws % self.cumulative[-1], right=True)


class NoiseContrast(Noise):
    """An unnormalised model of words, log p(w | h) = u_w . h + b_w, with the unigram distribution q as noise.

    It starts as q itself, so whatever it learns comes from h.
    """

    def __init__(self, counts: np.ndarray, dim: int) -> None:
        super().__init__(counts)
        self.weight = nn.Parameter(torch.zeros(len(counts), dim))
        self.bias = nn.Parameter(self.log_q.clone())

    def forward(self, context: Tensor, words: Tensor) -> Tensor:
        """[..., dim], [..., 1 + k] -> the loss, [...]. The true word comes first, then k noise words."""
        # Products and sums, unlike a matrix product, stay in float32 under autocast.
        scores = (F.embedding(words, self.weight) * context.float().unsqueeze(-2)).sum(-1)
        return self._loss(scores + F.embedding(words, self.bias[:, None])[..., 0], words)

    def unigram_loss(self, words: Tensor) -> Tensor:
        """The same loss for the model p(w | h) = q(w)."""
        return self._loss(self.log_q[words], words)

    def _loss(self, scores: Tensor, words: Tensor) -> Tensor:
        log_odds = scores - self.log_q[words] - math.log(words.shape[-1] - 1)
        return F.softplus(-log_odds[..., 0]) + F.softplus(log_odds[..., 1:]).sum(-1)
