"""All of gpCNN's blocks, forwards and backwards, for the texts of both sides at once.

Each input vector is multiplied with all taps of the filter, last tap first. The row of products then adds,
as it lies, to the consecutive phrases that hold the vector. So a word that repeats is multiplied only once.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mgcnn.kernels.arrays import pad_to_vectors
from mgcnn.kernels.jit import kernel, routine
from mgcnn.kernels.k_max import choose_rows
from mgcnn.kernels.linear import tanh
from mgcnn.kernels.simd import SIMD_WIDTH, address, if_greater, load, maximum, splat, store
from mgcnn.kernels.training.buffers import (
    add_rows,
    add_scaled,
    copy_scaled,
    empty,
    fill,
    multiply,
    plain,
    zeros,
)
from mgcnn.kernels.training.words import word_table
from mgcnn.nn import GPCNN, Phrases
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder


class Layout(NamedTuple):
    """Where the texts' phrases go among the rows of one array, which holds `Phrases.vectors` of each side."""

    shapes: list[tuple[int, int]]  # each side's texts and phrases
    origins: np.ndarray  # [levels, texts]: a level's first row
    inputs: np.ndarray  # [blocks + 1, texts]: how many vectors a block takes, and the last one leaves
    word_places: np.ndarray  # [real tokens]
    word_rows: np.ndarray  # [real tokens], in the table


class _BlockTexts(NamedTuple):
    """The texts, as one block sees them."""

    origins: np.ndarray  # [texts]: the first row of its phrases
    counts: np.ndarray  # [texts]: its input vectors
    rows: np.ndarray  # [input vectors of all texts]: each one's row of products
    k: np.ndarray  # [texts]
    width: int


def encode(sides: Sequence[Texts], text: TextEncoder) -> list[Phrases]:
    encoder = text.encoder
    assert isinstance(encoder, GPCNN)
    table = word_table(sides, text, shared=not (text.training and text.dropout))
    tokens = [text.tokens(side) for side in sides]
    sizes = [encoder.padded_sizes(side.ids.shape[1]) for side in sides]
    real = [side["word_mask"].numpy() for side in tokens]
    layout, masks = _lay_out(encoder, sizes, real, table.rows)
    weights = [weight for block in encoder.convolutions for weight in (block.weight, block.bias)]
    vectors = _Blocks.apply(layout, table.vectors, *weights)
    return [
        Phrases(
            **own,
            words=phrases[:, : size[0]].clone(memory_format=torch.contiguous_format),
            vectors=phrases,
            mask=mask,
            sizes=size,
        )
        for own, phrases, mask, size in zip(tokens, vectors, masks, sizes, strict=True)
    ]


def _lay_out(
    encoder: GPCNN, sizes: list[list[int]], real: list[np.ndarray], rows: list[np.ndarray]
) -> tuple[Layout, list[Tensor]]:
    """And each side's mask. `real` marks its tokens."""
    shapes = [(len(mask), sum(size)) for mask, size in zip(real, sizes, strict=True)]
    origins, first = [], 0
    for (texts, phrases), size in zip(shapes, sizes, strict=True):
        origins.append(np.add.outer(np.cumsum([first, *size[:-1]]), np.arange(texts) * phrases))
        first += texts * phrases
    word_rows = np.concatenate([side[mask] for side, mask in zip(rows, real, strict=True)])
    inputs = np.empty((encoder.blocks + 1, sum(map(len, real))), np.int64)
    inputs[0] = np.concatenate([mask.sum(axis=1) for mask in real])
    layout = Layout(shapes, np.concatenate(origins, axis=1), inputs, np.empty_like(word_rows), word_rows)
    mask = np.zeros(first, bool)
    _count(inputs, mask, layout.word_places, layout.origins, encoder.width, encoder.alpha)
    return layout, _by_side(mask, shapes)


def _by_side(rows: np.ndarray, shapes: list[tuple[int, int]]) -> list[Tensor]:
    sides = []
    for texts, phrases in shapes:
        sides.append(torch.from_numpy(rows[: texts * phrases].reshape(texts, phrases, *rows.shape[1:])))
        rows = rows[texts * phrases :]
    return sides


@kernel
def _count(
    inputs: np.ndarray, mask: np.ndarray, word_places: np.ndarray, origins: np.ndarray, width: int, alpha: int
) -> None:
    """Fills `mask`, `word_places` and the rest of `inputs`, from the lengths in `inputs[0]`."""
    blocks, token = len(inputs) - 1, 0
    for text in range(inputs.shape[1]):
        length = inputs[0, text]
        for row in range(origins[0, text], origins[0, text] + length):
            mask[row], word_places[token], token = True, row, token + 1
        for block in range(1, blocks + 1):
            count = inputs[block - 1, text] + width - 1
            mask[origins[block, text] : origins[block, text] + count] = True
            k = max(alpha, ((blocks - block) * length + blocks - 1) // blocks)
            inputs[block, text] = min(k, count) if block < blocks else 1
        mask[origins[blocks + 1, text]] = True


class _Blocks(torch.autograd.Function):
    """A table of word vectors, then each block's weight and bias -> each side's [texts, phrases, dim]"""

    @staticmethod
    def forward(context: Any, layout: Layout, table: Tensor, *weights: Tensor) -> tuple[Tensor, ...]:
        vectors, rows, dim = plain(table), layout.word_rows, table.shape[1]
        width = weights[0].shape[1] // dim
        out = zeros(sum(texts * phrases for texts, phrases in layout.shapes), dim)
        add_rows(out, layout.word_places, vectors, rows)
        context.layout, context.blocks = layout, []
        for block in range(len(weights) // 2):
            weight, bias = map(plain, weights[2 * block : 2 * block + 2])
            filters = pad_to_vectors(weight.reshape(dim, width, dim)[:, ::-1].T.reshape(dim, -1))
            counts, k = layout.inputs[block : block + 2]
            kept, saved = empty(k.sum(), dim), empty(len(rows) + len(counts) * (width - 1), dim)
            sources, scratch = np.empty((len(kept) + 1, dim), np.int32), _scratch(counts, width, dim)
            texts = _BlockTexts(layout.origins[block + 1], counts, rows, k, width)
            _forwards(out, saved, kept, sources, multiply(vectors, filters), bias, texts, scratch)
            context.blocks.append((vectors, filters, texts, saved, sources))
            vectors, rows = kept, np.arange(len(kept))
        out[layout.origins[-1]] = vectors
        return tuple(_by_side(out, layout.shapes))

    @staticmethod
    @once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        layout, dim = context.layout, gradients[0].shape[2]
        of_sides = tuple(plain(gradient).reshape(-1, dim) for gradient in gradients)
        of_vectors, of_weights = np.concatenate([plain(side[:, -1]) for side in gradients]), []
        for block, (vectors, filters, texts, saved, sources) in reversed(list(enumerate(context.blocks))):
            by_tap, of_bias = zeros(len(vectors), filters.shape[1]), zeros(dim)
            scratch = _scratch(texts.counts, texts.width, dim)
            _backwards(by_tap, of_bias, of_sides, of_vectors, sources, saved, texts, scratch)
            of_filters = multiply(vectors.T, by_tap)[:, : texts.width * dim].reshape(dim, -1, dim)
            of_weights += [of_bias, of_filters[:, ::-1].T.copy().reshape(dim, -1)]
            if block or context.needs_input_grad[1]:
                of_vectors = multiply(by_tap, np.ascontiguousarray(filters.T))
        of_table = None
        if context.needs_input_grad[1]:
            _add_to_words(of_vectors, of_sides, layout.word_rows, layout.word_places)
            of_table = torch.from_numpy(of_vectors)
        return None, of_table, *map(torch.from_numpy, reversed(of_weights))


def _scratch(counts: np.ndarray, width: int, dim: int) -> np.ndarray:
    """Twice the room for one text's phrases, and for the reads and writes that run past their end."""
    return zeros(2, (counts.max(initial=0) + width + SIMD_WIDTH) * (dim + SIMD_WIDTH))


@kernel
def _forwards(
    out: np.ndarray,
    saved: np.ndarray,
    kept: np.ndarray,
    sources: np.ndarray,
    by_tap: np.ndarray,
    bias: np.ndarray,
    texts: _BlockTexts,
    scratch: np.ndarray,
) -> None:
    """One block: its phrases, what k-max pooling keeps of them, and where in its text each value stood.

    The phrases are also `saved` for the gradient, since a user's part may change `out` in place.
    """
    dim, run, phrases = len(bias), by_tap.shape[1], scratch[0]
    origins, counts, rows, k, width = texts
    token = first = 0
    for text in range(len(counts)):
        count = counts[text] + width - 1
        for position in range(count):
            copy_scaled(phrases, position * dim, 1.0, bias, 0, dim)
        for position in range(counts[text]):
            add_scaled(phrases, position * dim, 1.0, by_tap, rows[token + position] * run, run)
        tanh(phrases, count * dim)
        copy_scaled(out, origins[text] * dim, 1.0, phrases, 0, count * dim)
        copy_scaled(saved, (token + text * (width - 1)) * dim, 1.0, phrases, 0, count * dim)
        _k_max(sources[first:], phrases, count, k[text], scratch[1])
        for row in range(first, first + k[text]):
            for d in range(dim):
                kept[np.uint64(row), d] = phrases[np.uint64(sources[np.uint64(row), d])]
        token, first = token + counts[text], first + k[text]


@routine
def _k_max(sources: np.ndarray, phrases: np.ndarray, count: int, k: int, places: np.ndarray) -> None:
    """Fills k rows of `sources` with positions in `phrases`, and spoils one more."""
    dim = sources.shape[1]
    sources[:k] = 0  # stays only where there are NaNs
    for lane in range(0, dim, SIMD_WIDTH):
        lanes = min(SIMD_WIDTH, dim - lane)
        if k == 1:
            largest, winner = load(phrases, lane), splat(0.0)
            for position in range(1, count):
                value = load(phrases, position * dim + lane)
                winner, largest = if_greater(value, largest, splat(position), winner), maximum(largest, value)
            store(places, 0, winner)
            for step in range(lanes):
                sources[0, lane + step] = np.int32(places[step]) * dim + lane + step
            continue
        choose_rows(places, phrases[lane:], count, dim, k)
        for position in range(count):
            for step in range(lanes):
                row = np.uint64(np.int32(places[np.uint64(position * SIMD_WIDTH + step)]))
                sources[0, row + np.uint64(lane + step)] = position * dim + lane + step


@kernel
def _backwards(
    by_tap: np.ndarray,
    of_bias: np.ndarray,
    of_sides: tuple[np.ndarray, ...],
    of_kept: np.ndarray,
    sources: np.ndarray,
    saved: np.ndarray,
    texts: _BlockTexts,
    scratch: np.ndarray,
) -> None:
    """One block: adds to the gradients of its products and of its bias."""
    dim, run, gradient = len(of_bias), by_tap.shape[1], scratch[0]
    origins, counts, rows, k, width = texts
    token = first = 0
    for text in range(len(counts)):
        count = counts[text] + width - 1
        side, start = _locate(of_sides, origins[text])
        copy_scaled(gradient, 0, 1.0, of_sides[side], start * dim, count * dim)
        for row in range(first, first + k[text]):
            for d in range(dim):
                gradient[np.uint64(sources[np.uint64(row), d])] += of_kept[np.uint64(row), d]
        values = address(saved, (token + text * (width - 1)) * dim)
        for at in range(count * dim):
            gradient[at] *= np.float32(1) - values[at] * values[at]
        fill(gradient, count * dim, 0.0, SIMD_WIDTH)
        for position in range(count):
            add_scaled(of_bias, 0, 1.0, gradient, position * dim, dim)
        for position in range(counts[text]):
            add_scaled(by_tap, rows[token + position] * run, 1.0, gradient, position * dim, run)
        token, first = token + counts[text], first + k[text]


@kernel
def _add_to_words(
    out: np.ndarray, of_sides: tuple[np.ndarray, ...], rows: np.ndarray, places: np.ndarray
) -> None:
    dim = out.shape[1]
    for token in range(len(rows)):
        side, row = _locate(of_sides, places[token])
        add_scaled(out, rows[token] * dim, 1.0, of_sides[side], row * dim, dim)


@routine
def _locate(sides: tuple[np.ndarray, ...], row: int) -> tuple[int, int]:
    """A row of the `Layout`, as a side and a row of that side."""
    return (0, row) if row < len(sides[0]) else (1, row - len(sides[0]))
