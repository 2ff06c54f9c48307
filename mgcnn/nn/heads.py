"""Heads: pooled match features to the score (sections 3 and 7)."""

from abc import ABC, abstractmethod
from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.acceleration import replaceable
from mgcnn.errors import InputError
from mgcnn.nn.dropout import dropout
from mgcnn.nn.part import Part


class Head(Part, ABC):
    """Turns the pooled matrix and the channels' features into logits."""

    @abstractmethod
    def build(self, shape: tuple[int, int] | None, extra: int, outputs: int) -> None:
        """Make the parameters, for a pooled matrix of `shape`, if any, and `extra` further features."""

    @abstractmethod
    def forward(self, pooled: Tensor | None, extra: Sequence[Tensor]) -> Tensor:
        """[pairs, rows, columns], each [pairs, features] -> [pairs, outputs]"""

    def start_at_zero(self) -> None:
        """Make the untrained logits zero, if the head can, so that they add no noise to a prior."""


def _zero(*layers: nn.Module) -> None:
    for layer in layers:
        for weight in layer.parameters():
            nn.init.zeros_(weight)


@replaceable
def convolve_and_pool(maps: Tensor, convolution: nn.Module, pool: int) -> Tensor:
    # The sigmoid is the same after the pooling as before it, and has fewer cells there.
    return F.max_pool2d(convolution(maps), pool).sigmoid()


class MFCNN(Head):
    """Blocks of wide 2D convolution with a sigmoid (Eq. 6) and max pooling, then an MLP.

    Args:
        blocks: The number of blocks.
        channels: The number of feature maps in each block.
        filters: Each block's filter size. The last one serves any further blocks.
        pool: The side of each max pool.
        hidden: The MLP's hidden units.
        dropout: Dropout before the MLP.
    """

    def __init__(
        self,
        blocks: int = 2,
        channels: int = 8,
        filters: Sequence[int] = (5, 3),
        pool: int = 2,
        hidden: int = 32,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.blocks, self.channels, self.filters = blocks, channels, list(filters)
        self.pool, self.hidden, self.dropout = pool, hidden, dropout
        self._require_positive("blocks", "channels", "filters", "pool", "hidden")
        self._require_share("dropout")

    def build(self, shape: tuple[int, int] | None, extra: int, outputs: int) -> None:
        if shape is None:
            raise InputError("MFCNN needs a pooled match matrix. Set match and pooling, or use the head MLP.")
        self.convolutions = nn.ModuleList()
        for block in range(self.blocks):
            size = self.filters[min(block, len(self.filters) - 1)]
            convolution = nn.Conv2d(self.channels if block else 1, self.channels, size, padding=size - 1)
            # A sigmoid's slope is a quarter, so the usual scale would starve the blocks below.
            nn.init.normal_(convolution.weight, std=4 / (convolution.in_channels * size * size) ** 0.5)
            # Centre each map on inputs of one half, the middle of their range.
            convolution.bias = nn.Parameter(-0.5 * convolution.weight.detach().sum(dim=(1, 2, 3)))
            self.convolutions.append(convolution)
            shape = ((shape[0] + size - 1) // self.pool, (shape[1] + size - 1) // self.pool)
            if min(shape) < 1:
                raise InputError(f"MFCNN: nothing is left after block {block + 1}. Lower blocks or pool.")
        self.inner = nn.Linear(self.channels * shape[0] * shape[1] + extra, self.hidden)
        self.outer = nn.Linear(self.hidden, outputs)

    def start_at_zero(self) -> None:
        _zero(self.outer)

    def feature_maps(self, pooled: Tensor) -> Tensor:
        """[pairs, rows, columns] -> [pairs, channels, fewer rows, fewer columns]"""
        maps = pooled[:, None]
        for convolution in self.convolutions:
            maps = convolve_and_pool(maps, convolution, self.pool)
        return maps

    def forward(self, pooled: Tensor | None, extra: Sequence[Tensor]) -> Tensor:
        assert pooled is not None
        # Centring changes only the bias that the MLP learns, and lets it learn much sooner.
        features = torch.cat([self.feature_maps(pooled).flatten(1) - 0.5, *extra], dim=1)
        return self.outer(self.inner(dropout(features, self.dropout, self.training)).tanh())


class MLP(Head):
    """One hidden layer on all the features, beside a linear path.

    Args:
        hidden: The hidden units.
        dropout: Dropout on the hidden units.
    """

    def __init__(self, hidden: int = 64, dropout: float = 0.0) -> None:
        super().__init__()
        self.hidden, self.dropout = hidden, dropout
        self._require_positive("hidden")
        self._require_share("dropout")

    def build(self, shape: tuple[int, int] | None, extra: int, outputs: int) -> None:
        features = extra + (shape[0] * shape[1] if shape else 0)
        self.inner = nn.Linear(features, self.hidden)
        self.outer = nn.Linear(self.hidden, outputs)
        self.direct = nn.Linear(features, outputs, bias=False)

    def start_at_zero(self) -> None:
        _zero(self.outer, self.direct)

    def forward(self, pooled: Tensor | None, extra: Sequence[Tensor]) -> Tensor:
        features = torch.cat([*([] if pooled is None else [pooled.flatten(1)]), *extra], dim=1)
        hidden = F.dropout(self.inner(features).relu(), self.dropout, self.training)
        return self.outer(hidden) + self.direct(features)
