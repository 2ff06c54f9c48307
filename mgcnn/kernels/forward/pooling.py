"""A match matrix, and the cells of it that `GridPooling` and `PhrasePooling` keep."""

import numpy as np

from mgcnn.kernels.arrays import round_up
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import MatchWeights, MatrixMemory
from mgcnn.kernels.linear import product, transpose
from mgcnn.kernels.rows import dot
from mgcnn.kernels.simd import SIMD_WIDTH, if_greater, load, maximum, minimum, splat, store


@routine
def match_and_pool(
    values: np.ndarray, cells: np.ndarray, match: MatchWeights, memory: MatrixMemory, rows: int, columns: int
) -> None:
    """`values` are pooled from a·b, or if `gaussian` from −‖a − b‖² / 2. `cells` gets where each stood."""
    a, b, transposed, half_squares, matrices, top = memory
    dim, matrix = match.transform.shape[1], matrices[0]
    stride, width, minus_half = round_up(dim), round_up(columns), np.float32(-0.5)
    for column in range(columns if match.gaussian else 0):
        half_squares[column] = minus_half * dot(b, column * stride, b, column * stride, stride)
    transpose(transposed, width, b, stride, columns, dim)
    product(matrix, a, rows, stride, transposed, (1, dim, width), half_squares, dim)
    for row in range(rows if match.gaussian else 0):
        half_square = splat(minus_half * dot(a, row * stride, a, row * stride, stride))
        for at in range(row * width, (row + 1) * width, SIMD_WIDTH):
            store(matrix, at, load(matrix, at) + half_square)

    if match.grid:
        _grid(values, cells, matrix, rows, columns, match.size, top)
    else:
        transpose(matrices[1], round_up(rows), matrix, width, rows, columns)
        _best_first(values, cells, 0, matrices[1], columns, rows, top)
        _best_first(values, cells, 1, matrix, rows, columns, top)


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
        store(out[0], lane, first_row)
        store(out[1], lane, second_row)


@routine
def _best_first(
    values: np.ndarray,
    cells: np.ndarray,
    side: int,
    matrix: np.ndarray,
    rows: int,
    columns: int,
    top: np.ndarray,
) -> None:
    """Every other cell: the best match of each of that side's phrases, the columns, then the second best."""
    width, cell = round_up(columns), side
    for depth in range(min(rows, len(values) // 2 // columns + 1)):
        if depth % 2 == 0:
            _top_two(top, matrix, 0, rows, columns)
        for column in range(min(columns, (len(values) - cell + 1) // 2)):
            row, at = np.int32(top[depth % 2, column]), np.uint64(cell)
            place = np.uint64(row * width + column)
            values[at], matrix[place] = matrix[place], -np.inf
            cells[at, np.uint64(side)], cells[at, np.uint64(1 - side)] = column, row
            cell += 2
    for later in range(cell, len(values), 2):  # the list starts again
        earlier = later - 2 * rows * columns
        values[later] = values[earlier]
        cells[later, 0], cells[later, 1] = cells[earlier, 0], cells[earlier, 1]


@routine
def _grid(
    values: np.ndarray,
    cells: np.ndarray,
    matrix: np.ndarray,
    rows: int,
    columns: int,
    size: int,
    top: np.ndarray,
) -> None:
    for i in range(size):
        start, end = _bounds(rows, size, i)
        _top_two(top, matrix, start, end, columns)
        for column in range(columns):
            top[1, column] = matrix[np.uint64(np.int32(top[0, column]) * round_up(columns) + column)]
        for j in range(size):
            winner, end = _bounds(columns, size, j)
            for column in range(winner + 1, end):
                winner = column if top[1, column] > top[1, winner] else winner
            values[i * size + j] = top[1, winner]
            cells[i * size + j, 0], cells[i * size + j, 1] = top[0, winner], winner


@routine
def _bounds(count: int, size: int, number: int) -> tuple[int, int]:
    """The positions that one of `size` pools covers."""
    if count < size:
        return number % count, number % count + 1
    small, small_pools = count // size, size - count % size
    first = number * small + max(0, number - small_pools)
    return first, first + small + (number >= small_pools)
