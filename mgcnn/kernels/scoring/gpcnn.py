"""gpCNN on one text."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import TILE, pad_to_vectors, product, round_up, tanh
from mgcnn.kernels.simd import SIMD_WIDTH, at_least, greater, load, maximum, multiply_add, splat, store
from mgcnn.nn import GPCNN


class Encoder(NamedTuple):
    words: np.ndarray  # [vocabulary, padded dim]
    first_block: np.ndarray  # [vocabulary, width, padded dim]: each token's product with each tap
    filters: np.ndarray  # [blocks, 1, dim, width * padded dim]
    biases: np.ndarray  # [blocks, padded dim]
    alpha: int


def pack_encoder(encoder: GPCNN, words: Tensor) -> Encoder:
    dim, blocks = words.shape[1], encoder.convolutions
    filters = torch.stack([block.get_parameter("weight").T.reshape(-1, dim, dim) for block in blocks])
    return Encoder(
        pad_to_vectors(words),
        pad_to_vectors(torch.einsum("vi,tio->vto", words, filters[0])),
        pad_to_vectors(filters.transpose(1, 2)).reshape(len(filters), 1, dim, -1),
        pad_to_vectors(torch.stack([block.get_parameter("bias") for block in blocks])),
        encoder.alpha,
    )


@kernel
def encode(encoder: Encoder, ids: np.ndarray) -> tuple[np.ndarray, int]:
    """A text's g-phrases as flat rows, and their number."""
    blocks, (_, width, padded_dim) = len(encoder.filters), encoder.first_block.shape
    length = len(ids)
    # However large alpha is, a block keeps no more values than it has.
    widest_level = length + min(encoder.alpha, blocks * width) + width
    phrases = np.empty(((blocks + 1) * widest_level + TILE) * padded_dim, np.float32)
    for position in range(length):
        for lane in range(0, padded_dim, SIMD_WIDTH):
            store(
                phrases, position * padded_dim + lane, load(encoder.words, ids[position] * padded_dim + lane)
            )
    start = length
    count = _convolve(phrases[start * padded_dim :], encoder.first_block, ids, encoder.biases[0])

    for block in range(1, blocks):
        k = min(count, max(encoder.alpha, ((blocks - block) * length + blocks - 1) // blocks))
        kept, by_tap = (
            np.zeros((k + TILE) * padded_dim, np.float32),
            np.empty((round_up(k), width, padded_dim), np.float32),
        )
        k_max(kept, phrases[start * padded_dim :], count, padded_dim, k)
        product(
            by_tap,
            kept,
            k,
            padded_dim,
            encoder.filters[block],
            np.zeros(width * padded_dim, np.float32),
            padded_dim,
        )
        start += count
        count = _convolve(
            phrases[start * padded_dim :], by_tap, np.arange(k).astype(ids.dtype), encoder.biases[block]
        )

    for lane in range(0, padded_dim, SIMD_WIDTH):
        chunk = splat(-1.0)
        for position in range(start, start + count):
            chunk = maximum(chunk, load(phrases, position * padded_dim + lane))
        store(phrases, (start + count) * padded_dim + lane, chunk)
    count += start + 1
    phrases[count * padded_dim : round_up(count) * padded_dim] = 0
    return phrases, count


@kernel
def _convolve(out: np.ndarray, by_tap: np.ndarray, rows: np.ndarray, bias: np.ndarray) -> int:
    """A wide convolution and its tanh, from those `rows` of products. Returns the number of phrases."""
    _, width, padded_dim = by_tap.shape
    count = len(rows) + width - 1
    for position in range(count):
        first = position - width + 1
        for lane in range(0, padded_dim, SIMD_WIDTH):
            value = load(bias, lane)
            for token in range(max(0, first), min(len(rows), position + 1)):
                value = value + load(
                    by_tap, (rows[np.uint64(token)] * width + token - first) * padded_dim + lane
                )
            store(out, position * padded_dim + lane, value)
    tanh(out, count * padded_dim)
    return count


@kernel
def k_max(out: np.ndarray, values: np.ndarray, count: int, padded_dim: int, k: int) -> None:
    """Each dimension's k largest values, in their order. Of equal ones, the earlier are kept."""
    ranks, most = np.empty((count + 3) * SIMD_WIDTH, np.float32), splat(k)
    for lane in range(0, padded_dim, SIMD_WIDTH):
        _count_greater(ranks, values[lane:], count, padded_dim)
        # Values that tie for the last places share the highest rank below k.
        last = splat(0.0)
        for position in range(count):
            rank = load(ranks, position * SIMD_WIDTH)
            last = maximum(last, rank * greater(most, rank))
        spare, slot = most - last, splat(0.0)
        for position in range(count):
            rank = load(ranks, position * SIMD_WIDTH)
            ties = at_least(rank, last) * at_least(last, rank)
            kept = multiply_add(ties, greater(spare, splat(0.0)), greater(last, rank))
            # A dropped value goes to the row after the last, which is cleared below.
            store(ranks, position * SIMD_WIDTH, multiply_add(kept, slot - most, most) * splat(padded_dim))
            spare, slot = spare - ties, slot + kept
        for position in range(count):
            for step in range(SIMD_WIDTH):
                row = np.uint64(np.int32(ranks[np.uint64(position * SIMD_WIDTH + step)]))
                out[row + np.uint64(lane + step)] = values[np.uint64(position * padded_dim + lane + step)]
        store(out, k * padded_dim + lane, splat(0.0))


@kernel
def _count_greater(out: np.ndarray, values: np.ndarray, count: int, stride: int) -> None:
    """For one lane's worth of dimensions, and four positions at a time."""
    for position in range(0, count, 4):
        at = position * stride
        v0, v1 = load(values, at), load(values, at + stride)
        v2, v3 = load(values, at + 2 * stride), load(values, at + 3 * stride)
        r0 = r1 = r2 = r3 = splat(0.0)
        for other in range(count):
            value = load(values, other * stride)
            r0, r1 = r0 + greater(value, v0), r1 + greater(value, v1)
            r2, r3 = r2 + greater(value, v2), r3 + greater(value, v3)
        for line, rank in enumerate((r0, r1, r2, r3)):
            store(out, (position + line) * SIMD_WIDTH, rank)
