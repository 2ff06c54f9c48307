"""The paper's model up to its head."""

import numpy as np

from mgcnn.kernels.arrays import round_up
from mgcnn.kernels.forward.gpcnn import encode
from mgcnn.kernels.forward.pooling import pool
from mgcnn.kernels.forward.words import text_ids
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import GpcnnWeights, MatchMemory, MatchWeights, PackedTexts
from mgcnn.kernels.linear import product, transpose
from mgcnn.kernels.rows import clear, dot
from mgcnn.kernels.simd import SIMD_WIDTH, load, splat, store


@routine
def pool_matches(
    out: np.ndarray,
    encoder: GpcnnWeights,
    match: MatchWeights,
    texts: PackedTexts,
    pairs: np.ndarray,
    memory: MatchMemory,
) -> None:
    """Fill `out` with each pair's pooled raw matches. A text that stays, on either side, is encoded once."""
    dim, padded_dim, matrix = encoder.filters.shape[2], encoder.biases.shape[1], memory.matrix
    squares, transform, zeros = memory.half_squares, match.transform, memory.encoder.zeros
    rows = columns = 0
    for pair in range(len(pairs)):
        a, b = text_ids(texts, pairs[pair, 0]), text_ids(texts, pairs[pair, 1])
        if pair == 0 or pairs[pair, 0] != pairs[pair - 1, 0]:
            phrases = memory.a if match.gaussian else memory.phrases
            rows = encode(phrases, memory.sources, memory.counts, encoder, a, memory.encoder)
            if match.gaussian:
                fill_half_squares(squares[0], phrases, rows, padded_dim)
            else:
                product(memory.a, phrases, rows, padded_dim, transform, transform.shape, zeros, dim)
        if pair == 0 or pairs[pair, 1] != pairs[pair - 1, 1]:
            columns = encode(memory.phrases, memory.sources, memory.counts, encoder, b, memory.encoder)
            clear(memory.phrases, columns * padded_dim, round_up(columns) * padded_dim)
            transpose(memory.b, round_up(columns), memory.phrases, padded_dim, columns, dim)
            if match.gaussian:
                fill_half_squares(squares[1], memory.phrases, round_up(columns), padded_dim)

        fill_matrix(matrix, memory.a, rows, memory.b, columns, dim, squares, match.gaussian)
        pool(out[pair], memory.cells, matrix, rows, columns, match.grid, match.size, memory.lines)


@routine
def fill_half_squares(out: np.ndarray, vectors: np.ndarray, rows: int, padded_dim: int) -> None:
    """−‖v‖² / 2 for each row."""
    for row in range(rows):
        out[row] = np.float32(-0.5) * dot(vectors, row * padded_dim, vectors, row * padded_dim, padded_dim)


@routine
def fill_matrix(
    out: np.ndarray,
    a: np.ndarray,
    rows: int,
    transposed_b: np.ndarray,
    columns: int,
    dim: int,
    half_squares: np.ndarray,
    distances: bool,
) -> None:
    """a·b or, with `distances`, −‖a − b‖² / 2. Without, both sides' `half_squares` must be zeros."""
    width = round_up(columns)
    product(out, a, rows, round_up(dim), transposed_b, (1, dim, width), half_squares[1], dim)
    for row in range(rows if distances else 0):
        half_square = splat(half_squares[0, row])
        for at in range(row * width, (row + 1) * width, SIMD_WIDTH):
            store(out, at, load(out, at) + half_square)
