"""The paper's model, one pair at a time, with no padding and nothing leaving the cache."""

import math
from typing import NamedTuple

import numpy as np
import torch

from mgcnn import nn
from mgcnn.kernels.feature_maps import convolve_and_pool
from mgcnn.kernels.indices import pool_bounds
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import affine, pad_to_vectors, product, round_up, sigmoid, tanh, transpose
from mgcnn.kernels.scoring.gpcnn import Encoder, encode, pack_encoder
from mgcnn.kernels.scoring.texts import text_ids
from mgcnn.kernels.simd import (
    SIMD_WIDTH,
    load,
    maximum,
    minimum,
    multiply_add,
    splat,
    store,
    total,
)
from mgcnn.nn.network import Network


class _Match(NamedTuple):
    gaussian: bool  # DIRECTSIM, or else INDIRECTSIM
    transform: np.ndarray  # [1, dim, padded dim]
    setting: float  # DIRECTSIM's beta, or INDIRECTSIM's bias
    grid: bool  # grid pooling, or else phrase-focused
    size: int


class _Head(NamedTuple):
    filters: np.ndarray  # every block's [size, size * channels in, padded channels], end to end
    sizes: np.ndarray  # [blocks]
    biases: np.ndarray  # [blocks, padded channels]
    pool: int
    inner: np.ndarray
    inner_bias: np.ndarray
    outer: np.ndarray
    outer_bias: np.ndarray


def covers(network: Network) -> bool:
    return (
        type(network.text.encoder) is nn.GPCNN
        and type(network.match) in (nn.DirectSim, nn.IndirectSim)
        and type(network.pooling) in (nn.GridPooling, nn.PhrasePooling)
        and type(network.head) is nn.MFCNN
        and not network.channels
        and not network.symmetric
    )


def pack(network: Network) -> tuple[Encoder, _Match, _Head]:
    """The network's weights, laid out for `logits`."""
    encoder, match, pooling, head = network.text.encoder, network.match, network.pooling, network.head
    assert isinstance(encoder, nn.GPCNN) and isinstance(head, nn.MFCNN)
    assert isinstance(match, nn.DirectSim | nn.IndirectSim)
    assert isinstance(pooling, nn.GridPooling | nn.PhrasePooling)
    if isinstance(match, nn.DirectSim):
        transform, setting = torch.eye(network.text.dim), float(match.beta)
    else:
        transform, setting = match.transform, match.bias.item()
    return (
        pack_encoder(encoder, network.text.embedding.table()),
        _Match(
            isinstance(match, nn.DirectSim),
            pad_to_vectors(transform[None]),
            setting,
            isinstance(pooling, nn.GridPooling),
            pooling.size,
        ),
        _pack_head(head),
    )


def _pack_head(head: nn.MFCNN) -> _Head:
    """Channels go last, in whole SIMD vectors."""
    spare = -head.channels % SIMD_WIDTH
    filters = [
        np.pad(
            pad_to_vectors(weight.permute(2, 3, 1, 0)), [(0, 0), (0, 0), (0, spare if index else 0), (0, 0)]
        )
        for index, weight in enumerate(block.get_parameter("weight") for block in head.convolutions)
    ]
    inner = head.inner.weight.view(head.hidden, head.channels, -1).permute(2, 1, 0)
    by_cell = np.pad(pad_to_vectors(inner), [(0, 0), (0, spare), (0, 0)])
    return _Head(
        np.concatenate([block.ravel() for block in filters]),
        np.array([len(block) for block in filters]),
        pad_to_vectors(torch.stack([block.get_parameter("bias") for block in head.convolutions])),
        head.pool,
        by_cell.reshape(-1, by_cell.shape[2]),
        pad_to_vectors(head.inner.bias - head.inner.weight.sum(dim=1) / 2),  # the head centres its input
        pad_to_vectors(head.outer.weight.T),
        pad_to_vectors(head.outer.bias),
    )


@kernel
def logits(
    weights: tuple[Encoder, _Match, _Head],
    ids: np.ndarray,
    offsets: np.ndarray,
    pairs: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out` for `pairs` [pairs, 2] of text numbers. A repeated first text is encoded once."""
    encoder, match, head = weights
    dim, padded_dim = encoder.filters.shape[2], encoder.words.shape[1]
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        if pair == 0 or first != pairs[pair - 1, 0]:
            a, a_count = encode(encoder, text_ids(ids, offsets, first))
            if not match.gaussian:
                words, a = a, np.empty_like(a)
                product(
                    a,
                    words,
                    a_count,
                    padded_dim,
                    match.transform,
                    np.zeros(padded_dim, np.float32),
                    padded_dim,
                )
        b, b_count = encode(encoder, text_ids(ids, offsets, second))
        matrix = _match(a, a_count, b, b_count, dim, match.gaussian)
        if match.grid:
            pooled = _grid(matrix, a_count, b_count, match.size)
        else:
            pooled = _best_first(matrix, a_count, b_count, match.size)
        for cell in range(len(pooled)):
            if match.gaussian:
                pooled[cell] = math.exp(pooled[cell] / np.float32(match.setting))
            else:
                pooled[cell] = 1 / (1 + math.exp(-pooled[cell] - np.float32(match.setting)))
        scores = _head(head, pooled, match.size)
        for output in range(out.shape[1]):
            out[pair, output] = scores[output]


@kernel
def _match(a: np.ndarray, rows: int, b: np.ndarray, columns: int, dim: int, gaussian: bool) -> np.ndarray:
    """The raw match matrix, as flat rows of whole SIMD vectors."""
    padded_dim, width = round_up(dim), round_up(columns)
    right, bias = np.empty(padded_dim * width, np.float32), np.zeros(width, np.float32)
    transpose(right, width, b, padded_dim, columns, dim)
    if gaussian:
        for column in range(columns):
            bias[column] = _half_square(b, column, padded_dim)
    matrix = np.empty(round_up(rows) * width, np.float32)
    matrix[rows * width :] = 0
    product(matrix, a, rows, padded_dim, right[: dim * width].reshape(1, dim, width), bias, padded_dim)
    if gaussian:
        for row in range(rows):
            half_square = splat(_half_square(a, row, padded_dim))
            for at in range(row * width, (row + 1) * width, SIMD_WIDTH):
                store(matrix, at, load(matrix, at) + half_square)
    return matrix


@kernel
def _half_square(vectors: np.ndarray, row: int, padded_dim: int) -> float:
    square = splat(0.0)
    for at in range(row * padded_dim, (row + 1) * padded_dim, SIMD_WIDTH):
        square = multiply_add(load(vectors, at), load(vectors, at), square)
    return -0.5 * total(square)


@kernel
def _grid(matrix: np.ndarray, rows: int, columns: int, size: int) -> np.ndarray:
    width = round_up(columns)
    pooled, best = np.empty(size * size, np.float32), np.empty(width, np.float32)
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
    return pooled


@kernel
def _best_first(matrix: np.ndarray, rows: int, columns: int, size: int) -> np.ndarray:
    transposed = np.empty(round_up(columns) * round_up(rows), np.float32)
    transpose(transposed, round_up(rows), matrix, round_up(columns), rows, columns)
    pooled = np.empty(size * size, np.float32)
    _fill_every_other(pooled, transposed, columns, rows)
    _fill_every_other(pooled[1:], matrix, rows, columns)
    return pooled


@kernel
def _fill_every_other(out: np.ndarray, matrix: np.ndarray, rows: int, columns: int) -> None:
    """With each column's largest value, then each column's second largest, and so on. It uses `matrix` up."""
    width = round_up(columns)
    depth = min(rows, len(out) // 2 // columns + 1)
    top = np.empty((depth + 1) * width, np.float32)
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


@kernel
def _head(head: _Head, pooled: np.ndarray, side: int) -> np.ndarray:
    padded_dim = head.biases.shape[1]
    maps, used = pooled.reshape(1, side, side, 1), 0
    for block in range(len(head.sizes)):
        size, channels = head.sizes[block], maps.shape[3]
        filters = head.filters[used : used + size * size * channels * padded_dim]
        used += len(filters)
        maps, _ = convolve_and_pool(
            maps, filters.reshape(size, -1, padded_dim), head.biases[block], head.pool
        )
        sigmoid(maps.reshape(-1), maps.size)

    hidden, scores = np.empty_like(head.inner_bias), np.empty_like(head.outer_bias)
    affine(hidden, maps.reshape(-1), head.inner, head.inner_bias)
    tanh(hidden, len(hidden))
    affine(scores, hidden, head.outer, head.outer_bias)
    return scores
