"""All of gpCNN's blocks on a batch's texts, with their gradient."""

from typing import Any, NamedTuple

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.arrays import TILE, empty, pad_to_vectors, zeros
from mgcnn.kernels.forward import gpcnn
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import LARGEST_ALPHA, GpcnnMemory, GpcnnWeights, TokenVectors, pack_filters
from mgcnn.kernels.linear import product
from mgcnn.kernels.rows import add
from mgcnn.kernels.simd import SIMD_WIDTH, address, equal, load, splat, store
from mgcnn.nn import GPCNN

_TOKENS_AT_ONCE = 16  # so that their rows stay in the cache


class Side(NamedTuple):
    """One side's texts, and what the forward pass leaves for the backward one."""

    rows: np.ndarray  # [texts, tokens], in the table of distinct tokens
    lengths: np.ndarray
    counts: np.ndarray  # [texts, levels]: this and the next two as `forward.gpcnn.encode` fills them
    phrases: np.ndarray  # [texts, floats]
    sources: np.ndarray


class Gradients(NamedTuple):
    """Of the arrays in `GpcnnWeights`."""

    vectors: np.ndarray
    first_block: np.ndarray
    filters: np.ndarray  # transposed: [blocks, 1, width * padded dim, padded dim]
    biases: np.ndarray


class Blocks:
    """One pass, from `texts` (each side's rows and lengths) and the distinct tokens' `vectors`."""

    def __init__(
        self, encoder: GPCNN, texts: list[tuple], learns: bool, vectors: np.ndarray, *weights: np.ndarray
    ) -> None:
        filters, biases = pack_filters([(weights[at].T, weights[at + 1]) for at in range(0, len(weights), 2)])
        self.learns, self.tokens, self.dim = learns, *vectors.shape
        table = zeros(self.tokens + TILE, biases.shape[1])
        table[: self.tokens, : self.dim] = vectors
        by_token = TokenVectors(table, table[:0]), empty(len(table), filters.shape[3])
        self.model = GpcnnWeights(
            *by_token, filters, biases, encoder.width, min(encoder.alpha, LARGEST_ALPHA)
        )
        self.memory = GpcnnMemory.allocate(self.model, max(rows.shape[1] for rows, _ in texts))
        self.sides = tuple(_side(rows, lengths, encoder, table.shape[1]) for rows, lengths in texts)
        native.call("training.gpcnn._multiply_tokens", self.model, self.memory.zeros, self.tokens)

    def run(self, kernel: str, *arguments: Any) -> None:
        native.call(kernel, *arguments, self.model, self.memory)

    def backwards(self, kernel: str, *calls: tuple) -> tuple[np.ndarray, ...]:
        """The gradients of `vectors` and `weights`, from calls of a kernel around `text_backwards`."""
        model, dim = self.model, self.dim
        transposed = pad_to_vectors(model.filters.swapaxes(2, 3))
        arrays = model.vectors.start, model.first_block, transposed, model.biases
        of = Gradients(*(zeros(*array.shape) for array in arrays))
        for arguments in calls:
            self.run(kernel, *arguments, of, transposed)
        native.call("training.gpcnn._tokens_backwards", of, transposed[0], model, self.tokens, self.learns)
        of_weights = []
        for of_filters, of_bias in zip(of.filters, of.biases, strict=True):  # `pack_filters` backwards
            by_tap = of_filters.reshape(model.width, len(of_bias), -1)[::-1, :dim, :dim]
            of_weights += [np.concatenate(by_tap, axis=1), of_bias[:dim]]
        return of.vectors[: self.tokens, :dim], *of_weights


def _side(rows: np.ndarray, lengths: np.ndarray, encoder: GPCNN, dim: int) -> Side:
    sizes = encoder.padded_sizes(rows.shape[1])
    counts, phrases = np.empty((len(rows), len(sizes)), np.int64), empty(len(rows), (sum(sizes) + TILE) * dim)
    return Side(rows, lengths.astype(np.int64), counts, phrases, np.empty(phrases.shape, np.int32))


@routine
def _multiply_tokens(model: GpcnnWeights, bias: np.ndarray, tokens: int) -> None:
    table, filters = model.vectors.start, model.filters[0]
    for at in range(0, tokens, _TOKENS_AT_ONCE):
        count = min(_TOKENS_AT_ONCE, tokens - at)
        product(model.first_block[at], table[at], count, table.shape[1], filters, filters.shape, bias, 0)


@routine
def _tokens_backwards(
    of: Gradients, transposed: np.ndarray, model: GpcnnWeights, tokens: int, learns: bool
) -> None:
    """Unless the table `learns`, it gets only a part of its gradient."""
    (_, row, dim), of_filters, table = transposed.shape, of.filters[0, 0], model.vectors.start
    for at in range(0, tokens, _TOKENS_AT_ONCE):
        count, of_rows, of_vectors = min(_TOKENS_AT_ONCE, tokens - at), of.first_block[at], of.vectors[at:]
        product(of_filters, of_rows, row, 1, table[at], (count, 1, dim), of_filters, row)
        if learns:
            product(of_vectors, of_rows, count, row, transposed, transposed.shape, of_vectors, 0)


@routine
def text_forwards(side: Side, text: int, model: GpcnnWeights, memory: GpcnnMemory) -> int:
    """Returns the number of phrases."""
    rows = side.rows[text][: min(max(1, side.lengths[text]), side.rows.shape[1])]
    return gpcnn.encode(side.phrases[text], side.sources[text], side.counts[text], model, rows, memory)


@routine
def text_backwards(
    of: Gradients,
    of_phrases: np.ndarray,
    side: Side,
    text: int,
    transposed: np.ndarray,
    model: GpcnnWeights,
    memory: GpcnnMemory,
) -> None:
    """Adds to `of`, and spoils `of_phrases`."""
    (blocks, dim), row, end = model.biases.shape, transposed.shape[2], 0
    phrases, sources, counts = side.phrases[text], side.sources[text], side.counts[text]
    for level in range(blocks + 1):
        end += counts[level] * dim
    _chunk_backwards(of_phrases, phrases, end - counts[blocks] * dim, end, dim)
    for block in range(blocks - 1, -1, -1):
        start, inputs = end - counts[block + 1] * dim, counts[block + 1] - model.width + 1
        for lane in range(0, dim, SIMD_WIDTH):
            of_bias = load(of.biases[block], lane)
            for at in range(start + lane, end, dim):  # through tanh
                value = load(phrases, at)
                of_sum = load(of_phrases, at) * (splat(1.0) - value * value)
                store(of_phrases, at, of_sum)
                of_bias = of_bias + of_sum
            store(of.biases[block], lane, of_bias)
        end, of_level = start, of_phrases[start:]
        if block == 0:
            for i in range(inputs):
                add(of.first_block, side.rows[text, i] * row, of_level, i * dim, row)
                add(of.vectors, side.rows[text, i] * dim, of_phrases, i * dim, dim)
            continue
        kept, of_kept, filters = memory.kept, memory.by_tap, transposed[block]
        product(of_kept, of_level, inputs, dim, filters, filters.shape, memory.zeros, 0)
        before = start - counts[block] * dim
        for at in range(inputs * dim):  # through k-max pooling
            source = np.uint64(before + sources[np.uint64(before + at)])
            of_phrases[source] += address(of_kept, at)[0]
            address(kept, at)[0] = phrases[source]
        of_filters = of.filters[block, 0]
        product(of_filters, of_level, row, 1, kept, (inputs, 1, dim), of_filters, dim)


@routine
def _chunk_backwards(of_phrases: np.ndarray, phrases: np.ndarray, start: int, chunk: int, dim: int) -> None:
    """The chunk is the maximum of the level before it. The first of equal maxima gets the gradient."""
    for lane in range(0, dim, SIMD_WIDTH):
        largest, of_largest = load(phrases, chunk + lane), load(of_phrases, chunk + lane)
        for at in range(start + lane, chunk, dim):
            share = of_largest * equal(load(phrases, at), largest)
            store(of_phrases, at, load(of_phrases, at) + share)
            of_largest = of_largest - share
