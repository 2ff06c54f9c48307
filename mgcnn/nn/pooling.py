"""Dynamic 2D pooling: a match matrix of any size to one of a fixed size (section 6)."""

from abc import ABC, abstractmethod

import torch
from torch import Tensor

from mgcnn.acceleration import replaceable
from mgcnn.nn.masks import lowest
from mgcnn.nn.match import MatchMatrix
from mgcnn.nn.part import Part
from mgcnn.nn.phrases import Phrases


class Pooling(Part, ABC):
    """Reduces a match matrix to a fixed shape, from its real cells alone.

    The shape is `(rows, columns)`. If `two_sided`, it has two rows, one about each text, which
    change places when the texts do.
    """

    two_sided = False

    @abstractmethod
    def build(self, dim: int, levels: int) -> tuple[int, int]:
        """Make the parameters for phrases of `levels` granularities, and return the result's shape."""

    @abstractmethod
    def forward(self, matrix: MatchMatrix, a: Phrases, b: Phrases) -> Tensor:
        """-> [pairs, rows, columns]"""


class _SquarePooling(Pooling):
    def __init__(self, size: int = 20) -> None:
        """
        Args:
            size: s*, the side of the pooled matrix.
        """
        super().__init__()
        self.size = size
        self._require_positive("size")

    def build(self, dim: int, levels: int) -> tuple[int, int]:
        return self.size, self.size


class GridPooling(_SquarePooling):
    """The maximum of each cell of an s* × s* grid (section 6.1)."""

    def forward(self, matrix: MatchMatrix, a: Phrases, b: Phrases) -> Tensor:
        return grid_pool_matches(matrix, a.mask, b.mask, self.size)


class PhrasePooling(_SquarePooling):
    """Every phrase's best match, then every phrase's second best, and so on (section 6.2)."""

    def forward(self, matrix: MatchMatrix, a: Phrases, b: Phrases) -> Tensor:
        return phrase_pool_matches(matrix, a.mask, b.mask, self.size)


def of_transpose(pooling: Pooling, pooled: Tensor) -> Tensor | None:
    """What the transposed match matrix is pooled to, where `pooled` holds the same cells."""
    if type(pooling) is GridPooling:
        return pooled.mT
    if type(pooling) is PhrasePooling and pooling.size % 2 == 0:
        return pooled.unflatten(2, (-1, 2)).flip(3).flatten(2)
    return None


@replaceable
def grid_pool_matches(matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
    return matrix.squash(grid_pool(matrix.raw(), row_mask, column_mask, size))


@replaceable
def phrase_pool_matches(matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
    return matrix.squash(phrase_pool(matrix.raw(), row_mask, column_mask, size))


def grid_pool(matrix: Tensor, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
    """[pairs, s1, s2], [pairs, s1], [pairs, s2] -> [pairs, size, size]"""
    return _pool_rows(_pool_rows(matrix, row_mask, size).mT, column_mask, size).mT


def phrase_pool(matrix: Tensor, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
    """[pairs, s1, s2], [pairs, s1], [pairs, s2] -> [pairs, size, size]"""
    cells = row_mask.sum(dim=1, keepdim=True) * column_mask.sum(dim=1, keepdim=True)
    # Each list's share of the result. Both lists start again when they run out.
    places = torch.arange((size * size + 1) // 2, device=matrix.device) % cells
    by_row = _best_first(matrix, row_mask, column_mask, places)
    by_column = _best_first(matrix.mT, column_mask, row_mask, places)
    return torch.stack([by_row, by_column], dim=2).flatten(1)[:, : size * size].reshape(-1, size, size)


def _locate(mask: Tensor, ranks: Tensor) -> Tensor:
    """Where the real positions number `ranks`, counted from 0, stand. [pairs, s], [pairs, n] -> [pairs, n]"""
    return (mask.cumsum(dim=1)[:, None, :] <= ranks[:, :, None]).sum(dim=2)


def _pool_rows(matrix: Tensor, mask: Tensor, size: int) -> Tensor:
    """[pairs, rows, columns] -> [pairs, size, columns]"""
    count = mask.sum(dim=1)[:, None, None]
    pool = torch.arange(size, device=matrix.device)[:, None]
    step = torch.arange((matrix.shape[1] + size - 1) // size, device=matrix.device)
    small, small_pools = count // size, size - count % size
    first = pool * small + (pool - small_pools).clamp(min=0)
    last = first + small - (pool < small_pools).long()
    # A smaller pool repeats its last row, which leaves its maximum alone. A short axis is repeated whole.
    ranks = torch.where(count < size, pool % count, torch.minimum(first + step, last))
    rows = _locate(mask, ranks.flatten(1))[..., None].expand(-1, -1, matrix.shape[2])
    return matrix.gather(1, rows).unflatten(1, (size, -1)).amax(dim=2)


def _best_first(matrix: Tensor, row_mask: Tensor, column_mask: Tensor, places: Tensor) -> Tensor:
    """The values at `places` in the list of sorted rows, read column by column."""
    ordered = torch.where(column_mask[:, None], matrix, lowest(matrix)).sort(dim=2, descending=True).values
    rows = row_mask.sum(dim=1, keepdim=True)
    return ordered.flatten(1).gather(1, _locate(row_mask, places % rows) * matrix.shape[2] + places // rows)
