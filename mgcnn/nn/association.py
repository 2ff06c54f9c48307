"""A channel for texts that go together without sharing words. Not in the paper."""

import torch
from torch import Tensor, nn

from mgcnn.acceleration import replaceable
from mgcnn.nn.channels import Channel
from mgcnn.nn.dropout import dropout
from mgcnn.nn.match import unit
from mgcnn.nn.phrases import Phrases, WordFunction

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
        pooled = pool_features(a, b, lambda words: self.detect(words).relu())
        hidden = self.inner(torch.cat([dropout(side, self.dropout, self.training) for side in pooled])).relu()
        both = unit(self.outer(hidden).float().unflatten(1, (2, self.size)))
        of_a, of_b = both.split([a.ids.shape[0], b.ids.shape[0]])
        return of_a, of_b


@replaceable
def pool_features(a: Phrases, b: Phrases, detect: WordFunction) -> tuple[Tensor, ...]:
    """For each side [texts, POOLS * features], of the features that `detect` gives, none negative."""
    pooled = []
    for text, detected in zip((a, b), a.map_words(b, detect), strict=True):
        largest = (detected * text.word_mask[..., None]).max(dim=1).values
        pooled.append(torch.cat([largest, (_pool_weights(text) @ detected).flatten(1)], dim=1))
    return tuple(pooled)


def _pool_weights(text: Phrases) -> Tensor:
    """[texts, pools, tokens]: the mean, the first and the last token, and sums that fade from each end."""
    lengths = text.lengths[:, None].float()
    from_start = torch.arange(text.ids.shape[1], device=lengths.device) * torch.ones_like(lengths)
    from_ends = torch.stack([from_start, (lengths - 1 - from_start).clamp(min=0)], dim=1)
    mean = torch.ones_like(from_start) / lengths
    weights = [mean[:, None], (from_ends == 0).float(), (1 - FADING) * FADING**from_ends]
    return torch.cat(weights, dim=1) * text.word_mask[:, None]
