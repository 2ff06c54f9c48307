"""A channel for texts that go together without sharing words. Not in the paper."""

import torch
from torch import Tensor, nn

from mgcnn.acceleration import replaceable
from mgcnn.nn.channels import Channel
from mgcnn.nn.dropout import dropout
from mgcnn.nn.match import unit
from mgcnn.nn.phrases import Phrases

POOLS = 6  # the maximum, then those of `_pool_weights`
FADING = 0.7  # of a word's weight, with each step away from an end of the text
FEATURE_SCALE = 4.0  # brings a cosine to the range of the head's other features


class Association(Channel):
    """Whether one kind of text goes with another, as a question with an answer that shares no word with it.

    Features of a text's words are pooled over all of it and near its two ends. A hidden layer turns them into
    two summaries: the text as a cue, and as a response. The result is the cosine of one text's cue with the
    other's response.

    Args:
        size: The size of a summary. A word has twice as many features, and the hidden layer four times.
        dropout: Applied to the pooled features.
    """

    def __init__(self, size: int = 64, dropout: float = 0.0) -> None:
        super().__init__()
        self.size, self.dropout = size, dropout
        self._require_positive("size")
        self._require_share("dropout")

    def build(self, dim: int) -> int:
        self.detect = nn.Linear(dim, 2 * self.size)
        self.inner = nn.Linear(POOLS * 2 * self.size, 4 * self.size)
        self.outer = nn.Linear(4 * self.size, 2 * self.size)
        return 1

    def forward(self, a: Phrases, b: Phrases) -> Tensor:
        of_a, of_b = self._summaries(a, b)
        return FEATURE_SCALE * (of_a * of_b.flip(1)).sum(dim=2, keepdim=True)

    def all_cosines(self, a: Phrases, b: Phrases) -> Tensor:
        """[texts of a, texts of b]: every cue of `a` with every response of `b`."""
        of_a, of_b = self._summaries(a, b)
        return of_a[:, 0] @ of_b[:, 1].T

    def _summaries(self, a: Phrases, b: Phrases) -> tuple[Tensor, Tensor]:
        """Each [texts, 2, size], of length 1: the cue, then the response."""
        detected_a, detected_b = a.map_words(b, lambda words: self.detect(words).relu())
        return self._summarise(a, detected_a), self._summarise(b, detected_b)

    def _summarise(self, text: Phrases, detected: Tensor) -> Tensor:
        pooled = pool_features(detected, text)
        hidden = self.inner(dropout(pooled, self.dropout, self.training)).relu()
        return unit(self.outer(hidden).float().unflatten(1, (2, self.size)))


@replaceable
def pool_features(detected: Tensor, text: Phrases) -> Tensor:
    """[texts, tokens, features], none negative -> [texts, POOLS * features]"""
    largest = (detected * text.word_mask[..., None]).max(dim=1).values
    return torch.cat([largest, (_pool_weights(text) @ detected).flatten(1)], dim=1)


def _pool_weights(text: Phrases) -> Tensor:
    """[texts, pools, tokens]: the mean, the first and the last token, and sums that fade from each end."""
    lengths = text.lengths[:, None].float()
    from_start = torch.arange(text.ids.shape[1], device=lengths.device) * torch.ones_like(lengths)
    from_ends = torch.stack([from_start, (lengths - 1 - from_start).clamp(min=0)], dim=1)
    mean = torch.ones_like(from_start) / lengths
    weights = [mean[:, None], (from_ends == 0).float(), (1 - FADING) * FADING**from_ends]
    return torch.cat(weights, dim=1) * text.word_mask[:, None]
