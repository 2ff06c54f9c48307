"""A CNN with filters of several widths."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from mgcnn.nn.convolution import Convolution
from mgcnn.nn.encoders.base import Encoder, window
from mgcnn.nn.masks import length_mask, masked_max
from mgcnn.nn.phrases import Level


class CNN(Encoder):
    """ReLU filters, one level a width; the text's vector projects their joined maxima over time.

    Args:
        widths: The filters' widths. A text shorter than a filter is filled with zeros to one window.
    """

    def __init__(self, widths: Sequence[int] = (2, 3, 4)) -> None:
        super().__init__()
        self.widths = list(widths)
        self._require_positive("widths")

    def level_names(self) -> list[str]:
        return [f"{width} tokens" for width in self.widths]

    def build(self, dim: int) -> None:
        self.convolutions = nn.ModuleList(
            Convolution(dim, width, before=0, after=width - 1) for width in self.widths
        )
        self.project = nn.Linear(len(self.widths) * dim, dim)

    def forward(self, words: Tensor, lengths: Tensor) -> tuple[list[Level], Tensor]:
        levels: list[Level] = []
        for width, convolution in zip(self.widths, self.convolutions, strict=True):
            windows = convolution(words).relu()
            levels.append((windows, (lengths - width + 1).clamp(min=1)))
        maxima = [masked_max(windows, length_mask(counts, windows.shape[1])) for windows, counts in levels]
        return levels, self.project(torch.cat(maxima, dim=-1))

    def span(self, level: int, position: int, length: int) -> tuple[int, int] | None:
        return window(position + self.widths[level] - 1, self.widths[level], length)
