"""Which cells a pooling keeps. Inner loops run along memory and have no branches, so they vectorise."""

import numpy as np

from mgcnn.kernels.indices import fill_longest_runs, pool_bounds
from mgcnn.kernels.jit import kernel


@kernel
def k_max_positions(sequence: np.ndarray, counts: np.ndarray, k: np.ndarray, size: int) -> np.ndarray:
    texts, _, dim = sequence.shape
    result = np.zeros((texts, size, dim), np.int64)
    chosen = np.empty((size + 1, dim), np.int64)
    for text in range(texts):
        values, keep = sequence[text], k[text]
        filled = np.zeros(dim, np.int64)
        rank = np.empty(dim, np.int32)
        for position in range(counts[text]):
            own = values[position]
            rank[:] = 0
            for earlier in range(position):
                for d in range(dim):
                    rank[d] += values[earlier, d] >= own[d]
            for later in range(position + 1, counts[text]):
                for d in range(dim):
                    rank[d] += values[later, d] > own[d]
            for d in range(dim):
                chosen[filled[d], d] = position
                filled[d] += (rank[d] < keep) & (filled[d] < keep)  # NaNs all rank first
        for slot in range(keep):
            for d in range(dim):
                result[text, slot, d] = chosen[slot, d]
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
def _transpose_columns(out: np.ndarray, matrix: np.ndarray, columns: np.ndarray) -> None:
    for column in columns:
        for row in range(len(matrix)):
            out[column, row] = matrix[row, column]


@kernel
def _top_rows(matrix: np.ndarray, rows: np.ndarray, depth: int) -> np.ndarray:
    """[depth, columns]: which of `rows` hold each column's largest values, best first."""
    width = matrix.shape[1]
    top = np.full((depth, width), -np.inf, np.float32)
    top_rows = np.full((depth, width), rows[0], np.int32)
    carried, carried_rows = np.empty(width, np.float32), np.empty(width, np.int32)
    for row in rows:
        for column in range(width):
            carried[column], carried_rows[column] = matrix[row, column], row
        for place in range(depth):
            for column in range(width):
                new, old = carried[column], top[place, column]
                new_row, old_row = carried_rows[column], top_rows[place, column]
                top[place, column], carried[column] = max(new, old), min(new, old)
                swap = (new_row ^ old_row) & -np.int32(new > old)
                top_rows[place, column], carried_rows[column] = old_row ^ swap, new_row ^ swap
    return top_rows


@kernel
def phrase_cells(matrix: np.ndarray, row_mask: np.ndarray, column_mask: np.ndarray, size: int) -> np.ndarray:
    pairs, height, width = matrix.shape
    result = np.empty((pairs, size * size), np.int64)
    transposed = np.empty((width, height), np.float32)
    share = (size * size + 1) // 2
    for pair in range(pairs):
        rows, columns = np.flatnonzero(row_mask[pair]), np.flatnonzero(column_mask[pair])
        _transpose_columns(transposed, matrix[pair], columns)
        # Only as deep as the result reaches.
        of_rows = _top_rows(transposed, columns, min(len(columns), -(-share // len(rows))))
        of_columns = _top_rows(matrix[pair], rows, min(len(rows), -(-share // len(columns))))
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
    transposed = np.empty((width, height), np.float32)
    for pair in range(pairs):
        rows, columns = np.flatnonzero(row_mask[pair]), np.flatnonzero(column_mask[pair])
        _transpose_columns(transposed, matrix[pair], columns)
        of_rows, of_columns = _top_rows(transposed, columns, 1)[0], _top_rows(matrix[pair], rows, 1)[0]
        for row in rows:
            result[pair, row] = row * width + of_rows[row]
        for column in columns:
            result[pair, height + column] = of_columns[column] * width + column
    return result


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
