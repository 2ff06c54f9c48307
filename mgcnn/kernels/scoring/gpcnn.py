"""gpCNN on one text."""

import numpy as np
from numba import carray

from mgcnn.kernels.jit import routine
from mgcnn.kernels.k_max import choose_rows
from mgcnn.kernels.linear import product, tanh
from mgcnn.kernels.scoring.packing.paper import Encoder, Workspace
from mgcnn.kernels.scoring.words import AHEAD, fetch, word_vector
from mgcnn.kernels.simd import SIMD_WIDTH, address, load, maximum, splat, store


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
    out: np.ndarray, values: np.ndarray, count: int, padded_dim: int, k: int, places: np.ndarray
) -> None:
    """Each dimension's k largest values, in their order. Of equal ones, the earlier are kept."""
    for lane in range(0, padded_dim, SIMD_WIDTH):
        choose_rows(places, values[lane:], count, padded_dim, k)
        for position in range(count):
            for step in range(SIMD_WIDTH):
                row = np.uint64(np.int32(places[np.uint64(position * SIMD_WIDTH + step)]))
                out[row + np.uint64(lane + step)] = values[np.uint64(position * padded_dim + lane + step)]
