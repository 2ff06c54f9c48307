"""All of gpCNN's blocks, with their gradient."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels import native
from mgcnn.kernels.arrays import TILE, empty, pad_to_vectors, round_up, zeros
from mgcnn.kernels.forward import gpcnn
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import LARGEST_ALPHA, GpcnnMemory, GpcnnWeights, TokenVectors, pack_filters
from mgcnn.kernels.linear import product
from mgcnn.kernels.rows import add, copy
from mgcnn.kernels.simd import SIMD_WIDTH, address, equal, load, splat, store
from mgcnn.kernels.training.tensors import WithGradient, multiply
from mgcnn.kernels.training.words import distinct_tokens
from mgcnn.nn import GPCNN, Phrases
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder


class _Side(NamedTuple):
    """One side's texts, and what the forward pass leaves for the backward one."""

    rows: np.ndarray  # [texts, tokens], in the table of distinct tokens
    starts: np.ndarray  # [levels]: where each level starts among the padded phrases
    counts: np.ndarray  # [texts, levels]
    mask: np.ndarray  # [texts, padded phrases]
    phrases: np.ndarray  # [texts, floats]: this and the next as `gpcnn.encode` fills them
    sources: np.ndarray


class _Gradients(NamedTuple):
    vectors: np.ndarray  # [distinct tokens, padded dim], as phrases of the first level
    biases: np.ndarray  # [blocks, padded dim]
    by_tap: np.ndarray  # [blocks, rows, width * padded dim]: of each input vector's row of products
    inputs: np.ndarray  # [blocks, rows, padded dim]: those vectors, after the first block
    rows: np.ndarray  # [blocks]: how many rows are filled


def encode(sides: Sequence[Texts], text: TextEncoder) -> list[Phrases]:
    encoder = text.encoder
    assert isinstance(encoder, GPCNN)
    _, table, rows = distinct_tokens(sides, text, shared=not (text.training and text.dropout))
    sizes = [encoder.padded_sizes(side.ids.shape[1]) for side in sides]
    layouts = [_lay_out(*side, text.dim) for side in zip(sides, rows, sizes, strict=True)]
    weights = [weight for block in encoder.convolutions for weight in (block.weight, block.bias)]
    vectors = WithGradient.apply(partial(_blocks, layouts, encoder, table.requires_grad), table, *weights)
    return [
        Phrases(
            **text.tokens(side),
            words=phrases[:, : size[0]].clone(memory_format=torch.contiguous_format),
            vectors=phrases,
            mask=torch.from_numpy(layout.mask),
            sizes=size,
        )
        for side, phrases, layout, size in zip(sides, vectors, layouts, sizes, strict=True)
    ]


def _lay_out(texts: Texts, rows: Tensor, sizes: list[int], dim: int) -> _Side:
    counts = np.empty((len(rows), len(sizes)), np.int64)
    counts[:, 0] = texts.lengths.numpy().clip(1, sizes[0])
    phrases = empty(len(rows), (sum(sizes) + TILE) * round_up(dim))
    mask = np.zeros((len(rows), sum(sizes)), bool)
    starts, sources = np.cumsum([0, *sizes[:-1]]), np.empty(phrases.shape, np.int32)
    return _Side(rows.numpy(), starts, counts, mask, phrases, sources)


def _blocks(
    sides: list[_Side], encoder: GPCNN, tuned: bool, vectors: np.ndarray, *weights: np.ndarray
) -> tuple:
    """The distinct tokens' vectors, then each block's weight and bias -> each side's [texts, phrases, dim]"""
    table, dim = pad_to_vectors(vectors), vectors.shape[1]
    filters, biases = pack_filters([(weights[at].T, weights[at + 1]) for at in range(0, len(weights), 2)])
    first_block, alpha = multiply(vectors, filters[0, 0]), min(encoder.alpha, LARGEST_ALPHA)
    model = GpcnnWeights(TokenVectors(table, table[:0]), first_block, filters, biases, encoder.width, alpha)
    memory = GpcnnMemory.allocate(model, max(side.rows.shape[1] for side in sides))
    outs = [zeros(*side.mask.shape, dim) for side in sides]
    for out, side in zip(outs, sides, strict=True):
        native.call("training.gpcnn._forwards", out, side, model, memory)

    def backwards(*gradients: np.ndarray) -> tuple:
        blocks, row = len(filters), filters.shape[3]
        most = max(len(table), sum(int(side.counts[:, 2:].max(axis=1).sum()) for side in sides))
        by_block = empty(blocks, most, row), empty(blocks, most, table.shape[1]), np.zeros(blocks, np.int64)
        of = _Gradients(np.zeros_like(table), np.zeros_like(model.biases), *by_block)
        of.by_tap[0, : len(table)], of.inputs[0, : len(table)], of.rows[0] = 0, table, len(table)
        transposed = pad_to_vectors(model.filters.swapaxes(2, 3))
        for gradient, side in zip(gradients, sides, strict=True):
            arguments = of, gradient, side, model, transposed, memory, zeros(side.phrases.shape[1])
            native.call("training.gpcnn._backwards", *arguments)

        of_weights = []
        for by_tap, inputs, rows, of_bias in zip(of.by_tap, of.inputs, of.rows, of.biases, strict=True):
            of_filters = multiply(inputs[:rows, :dim].T, by_tap[:rows]).reshape(dim, model.width, -1)
            of_weights += [of_filters[:, ::-1, :dim].T.copy().reshape(dim, -1), of_bias[:dim]]
        of_vectors = multiply(of.by_tap[0, : len(table)], transposed[0, 0]) if tuned else 0
        return (of.vectors + of_vectors)[:, :dim], *of_weights

    return *outs, backwards


@routine
def _forwards(out: np.ndarray, side: _Side, model: GpcnnWeights, memory: GpcnnMemory) -> None:
    dim, padded_dim = out.shape[2], model.biases.shape[1]
    for text in range(len(out)):
        phrases, counts, at = side.phrases[text], side.counts[text], 0
        gpcnn.encode(phrases, side.sources[text], counts, model, side.rows[text][: counts[0]], memory)
        for level in range(len(counts)):
            for position in range(side.starts[level], side.starts[level] + counts[level]):
                copy(out[text], position * dim, phrases, at, dim)
                side.mask[text, position], at = True, at + padded_dim


@routine
def _backwards(
    of: _Gradients,
    of_out: np.ndarray,
    side: _Side,
    model: GpcnnWeights,
    transposed: np.ndarray,
    memory: GpcnnMemory,
    of_phrases: np.ndarray,
) -> None:
    (blocks, dim), row = model.biases.shape, of.by_tap.shape[2]
    for text in range(len(of_out)):
        phrases, sources, counts, end = side.phrases[text], side.sources[text], side.counts[text], 0
        for level in range(len(counts)):
            for position in range(side.starts[level], side.starts[level] + counts[level]):
                copy(of_phrases, end, of_out[text], position * of_out.shape[2], of_out.shape[2])
                end += dim
        end -= dim
        _chunk_backwards(of_phrases, phrases, end - counts[blocks] * dim, end, dim)
        for block in range(blocks - 1, -1, -1):
            start, inputs = end - counts[block + 1] * dim, counts[block + 1] - model.width + 1
            for lane in range(start, end, SIMD_WIDTH):  # through tanh
                value = load(phrases, lane)
                store(of_phrases, lane, load(of_phrases, lane) * (splat(1.0) - value * value))
            for first in range(start, end, dim):
                add(of.biases, block * dim, of_phrases, first, dim)
            end, of_level = start, of_phrases[start:]
            if block == 0:
                for i in range(inputs):
                    add(of.by_tap, side.rows[text, i] * row, of_level, i * dim, row)
                    add(of.vectors, side.rows[text, i] * dim, of_phrases, i * dim, dim)
                continue
            for i in range(inputs):
                copy(of.by_tap[block], (of.rows[block] + i) * row, of_level, i * dim, row)
            of_kept, kept, filters = memory.kept, of.inputs[block, of.rows[block] :], transposed[block]
            product(of_kept, of_level, inputs, dim, filters, filters.shape, memory.zeros, dim)
            before = start - counts[block] * dim
            for at in range(inputs * dim):  # through k-max pooling
                source = np.uint64(before + sources[np.uint64(before + at)])
                of_phrases[source] += of_kept[at]
                address(kept, at)[0] = phrases[source]
            of.rows[block] += inputs


@routine
def _chunk_backwards(of_phrases: np.ndarray, phrases: np.ndarray, start: int, chunk: int, dim: int) -> None:
    """The chunk is the maximum of the level before it. The first of equal maxima gets the gradient."""
    for lane in range(0, dim, SIMD_WIDTH):
        largest, of_largest = load(phrases, chunk + lane), load(of_phrases, chunk + lane)
        for at in range(start + lane, chunk, dim):
            share = of_largest * equal(load(phrases, at), largest)
            store(of_phrases, at, load(of_phrases, at) + share)
            of_largest = of_largest - share
