"""Convolution along a text."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


def windows(sequence: Tensor, width: int, before: int, after: int, dilation: int = 1) -> Tensor:
    """Each run of `width` vectors joined into one, with that many zeros `before` and `after` the text.

    [texts, positions, dim] -> [texts, windows, width * dim]
    """
    padded = F.pad(sequence, (0, 0, before, after))
    count = padded.shape[1] - (width - 1) * dilation
    return torch.cat([padded[:, tap * dilation : tap * dilation + count] for tap in range(width)], dim=2)


class Convolution(nn.Linear):
    """One matrix product over joined windows, as Eq. 1 writes it.

    `nn.Conv1d` is no faster on a CPU, and spends milliseconds preparing for every new length.
    """

    def __init__(self, dim: int, width: int, *, before: int, after: int, dilation: int = 1) -> None:
        super().__init__(width * dim, dim)
        self.width, self.before, self.after, self.dilation = width, before, after, dilation

    def forward(self, sequence: Tensor) -> Tensor:
        return super().forward(windows(sequence, self.width, self.before, self.after, self.dilation))
