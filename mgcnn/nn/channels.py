"""Channels: features of a pair that reach the head beside the match matrix."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn

from mgcnn.nn.dropout import dropout
from mgcnn.nn.part import Part
from mgcnn.nn.phrases import Phrases, Words


class Channel(Part, ABC):
    """Two rows of features, one about each text, which change places when the texts do."""

    @abstractmethod
    def build(self, dim: int) -> int:
        """Make the parameters, and return the number of features a text."""

    @abstractmethod
    def forward(self, a: Phrases, b: Phrases) -> Tensor:
        """-> [pairs, 2, features]"""


class SentenceVectors(Channel):
    """The two texts' whole vectors, their product and their distance: all that a Siamese baseline sees."""

    def build(self, dim: int) -> int:
        return 3 * dim

    def forward(self, a: Phrases, b: Phrases) -> Tensor:
        own = torch.stack([a.chunk, b.chunk], dim=1)
        other = own.flip(1)
        return torch.cat([own, own * other, (own - other).abs()], dim=2)


class Association(Channel):
    """Whether one kind of text goes with another, as a question with an answer that shares no word with it.

    Each text is summed up by features of its words, pooled by maximum and by mean, and of its first and last
    ones. The result is the product of one text's summary as a cue and the other's as a response. Not in the
    paper.

    Args:
        size: The size of a summary.
        dropout: Applied to what is summed up.
    """

    def __init__(self, size: int = 64, dropout: float = 0.0) -> None:
        super().__init__()
        self.size, self.dropout = size, dropout
        self._require_positive("size")
        self._require_share("dropout")

    def build(self, dim: int) -> int:
        self.detect = nn.Linear(dim, self.size)
        self.summarise = nn.Linear(2 * self.size + 2 * dim, 2 * self.size)
        return self.size

    def forward(self, a: Words, b: Words) -> Tensor:
        detected = a.map_words(b, lambda words: self.detect(words).relu())
        (cue_a, response_a), (cue_b, response_b) = map(self._summary, (a, b), detected)
        return torch.stack([cue_a * response_b, cue_b * response_a], dim=1)

    def _summary(self, text: Words, detected: Tensor) -> tuple[Tensor, ...]:
        lengths, detected = text.lengths, detected * text.word_mask[..., None]
        pooled = [detected.amax(dim=1), detected.sum(dim=1) / lengths[:, None]]
        ends = text.words_at(torch.stack([torch.zeros_like(lengths), lengths - 1], dim=1))
        features = torch.cat([*pooled, ends.flatten(1)], dim=1)
        return self.summarise(dropout(features, self.dropout, self.training)).chunk(2, dim=1)
