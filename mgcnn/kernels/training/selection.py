"""A match matrix and the cells that a pooling keeps of it, one pair at a time, so that it stays in the cache.

Few cells are kept, so their gradient is far cheaper than that of the whole product.
"""

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.arrays import empty, round_up, zeros
from mgcnn.kernels.forward.pooling import match_and_pool
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import MatchWeights, MatrixMemory
from mgcnn.kernels.rows import copy
from mgcnn.kernels.simd import SIMD_WIDTH, address, load, multiply_add, splat, store


def select_cells(masks: tuple, grid: bool, size: int, distances: bool, a: np.ndarray, b: np.ndarray) -> tuple:
    """[pairs, size, size], pooled from a @ bᵀ or, with `distances`, from −‖a − b‖² / 2."""
    values, cells = zeros(len(a), size * size), np.zeros((len(a), size * size, 2), np.int32)
    longest, dim = max(a.shape[1], b.shape[1]), a.shape[2]
    match = MatchWeights(distances, empty(1, dim, 0), grid, size)
    memory, real = MatrixMemory.allocate(longest, dim), np.empty((2, longest), np.int32)
    native.call("training.selection._forwards", values, cells, (a, b), masks, match, memory, real)

    def backwards(gradient: np.ndarray) -> tuple:
        of_a, of_b, of_cells = zeros(*a.shape), zeros(*b.shape), gradient.reshape(cells.shape[:2])
        native.call("training.selection._backwards", of_a, of_b, of_cells, a, b, cells, distances)
        return of_a, of_b

    return values.reshape(-1, size, size), backwards


@routine
def _forwards(
    values: np.ndarray,
    cells: np.ndarray,
    sides: tuple,
    masks: tuple,
    match: MatchWeights,
    memory: MatrixMemory,
    real: np.ndarray,
) -> None:
    """Fills `values`, and `cells` with the row and the column of each."""
    for pair in range(len(values)):
        rows = _gather(memory.a, real[0], sides[0][pair], masks[0][pair])
        columns = _gather(memory.b, real[1], sides[1][pair], masks[1][pair])
        if not (rows and columns):
            continue
        match_and_pool(values[pair], cells[pair], match, memory, rows, columns)
        for cell in cells[pair]:
            cell[0], cell[1] = real[0, cell[0]], real[1, cell[1]]


@routine
def _gather(out: np.ndarray, real: np.ndarray, side: np.ndarray, mask: np.ndarray) -> int:
    """The real vectors, as padded rows, with their positions. Returns their number."""
    dim, padded_dim, count = side.shape[1], round_up(side.shape[1]), 0
    for position in range(len(side)):
        real[count] = position
        count += mask[position]
    for row in range(count):
        copy(out, row * padded_dim, side, real[row] * dim, dim)
    return count


@routine
def _backwards(
    of_a: np.ndarray,
    of_b: np.ndarray,
    gradient: np.ndarray,
    a: np.ndarray,
    b: np.ndarray,
    cells: np.ndarray,
    distances: bool,
) -> None:
    for pair in range(len(a)):
        of, both = (of_a[pair], of_b[pair]), (a[pair], b[pair])
        cells_backwards(of, gradient[pair], both, cells[pair], a.shape[2], distances)


@routine
def cells_backwards(
    of: tuple, gradient: np.ndarray, sides: tuple, cells: np.ndarray, dim: int, distances: bool
) -> None:
    """Adds to the gradients of one pair's vectors."""
    (of_a, of_b), (a, b), whole, own = of, sides, dim & -SIMD_WIDTH, np.float32(distances)
    for cell in range(len(cells)):
        row, column, weight = cells[cell, 0] * dim, cells[cell, 1] * dim, gradient[cell]
        for lane in range(0, whole, SIMD_WIDTH):
            x, y = load(a, row + lane), load(b, column + lane)
            for_a, for_b = (y - x, x - y) if distances else (y, x)
            store(of_a, row + lane, multiply_add(splat(weight), for_a, load(of_a, row + lane)))
            store(of_b, column + lane, multiply_add(splat(weight), for_b, load(of_b, column + lane)))
        for lane in range(whole, dim):
            u, v = address(a, row + lane)[0], address(b, column + lane)[0]
            address(of_a, row + lane)[0] += weight * (v - own * u)
            address(of_b, column + lane)[0] += weight * (u - own * v)
