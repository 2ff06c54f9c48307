"""What the forward passes read and work in. Making these needs neither Numba nor torch."""

from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from mgcnn.kernels.arrays import SIMD_WIDTH, TILE, empty, pad_to_vectors, round_up, zeros
from mgcnn.kernels.constants import KINDS

WEIGHT, IMPORTANCE, TOKEN = range(KINDS, KINDS + 3)  # the last columns of `AlignmentWeights.traits`
LEAST_WEIGHT = 1e-11  # a single word's weight cancels in its cosines, so it must not reach 0
LARGEST_ALPHA = 1 << 40  # keeps every value, and fits a machine integer
ENTRY_TILE = 4 * SIMD_WIDTH  # the entries that search scores together

Layer = tuple[np.ndarray, np.ndarray]  # [inputs, outputs], and the bias


class PackedTexts(NamedTuple):
    """Text i is `ids[spans[i, 0]:spans[i, 1]]`. An empty one is a padding token, as in the network."""

    ids: np.ndarray  # int32
    spans: np.ndarray  # int64

    def longest(self) -> int:
        return int((self.spans[:, 1] - self.spans[:, 0]).max(initial=1))


class TokenVectors(NamedTuple):
    """In two tables, so that the large one need not be copied."""

    start: np.ndarray  # [vocabulary, padded dim]
    tuned: np.ndarray  # takes the place of the first rows of `start`

    def project(self, matrix: np.ndarray) -> np.ndarray:
        """Every token's vector times `matrix` [dim, n]."""
        out, rows = empty(len(self.start), matrix.shape[1]), len(self.tuned)
        np.matmul(self.tuned[:, : len(matrix)], matrix, out=out[:rows])
        np.matmul(self.start[rows:, : len(matrix)], matrix, out=out[rows:])
        return out


class AlignmentWeights(NamedTuple):
    """Of `PhraseSums` and `AlignmentPooling`. What depends on one token alone is in a table."""

    vectors: TokenVectors
    traits: np.ndarray  # [vocabulary, KINDS + 3]: a token's kinds, weight in a phrase, importance and id
    content: np.ndarray  # [vocabulary, 2 * padded hidden]: what it adds when unmatched, and after a break
    judge: np.ndarray  # [1, 3 * evidence, padded hidden]
    judge_bias: np.ndarray
    levels: int
    hidden: int
    exact: bool


class SideMemory(NamedTuple):
    """For one text of a pair. Its phrases are numbered level by level, and the chunk comes last."""

    words: np.ndarray  # weighted vectors, between rows of zeros
    chunk: np.ndarray  # their sum
    scales: np.ndarray  # one over each phrase's norm
    best: np.ndarray  # each phrase's best cosine
    runs: np.ndarray  # for each token, the longest shared run that ends there


class AlignmentMemory(NamedTuple):
    a: SideMemory
    b: SideMemory
    columns: np.ndarray  # the words of b, transposed
    products: np.ndarray  # of every word of a with every word of b
    by_word: np.ndarray  # of every word of a with every phrase of b
    cosines: np.ndarray  # of every phrase of a with every phrase of b, or empty if no gradient needs them
    evidence: np.ndarray  # for each token of one text, between rows of zeros
    judged: np.ndarray  # the judgement of each of those tokens
    lines: np.ndarray  # a few rows of any of these

    @classmethod
    def allocate(cls, model: AlignmentWeights, longest: int, keep_cosines: bool = False) -> Self:
        dim, rows = model.vectors.start.shape[1], longest + model.levels + 2 * TILE
        phrases, (_, window, hidden) = model.levels * longest + 2 * SIMD_WIDTH, model.judge.shape
        a, b = (SideMemory(*map(empty, (rows * dim, dim, phrases, phrases, rows))) for _ in "ab")
        matrices = dim * rows, rows * rows, rows * phrases, phrases * phrases * keep_cosines
        line = max(2 * phrases, 3 * rows, 4 * hidden)
        return cls(a, b, *map(empty, (*matrices, rows * window // 3, rows * hidden, line)))


class GpcnnWeights(NamedTuple):
    """A vector is multiplied with all taps of a filter at once, last tap first.

    That row of products then adds, as it lies, to the consecutive phrases that hold the vector.
    """

    vectors: TokenVectors
    first_block: np.ndarray  # [vocabulary, width * padded dim]: each token's row of products
    filters: np.ndarray  # [blocks, 1, dim, width * padded dim]
    biases: np.ndarray  # [blocks, padded dim]
    width: int
    alpha: int


def pack_filters(layers: Sequence[Layer]) -> tuple[np.ndarray, np.ndarray]:
    """The `filters` and `biases` of `GpcnnWeights`."""
    dim = len(layers[0][1])
    by_tap = np.stack([weight.reshape(-1, dim, dim)[::-1].swapaxes(0, 1) for weight, _ in layers])
    biases = np.stack([bias for _, bias in layers])
    return pad_to_vectors(by_tap).reshape(len(layers), 1, dim, -1), pad_to_vectors(biases)


class GpcnnMemory(NamedTuple):
    kept: np.ndarray  # what k-max pooling keeps
    ranks: np.ndarray  # of one SIMD vector of dimensions
    by_tap: np.ndarray  # the kept vectors' rows of products
    positions: np.ndarray  # 0, 1, 2, …
    zeros: np.ndarray

    @classmethod
    def allocate(cls, model: GpcnnWeights, longest: int) -> Self:
        (blocks, dim), row = model.biases.shape, model.first_block.shape[1]
        level = longest + blocks * model.width + TILE  # each block adds fewer than `width` positions
        positions = np.arange(level, dtype=np.int32)
        return cls(empty(level * dim), empty(level * SIMD_WIDTH), empty(level, row), positions, zeros(row))


class MatchWeights(NamedTuple):
    gaussian: bool  # `DirectSim`, or else `IndirectSim`
    transform: np.ndarray  # [1, dim, padded dim]
    grid: bool  # `GridPooling`, or else `PhrasePooling`
    size: int


class MatrixMemory(NamedTuple):
    a: np.ndarray  # the first text's phrases as padded rows, after any transform
    b: np.ndarray
    transposed: np.ndarray  # those of b
    half_squares: np.ndarray  # minus half of each one's squared norm, or zeros
    matrices: np.ndarray  # the match matrix, and its transpose
    lines: np.ndarray

    @classmethod
    def allocate(cls, phrases: int, dim: int) -> Self:
        vectors = empty(3, (phrases := round_up(phrases)) * round_up(dim))
        vectors.fill(0)
        return cls._make([*vectors, zeros(phrases), empty(2, phrases * phrases), empty(2, phrases)])


class MfcnnBlock(NamedTuple):
    """Its feature maps are square, with channels last."""

    filters: np.ndarray  # [size, size * channels in, padded channels out]
    bias: np.ndarray
    pool: int

    @classmethod
    def pack(cls, weight: np.ndarray, bias: np.ndarray, pool: int) -> Self:
        by_row = weight.transpose(2, 3, 1, 0).reshape(weight.shape[2], -1, len(bias))
        return cls(pad_to_vectors(by_row), pad_to_vectors(bias), pool)

    def allocate(self, count: int, side: int, channels: int) -> tuple[np.ndarray, ...]:
        """For `count` inputs: the results, and one input's padded map and sums."""
        size, _, lanes = self.filters.shape
        pooled, windows = (side + size - 1) // self.pool, (side + 2 * (size - 1)) ** 2 + TILE + 1
        maps = empty(count, pooled, pooled, lanes)
        return maps, zeros(windows * channels + SIMD_WIDTH), empty(windows * lanes)


class SearchTexts(NamedTuple):
    """Queries lie in rows, and entries in tiles of [lines, ENTRY_TILE]. Sparse parts are CSR arrays."""

    embeddings: np.ndarray  # two int16 in the room of each float
    scales: np.ndarray
    common: Any  # n-grams: sparse for queries, and in tiles for entries
    lengths: np.ndarray  # of those
    rare: tuple  # sparse: each query's n-grams, or each n-gram's entries
