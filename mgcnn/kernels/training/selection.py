"""A match matrix and the cells that a pooling keeps of it, one pair at a time, so that it stays in the cache.

Few cells are kept, so their gradient is far cheaper than that of the whole product.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mgcnn.kernels.indices import pool_bounds
from mgcnn.kernels.jit import kernel, routine
from mgcnn.kernels.linear import flat_product, round_up, transpose
from mgcnn.kernels.simd import SIMD_WIDTH, address, if_greater, load, maximum, minimum, splat, store
from mgcnn.kernels.training.buffers import (
    copy_scaled,
    dot,
    empty,
    plain,
    whole_vectors,
    zeros,
)

GRID, PHRASE, BEST = range(3)  # `GridPooling`, `PhrasePooling` and `best_matches`
_OF_ROWS, _OF_COLUMNS = 2, 3  # the rows of `lines` that hold −‖v‖² / 2, after the two that `_top_two` fills


class SelectCells(torch.autograd.Function):
    """[pairs, cells] of left @ rightᵀ or, with `distances`, of `DirectSim`'s −‖left − right‖² / 2."""

    @staticmethod
    def forward(
        context: Any, left: Tensor, right: Tensor, masks: tuple, kind: int, size: int, distances: bool
    ) -> Tensor:
        a, b = plain(left), plain(right)
        (pairs, height, dim), width = a.shape, b.shape[1]
        values = zeros(pairs, height + width if kind == BEST else size * size)
        cells = np.zeros((*values.shape, 2), np.int32)
        longest = whole_vectors(max(height, width))
        scratch = (
            np.empty((2, longest), np.int32),
            zeros(3, longest * whole_vectors(dim)),
            empty(2, whole_vectors(height) * whole_vectors(width)),
            zeros(4, longest),
        )
        _select(values, cells, a, b, plain(masks[0]), plain(masks[1]), kind, size, distances, *scratch)
        context.saved = a, b, cells, distances
        return torch.from_numpy(values)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        of_a, of_b = (zeros(*side.shape) for side in context.saved[:2])
        _backwards(of_a, of_b, plain(gradient), *context.saved)
        return torch.from_numpy(of_a), torch.from_numpy(of_b), None, None, None, None


@kernel
def _select(
    values: np.ndarray,
    cells: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    row_mask: np.ndarray,
    column_mask: np.ndarray,
    kind: int,
    size: int,
    distances: bool,
    real: np.ndarray,
    vectors: np.ndarray,
    matrices: np.ndarray,
    lines: np.ndarray,
) -> None:
    """Fills `values`, and `cells` with the row and the column of each."""
    dim, padded_dim, matrix, mirrored = a.shape[2], round_up(a.shape[2]), matrices[0], matrices[1]
    for pair in range(len(a)):
        rows = _gather(vectors[0], real[0], lines[_OF_ROWS], a[pair], row_mask[pair], distances)
        columns = _gather(vectors[1], real[1], lines[_OF_COLUMNS], b[pair], column_mask[pair], distances)
        if not (rows and columns):
            continue
        width, found, where = round_up(columns), values[pair], cells[pair]
        transpose(vectors[2], width, vectors[1], padded_dim, columns, dim)
        flat_product(matrix, vectors[0], rows, padded_dim, vectors[2], (1, dim, width), lines[_OF_COLUMNS], 0)
        for row in range(rows if distances else 0):
            for at in range(row * width, (row + 1) * width, SIMD_WIDTH):
                store(matrix, at, load(matrix, at) + splat(lines[_OF_ROWS, row]))
        if kind == GRID:
            _grid(found, where, matrix, rows, columns, size, real, lines)
            continue
        transpose(mirrored, round_up(rows), matrix, width, rows, columns)
        for side, (table, own, others) in enumerate(((mirrored, rows, columns), (matrix, columns, rows))):
            if kind == PHRASE:
                _best_first(found, where, side, table, others, own, real, lines)
                continue
            _top_two(lines, table, 0, others, own)
            for line in range(own):
                cell = side * a.shape[1] + real[side, line]
                _keep(found, where, cell, side, table, int(lines[0, line]), line, round_up(own), real)


@routine
def _gather(
    out: np.ndarray,
    real: np.ndarray,
    half_squares: np.ndarray,
    side: np.ndarray,
    mask: np.ndarray,
    squares: bool,
) -> int:
    """The real vectors, as padded rows, with their positions and perhaps −‖v‖² / 2. Returns their number."""
    dim, padded_dim, count = side.shape[1], round_up(side.shape[1]), 0
    for position in range(len(side)):
        real[count] = position
        count += mask[position]
    for row in range(count):
        copy_scaled(out, row * padded_dim, 1.0, side, real[row] * dim, dim)
    for row in range(count if squares else 0):
        half_squares[row] = -0.5 * dot(out, row * padded_dim, out, row * padded_dim, padded_dim)
    return count


@routine
def _top_two(out: np.ndarray, matrix: np.ndarray, start: int, end: int, columns: int) -> None:
    """For each column, the row in `start:end` of its largest value, and then that of its second largest."""
    width = round_up(columns)
    for lane in range(0, width, SIMD_WIDTH):
        first = second = splat(-np.inf)
        first_row = second_row = here = splat(start)
        for row in range(start, end):
            value = load(matrix, row * width + lane)
            lesser, lesser_row = minimum(first, value), if_greater(value, first, first_row, here)
            first, first_row = maximum(value, first), if_greater(value, first, here, first_row)
            second, second_row = maximum(lesser, second), if_greater(lesser, second, lesser_row, second_row)
            here = here + splat(1.0)
        store(out, lane, first_row)
        store(out, out.shape[1] + lane, second_row)


@routine
def _keep(
    values: np.ndarray,
    cells: np.ndarray,
    cell: int,
    side: int,
    matrix: np.ndarray,
    row: int,
    column: int,
    width: int,
    real: np.ndarray,
) -> None:
    """The columns of `matrix` are the phrases of that `side`."""
    values[np.uint64(cell)] = matrix[np.uint64(row * width + column)]
    cells[np.uint64(cell), np.uint64(side)] = real[np.uint64(side), np.uint64(column)]
    cells[np.uint64(cell), np.uint64(1 - side)] = real[np.uint64(1 - side), np.uint64(row)]


@routine
def _best_first(
    values: np.ndarray,
    cells: np.ndarray,
    side: int,
    matrix: np.ndarray,
    rows: int,
    columns: int,
    real: np.ndarray,
    top: np.ndarray,
) -> None:
    """Every other cell: each column's largest, then its second largest, and so on. Uses `matrix` up."""
    width, cell = round_up(columns), side
    for depth in range(rows):
        if cell >= len(values):
            return
        if depth % 2 == 0:
            _top_two(top, matrix, 0, rows, columns)
        for column in range(min(columns, (len(values) - cell + 1) // 2)):
            row = int(top[depth % 2, column])
            _keep(values, cells, cell, side, matrix, row, column, width, real)
            matrix[np.uint64(row * width + column)] = -np.inf
            cell += 2
    for later in range(cell, len(values), 2):  # the list starts again
        earlier = later - 2 * rows * columns
        values[later], cells[later, 0], cells[later, 1] = (
            values[earlier],
            cells[earlier, 0],
            cells[earlier, 1],
        )


@routine
def _grid(
    values: np.ndarray,
    cells: np.ndarray,
    matrix: np.ndarray,
    rows: int,
    columns: int,
    size: int,
    real: np.ndarray,
    top: np.ndarray,
) -> None:
    width = round_up(columns)
    for i in range(size):
        start, end = pool_bounds(rows, size, i)
        _top_two(top, matrix, start, end, columns)
        for column in range(columns):
            top[1, column] = matrix[np.uint64(np.int32(top[0, column]) * width + column)]
        for j in range(size):
            winner, end = pool_bounds(columns, size, j)
            for column in range(winner + 1, end):
                winner = column if top[1, column] > top[1, winner] else winner
            _keep(values, cells, i * size + j, 1, matrix, int(top[0, winner]), winner, width, real)


@kernel
def _backwards(
    of_a: np.ndarray,
    of_b: np.ndarray,
    gradient: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    cells: np.ndarray,
    distances: bool,
) -> None:
    (pairs, height, dim), width = a.shape, b.shape[1]
    whole, own = dim & -SIMD_WIDTH, np.float32(distances)
    for pair in range(pairs):
        for cell in range(cells.shape[1]):
            row, column = (
                (pair * height + cells[pair, cell, 0]) * dim,
                (pair * width + cells[pair, cell, 1]) * dim,
            )
            weight = gradient[pair, cell]
            for lane in range(0, whole, SIMD_WIDTH):
                x, y = load(a, row + lane), load(b, column + lane)
                store(of_a, row + lane, load(of_a, row + lane) + splat(weight) * (y - splat(own) * x))
                store(of_b, column + lane, load(of_b, column + lane) + splat(weight) * (x - splat(own) * y))
            for lane in range(whole, dim):
                u, v = address(a, row + lane)[0], address(b, column + lane)[0]
                address(of_a, row + lane)[0] += weight * (v - own * u)
                address(of_b, column + lane)[0] += weight * (u - own * v)
