"""Which cells a pooling keeps. Inner loops run along memory and have no branches, so they vectorise."""

import numpy as np

from mgcnn.kernels.indices import fill_longest_runs, pool_bounds
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import round_up, transpose
from mgcnn.kernels.simd import (
    SIMD_WIDTH,
    at_least,
    greater,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    total,
)


@kernel
def k_max_positions(sequence: np.ndarray, counts: np.ndarray, k: np.ndarray, size: int) -> np.ndarray:
    """[texts, size, dim], for a `sequence` whose last axis is whole SIMD vectors."""
    texts, positions, dim = sequence.shape
    result = np.zeros((texts, size, dim), np.int64)
    chosen, slots = np.zeros((size + 1) * dim, np.int64), np.empty(dim, np.float32)
    for text in range(texts):
        first, keep, filled = text * positions * dim, splat(k[text]), np.zeros(dim, np.float32)
        for position in range(counts[text]):
            for lane in range(0, dim, SIMD_WIDTH):
                own, rank, slot = (
                    load(sequence, first + position * dim + lane),
                    splat(0.0),
                    load(filled, lane),
                )
                for earlier in range(position):
                    rank = rank + at_least(load(sequence, first + earlier * dim + lane), own)
                for later in range(position + 1, counts[text]):
                    rank = rank + greater(load(sequence, first + later * dim + lane), own)
                store(slots, lane, slot * splat(dim))
                store(filled, lane, minimum(slot + greater(keep, rank), keep))  # NaNs all rank first
            for d in range(dim):  # a position that isn't kept is overwritten by the next
                chosen[np.uint64(np.int32(slots[d]) + d)] = position
        flat = result[text].reshape(-1)
        for at in range(k[text] * dim):
            flat[at] = chosen[at]
    return result


@kernel
def grid_cells(matrix: np.ndarray, row_mask: np.ndarray, column_mask: np.ndarray, size: int) -> np.ndarray:
    pairs, _, width = matrix.shape
    result = np.empty((pairs, size * size), np.int64)
    best, best_row = np.empty(width, np.float32), np.empty(width, np.int32)
    bounds = np.empty((size, 2), np.int64)
    for pair in range(pairs):
        rows, columns = np.flatnonzero(row_mask[pair]), np.flatnonzero(column_mask[pair])
        for j in range(size):
            bounds[j, 0], bounds[j, 1] = pool_bounds(len(columns), size, j)
        for i in range(size):
            first, end = pool_bounds(len(rows), size, i)
            best[:], best_row[:] = -np.inf, rows[first]
            for row in rows[first:end]:
                values = matrix[pair, row]
                for column in range(width):
                    better = values[column] > best[column]
                    best_row[column] = np.int32(row) if better else best_row[column]
                    best[column] = values[column] if better else best[column]
            for j in range(size):
                winner = columns[bounds[j, 0]]
                for rank in range(bounds[j, 0] + 1, bounds[j, 1]):
                    winner = columns[rank] if best[columns[rank]] > best[winner] else winner
                result[pair, i * size + j] = best_row[winner] * width + winner
    return result


@kernel
def _both_ways(matrix: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix and its transpose, flat and with room for whole tiles. The latter's rows are padded."""
    height, width = matrix.shape
    room = round_up(height) * round_up(width)
    straight, transposed = np.zeros(room + SIMD_WIDTH, np.float32), np.empty(room, np.float32)
    flat = matrix.reshape(-1)
    for at in range(height * width):
        straight[at] = flat[at]
    transpose(transposed, round_up(height), straight, width, height, width)
    return straight, transposed


@kernel
def _top_rows(matrix: np.ndarray, stride: int, rows: np.ndarray, depth: int) -> np.ndarray:
    """[depth, columns]: which of `rows` hold each column's largest values, best first."""
    width = round_up(stride)
    top = np.full((depth, width), -np.inf, np.float32)
    top_rows = np.full((depth, width), rows[0], np.float32)
    for row in rows:
        for lane in range(0, width, SIMD_WIDTH):
            new, new_row = load(matrix, row * stride + lane), splat(row)
            for at in range(lane, depth * width, width):
                old, old_row = load(top, at), load(top_rows, at)
                kept_row = multiply_add(greater(new, old), new_row - old_row, old_row)
                store(top, at, maximum(new, old))
                store(top_rows, at, kept_row)
                new, new_row = minimum(old, new), new_row + old_row - kept_row
    return top_rows.astype(np.int32)


@kernel
def phrase_cells(matrix: np.ndarray, row_mask: np.ndarray, column_mask: np.ndarray, size: int) -> np.ndarray:
    pairs, height, width = matrix.shape
    result = np.empty((pairs, size * size), np.int64)
    share = (size * size + 1) // 2
    for pair in range(pairs):
        rows, columns = np.flatnonzero(row_mask[pair]), np.flatnonzero(column_mask[pair])
        straight, transposed = _both_ways(matrix[pair])
        # Only as deep as the result reaches.
        of_rows = _top_rows(transposed, round_up(height), columns, min(len(columns), -(-share // len(rows))))
        of_columns = _top_rows(straight, width, rows, min(len(rows), -(-share // len(columns))))
        for side, (lines, top) in enumerate(((rows, of_rows), (columns, of_columns))):
            line, place = 0, 0
            for cell in range(side, size * size, 2):
                own, other = lines[line], top[place, lines[line]]
                result[pair, cell] = own * width + other if side == 0 else other * width + own
                line += 1
                if line == len(lines):
                    line, place = 0, (place + 1) % len(top)
    return result


@kernel
def best_cells(matrix: np.ndarray, row_mask: np.ndarray, column_mask: np.ndarray) -> np.ndarray:
    """The cell of each row's largest real value, then of each column's."""
    pairs, height, width = matrix.shape
    result = np.zeros((pairs, height + width), np.int64)
    for pair in range(pairs):
        rows, columns = np.flatnonzero(row_mask[pair]), np.flatnonzero(column_mask[pair])
        straight, transposed = _both_ways(matrix[pair])
        of_rows, of_columns = (
            _top_rows(transposed, round_up(height), columns, 1)[0],
            _top_rows(straight, width, rows, 1)[0],
        )
        for row in rows:
            result[pair, row] = row * width + of_rows[row]
        for column in columns:
            result[pair, height + column] = of_columns[column] * width + column
    return result


@kernel
def half_squares(vectors: np.ndarray, place: int) -> np.ndarray:
    """`DirectSim`'s factors, whose product has the cells to select from."""
    rows, dim = vectors.shape
    out, whole = np.empty((rows, dim + 2), np.float32), dim - dim % SIMD_WIDTH
    for row in range(rows):
        squares = splat(0.0)
        for d in range(0, whole, SIMD_WIDTH):
            value = load(vectors, row * dim + d)
            store(out, row * (dim + 2) + d, value)
            squares = multiply_add(value, value, squares)
        square = total(squares)
        for d in range(whole, dim):
            out[row, d] = vectors[row, d]
            square += vectors[row, d] * vectors[row, d]
        out[row, dim + place], out[row, dim + 1 - place] = -0.5 * square, 1
    return out


@kernel
def factor_gradients(
    left: np.ndarray, right: np.ndarray, cells: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of `left` and `right`, given the gradient of some `cells` of left @ rightᵀ."""
    of_left, of_right = np.zeros_like(left), np.zeros_like(right)
    pairs, width, dim = right.shape
    for pair in range(pairs):
        for index in range(cells.shape[1]):
            row, column = divmod(np.uint32(cells[pair, index]), np.uint32(width))
            weight = gradient[pair, index]
            for d in range(dim):
                of_left[pair, row, d] += weight * right[pair, column, d]
            for d in range(dim):
                of_right[pair, column, d] += weight * left[pair, row, d]
    return of_left, of_right


@kernel
def longest_runs(a: np.ndarray, a_lengths: np.ndarray, b: np.ndarray, b_lengths: np.ndarray) -> np.ndarray:
    """[pairs, tokens of a, then of b]"""
    width = a.shape[1]
    runs = np.zeros((len(a), width + b.shape[1]), np.int32)
    for pair in range(len(a)):
        fill_longest_runs(
            a[pair, : a_lengths[pair]], b[pair, : b_lengths[pair]], runs[pair], runs[pair, width:]
        )
    return runs
