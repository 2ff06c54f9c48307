"""Phrases as weighted sums of their words."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.nn.encoders.base import Encoder
from mgcnn.nn.phrases import Level


class PhraseSums(Encoder):
    """Each run of tokens is the sum of their vectors, weighted by a learned importance. Not in the paper.

    Such phrases are comparable with words, and with each other, before any training.

    Args:
        longest: The most tokens in a phrase. Every length from 2 up to it is a level, with one phrase
            centred on each token.
    """

    def __init__(self, longest: int = 3) -> None:
        super().__init__()
        self.longest = longest
        self._require_positive("longest")

    def level_names(self) -> list[str]:
        return [f"{length} tokens" for length in range(2, self.longest + 1)]

    def build(self, dim: int) -> None:
        self.importance = nn.Parameter(torch.zeros(dim))

    def weights(self, words: Tensor) -> Tensor:
        return (words @ self.importance).sigmoid()

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[list[Level], Tensor]:
        phrases = weighted = words * self.weights(words)[..., None]
        levels = []
        for length in range(2, self.longest + 1):
            step = length // 2 * (1 if length % 2 else -1)  # a phrase grows to the left and right in turn
            phrases = phrases + _shifted(weighted, step)
            levels.append((phrases, lengths))
        return levels, weighted.sum(dim=1)

    def span(self, level: int, position: int, length: int) -> tuple[int, int] | None:
        return max(0, position - (level + 2) // 2), min(length, position + (level + 1) // 2 + 1)


def _shifted(sequence: Tensor, step: int) -> Tensor:
    """At each position, the vector `step` further on, or zeros."""
    if step > 0:
        return F.pad(sequence, (0, 0, 0, step))[:, step:]
    return F.pad(sequence, (0, 0, -step, 0))[:, :step]
