"""The contract of a phrase encoder."""

from abc import ABC, abstractmethod
from typing import ClassVar

from torch import Tensor

from mgcnn.nn.part import Part
from mgcnn.nn.phrases import Level


class Encoder(Part, ABC):
    """Word vectors in; phrase vectors of the same width, and one vector for the whole text, out.

    A text's vectors depend on its true length alone, never on its padding or on the rest of the batch.
    Padded positions of the output may hold anything finite.
    """

    start_only: ClassVar[tuple[str, ...]] = ()  # settings of the first weights, which no model stores

    @abstractmethod
    def level_names(self) -> list[str]:
        """A name for each level that `forward` returns."""

    @abstractmethod
    def build(self, dim: int) -> None:
        """Make the parameters."""

    @abstractmethod
    def forward(self, words: Tensor, lengths: Tensor) -> tuple[list[Level], Tensor]:
        """[texts, tokens, dim] with zeros as padding, [texts] each at least 1 -> levels, [texts, dim]"""

    def span(self, level: int, position: int, length: int) -> tuple[int, int] | None:
        """The tokens `start:end` behind a phrase, for explanations; None if they can't be told."""
        return None


def last_position(sequence: Tensor, lengths: Tensor) -> Tensor:
    """[texts, positions, dim] -> [texts, dim], at each text's true end."""
    return sequence.gather(1, (lengths - 1)[:, None, None].expand(-1, 1, sequence.shape[2])).squeeze(1)


def window(position: int, width: int, length: int) -> tuple[int, int]:
    """The real tokens among the `width` that end at `position`."""
    return max(0, position - width + 1), min(position + 1, length)
