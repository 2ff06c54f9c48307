"""The paper's model up to its head, one pair at a time, with no padding and nothing leaving the cache."""

import numpy as np
from numba import carray

from mgcnn.kernels.indices import pool_bounds
from mgcnn.kernels.jit import routine
from mgcnn.kernels.linear import product, round_up, transpose
from mgcnn.kernels.scoring.gpcnn import encode
from mgcnn.kernels.scoring.packing.paper import Encoder, Match, Workspace
from mgcnn.kernels.scoring.packing.texts import Texts
from mgcnn.kernels.scoring.words import clear, text_ids
from mgcnn.kernels.simd import SIMD_WIDTH, address, load, maximum, minimum, multiply_add, splat, store, total


@routine
def pool_matches(
    out: np.ndarray, encoder: Encoder, match: Match, texts: Texts, pairs: np.ndarray, memory: Workspace
) -> None:
    """Fill `out` with each pair's pooled raw matches. A text that stays, on either side, is encoded once."""
    dim, padded_dim = encoder.filters.shape[2], encoder.first_block.shape[2]
    matrix, of_rows, of_columns = memory.matrix, memory.half_squares[0], memory.half_squares[1]
    rows = columns = 0
    for pair in range(len(pairs)):
        if pair == 0 or pairs[pair, 0] != pairs[pair - 1, 0]:
            phrases = memory.a if match.gaussian else memory.phrases
            rows = encode(phrases, encoder, text_ids(texts, pairs[pair, 0]), memory)
            if match.gaussian:
                _fill_half_squares(of_rows, phrases, rows, padded_dim)
            else:
                product(memory.a, phrases, rows, padded_dim, match.transform, memory.zeros, padded_dim)
        if pair == 0 or pairs[pair, 1] != pairs[pair - 1, 1]:
            columns = encode(memory.phrases, encoder, text_ids(texts, pairs[pair, 1]), memory)
            clear(memory.phrases, columns * padded_dim, round_up(columns) * padded_dim)
            transpose(memory.b, round_up(columns), memory.phrases, padded_dim, columns, dim)
            if match.gaussian:
                _fill_half_squares(of_columns, memory.phrases, round_up(columns), padded_dim)

        width = round_up(columns)
        right = carray(address(memory.b, 0), (1, dim, width))
        product(
            matrix, memory.a, rows, padded_dim, right, of_columns if match.gaussian else memory.zeros, dim
        )
        if match.gaussian:
            for row in range(rows):
                half_square = splat(of_rows[row])
                for at in range(row * width, (row + 1) * width, SIMD_WIDTH):
                    store(matrix, at, load(matrix, at) + half_square)
        if match.grid:
            _grid(out[pair], matrix, rows, columns, match.size, memory.lines)
        else:
            transpose(memory.transposed, round_up(rows), matrix, width, rows, columns)
            _fill_every_other(out[pair], memory.transposed, columns, rows, memory.lines)
            _fill_every_other(out[pair][1:], matrix, rows, columns, memory.lines)


@routine
def _fill_half_squares(out: np.ndarray, vectors: np.ndarray, rows: int, padded_dim: int) -> None:
    for row in range(rows):
        square = splat(0.0)
        for at in range(row * padded_dim, (row + 1) * padded_dim, SIMD_WIDTH):
            square = multiply_add(load(vectors, at), load(vectors, at), square)
        out[row] = np.float32(-0.5) * total(square)


@routine
def _grid(
    pooled: np.ndarray, matrix: np.ndarray, rows: int, columns: int, size: int, best: np.ndarray
) -> None:
    width = round_up(columns)
    for i in range(size):
        first, end = pool_bounds(rows, size, i)
        for lane in range(0, width, SIMD_WIDTH):
            largest = splat(-np.inf)
            for row in range(first, end):
                largest = maximum(largest, load(matrix, row * width + lane))
            store(best, lane, largest)
        for j in range(size):
            first, end = pool_bounds(columns, size, j)
            cell = best[first]
            for column in range(first + 1, end):
                cell = max(cell, best[column])
            pooled[i * size + j] = cell


@routine
def _fill_every_other(out: np.ndarray, matrix: np.ndarray, rows: int, columns: int, top: np.ndarray) -> None:
    """With each column's largest value, then each column's second largest, and so on. It uses `matrix` up."""
    width = round_up(columns)
    depth = min(rows, len(out) // 2 // columns + 1)
    for place in range(0, depth, 2):
        for lane in range(0, width, SIMD_WIDTH):
            first = second = splat(-np.inf)
            for at in range(lane, rows * width, width):
                value = load(matrix, at)
                first, value = maximum(first, value), minimum(first, value)
                store(matrix, at, minimum(second, value))
                second = maximum(second, value)
            store(top, place * width + lane, first)
            store(top, (place + 1) * width + lane, second)
    column, place = 0, 0
    for cell in range(0, len(out), 2):
        out[cell] = top[place * width + column]
        column += 1
        if column == columns:
            column, place = 0, (place + 1) % depth
