"""Channels: features of a pair that reach the head beside the match matrix."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from mgcnn.nn.part import Part
from mgcnn.nn.phrases import Phrases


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
