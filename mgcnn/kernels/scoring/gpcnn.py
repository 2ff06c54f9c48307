"""gpCNN on one text."""

import numpy as np
from numba import carray

from mgcnn.kernels.jit import routine
from mgcnn.kernels.linear import product, tanh
from mgcnn.kernels.scoring.packing.paper import Encoder, Workspace
from mgcnn.kernels.scoring.words import AHEAD, fetch, word_vector
from mgcnn.kernels.simd import (
    SIMD_WIDTH,
    address,
    at_least,
    greater,
    load,
    maximum,
    multiply_add,
    splat,
    store,
)


@routine
def encode(phrases: np.ndarray, encoder: Encoder, ids: np.ndarray, memory: Workspace) -> int:
    """Fill `phrases` with a text's g-phrases, as flat rows. Returns their number."""
    length, blocks, padded_dim = len(ids), len(encoder.filters), encoder.first_block.shape[2]
    for position in range(length):
        fetch(word_vector(encoder.words, ids[position]))
    for position in range(min(AHEAD, length)):
        fetch(encoder.first_block[ids[position]])
    for position in range(length):
        vector = word_vector(encoder.words, ids[position])
        for lane in range(0, padded_dim, SIMD_WIDTH):
            store(phrases, position * padded_dim + lane, load(vector, lane))
    start = length
    count = _convolve(phrases[start * padded_dim :], encoder.first_block, ids, encoder.biases[0])

    by_tap = carray(address(memory.by_tap, 0), memory.by_tap.size)
    for block in range(1, blocks):
        k = min(count, max(encoder.alpha, ((blocks - block) * length + blocks - 1) // blocks))
        k_max(memory.kept, phrases[start * padded_dim :], count, padded_dim, k, memory.lines)
        product(by_tap, memory.kept, k, padded_dim, encoder.filters[block], memory.zeros, padded_dim)
        start += count
        level = phrases[start * padded_dim :]
        count = _convolve(level, memory.by_tap, memory.positions[:k], encoder.biases[block])

    for lane in range(0, padded_dim, SIMD_WIDTH):
        chunk = splat(-1.0)
        for position in range(start, start + count):
            chunk = maximum(chunk, load(phrases, position * padded_dim + lane))
        store(phrases, (start + count) * padded_dim + lane, chunk)
    return start + count + 1


@routine
def _convolve(out: np.ndarray, by_tap: np.ndarray, rows: np.ndarray, bias: np.ndarray) -> int:
    """A wide convolution and its tanh, from those `rows` of products. Returns the number of phrases."""
    _, width, padded_dim = by_tap.shape
    count = len(rows) + width - 1
    for position in range(count):
        for lane in range(0, padded_dim, SIMD_WIDTH):
            store(out, position * padded_dim + lane, load(bias, lane))
    # The last tap comes first in a row, so the whole row adds to the phrases that hold its token.
    for token in range(len(rows)):
        fetch(by_tap[rows[min(token + AHEAD, len(rows) - 1)]])
        taps, phrases = by_tap[rows[token]], out[token * padded_dim :]
        for at in range(0, width * padded_dim, SIMD_WIDTH):
            store(phrases, at, load(phrases, at) + load(taps, at))
    tanh(out, count * padded_dim)
    return count


@routine
def k_max(
    out: np.ndarray, values: np.ndarray, count: int, padded_dim: int, k: int, ranks: np.ndarray
) -> None:
    """Each dimension's k largest values, in their order. Of equal ones, the earlier are kept."""
    most = splat(k)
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
            # A dropped value goes to the row after the last.
            store(ranks, position * SIMD_WIDTH, multiply_add(kept, slot - most, most) * splat(padded_dim))
            spare, slot = spare - ties, slot + kept
        for position in range(count):
            for step in range(SIMD_WIDTH):
                row = np.uint64(np.int32(ranks[np.uint64(position * SIMD_WIDTH + step)]))
                out[row + np.uint64(lane + step)] = values[np.uint64(position * padded_dim + lane + step)]


@routine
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
