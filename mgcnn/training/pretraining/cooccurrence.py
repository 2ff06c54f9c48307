"""Pretraining that teaches what words occur together. Not in the paper."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.nn.batch import Texts
from mgcnn.nn.match import unit
from mgcnn.nn.network import TextEncoder
from mgcnn.nn.precision import full_precision
from mgcnn.training.pretraining.nce import Noise
from mgcnn.vocabulary.vectors import LENGTH

SCALE = 0.25  # of a product of two vectors: with it, they settle near the length of starting vectors
THINNED_ABOVE = 1e-4  # a word with a larger share of the text counts for less, as in word2vec
_ENCODED_ONE_IN = 4  # the encoder takes most of the time, and learns from far less text than the words do


class Cooccurrence(Noise):
    """Each word and phrase h of one half of a sentence predicts each word w of the other half.

    The model is p(w | h) = q(w) exp(SCALE v_w . h + b_w), where v_w is the word's own vector. With no
    output table in between, the product that match functions take comes to measure mutual information.
    A half's true words share their noise words, so all its predictions are one matrix product.
    """

    kept: Tensor

    def __init__(self, counts: np.ndarray, noise_words: int) -> None:
        kept = np.sqrt(THINNED_ABOVE * max(1, counts.sum()) / counts.clip(min=1)).clip(max=1)
        kept[0] = 0
        # Thinned words are weighted rather than dropped, and the noise is thinned alike.
        super().__init__(np.rint(counts * kept))
        self.register_buffer("kept", torch.tensor(kept, dtype=torch.float32))
        self.bias = nn.Parameter(torch.zeros(len(counts)))
        self.noise_words = noise_words

    def draws_shape(self, tokens: int) -> tuple[int, int]:
        """Of the random integers that one text needs."""
        return 2, self.noise_words

    def training_loss(self, network: TextEncoder, texts: Texts, draws: Tensor) -> Tensor:
        encoded = math.ceil(len(draws) / _ENCODED_ONE_IN)
        of_words, of_phrases, _ = self._losses(network, texts, draws, encoded)
        return (of_words.mean() + of_phrases.mean()) / 2

    def text_losses(self, network: TextEncoder, texts: Texts, draws: Tensor) -> Tensor:
        """[texts, 2]: the loss, and that of the unigram model."""
        of_words, of_phrases, counted = self._losses(network, texts, draws, len(draws))
        k = self.noise_words
        unigram_loss = math.log(1 + k) + k * math.log(1 + 1 / k)
        return torch.stack([(of_words + of_phrases) / 2, unigram_loss * counted], dim=1)

    def _losses(
        self, network: TextEncoder, texts: Texts, draws: Tensor, encoded: int
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Each text's loss from its words, that of the first `encoded` from their phrases, and which count.

        A text of one token has nothing to predict, so its losses are 0.
        """
        ids, lengths = halves(texts)
        tokens = ids.shape[2]
        candidates = torch.cat([ids, self.noise(draws)], dim=2)
        vectors = network.word_vectors(candidates)
        bias = F.embedding(candidates, self.bias[:, None]).mT - math.log(self.noise_words)
        shares = F.normalize(self.kept[ids], p=1, dim=2)
        of_words = _contrast(vectors[:, :, :tokens], shares, vectors, bias, shares)

        phrases = network(Texts(ids[:encoded].flatten(0, 1), lengths[:encoded].flatten()))
        # As long as words, or the filters would grow to where the match functions saturate.
        contexts = LENGTH * unit(phrases.vectors[:, tokens:]).unflatten(0, (-1, 2))
        real = phrases.mask[:, tokens:].unflatten(0, (-1, 2)) & (lengths[:encoded, :, None] > 0)
        weights = F.normalize(real.float(), p=1, dim=2)
        of_phrases = _contrast(contexts, weights, vectors[:encoded], bias[:encoded], shares[:encoded])
        return of_words, of_phrases, lengths[:, 1] > 0


def halves(texts: Texts) -> tuple[Tensor, Tensor]:
    """Ids [texts, 2, tokens] and lengths [texts, 2]. The first half takes the middle token."""
    tokens = (texts.ids.shape[1] + 1) // 2
    steps, first = torch.arange(tokens, device=texts.ids.device), (texts.lengths[:, None] + 1) // 2
    second = F.pad(texts.ids, (0, 1)).gather(1, first + steps)
    ids = torch.stack([texts.ids[:, :tokens] * (steps < first), second], dim=1)
    return ids, torch.cat([first, texts.lengths[:, None] - first], dim=1)


def _contrast(contexts: Tensor, weights: Tensor, candidates: Tensor, bias: Tensor, shares: Tensor) -> Tensor:
    """[texts]: the NCE loss of each half's words, given each context of the other half.

    All five start with [texts, 2]. A half's `candidates` are its words, then its noise words. The `weights`
    of its contexts and the `shares` of its words each sum to 1, unless it is empty.
    """
    with full_precision(contexts):
        # log p(w | h) - log k q(w), in which q cancels.
        log_odds = (SCALE * contexts.flip(1)) @ candidates.mT + bias
    true, noise = log_odds.tensor_split([shares.shape[2]], dim=3)
    of_true = (F.softplus(-true) * shares[:, :, None]).sum(3)
    of_noise = F.softplus(noise).sum(3) * shares.sum(2, keepdim=True)
    return ((of_true + of_noise) * weights.flip(1)).sum(2).mean(1)
