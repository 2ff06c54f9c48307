"""gpCNN on one text."""

import numpy as np

from mgcnn.kernels.forward.k_max import k_max
from mgcnn.kernels.forward.words import AHEAD, fetch, token_vector
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import GpcnnMemory, GpcnnWeights
from mgcnn.kernels.linear import product, tanh
from mgcnn.kernels.rows import add, copy
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, splat, store


@routine
def encode(
    phrases: np.ndarray,
    sources: np.ndarray,
    counts: np.ndarray,
    model: GpcnnWeights,
    ids: np.ndarray,
    memory: GpcnnMemory,
) -> int:
    """Fill `phrases` with a text's g-phrases as flat rows, level by level. Returns their number.

    `counts` gets each level's number, and `sources` gets those of `k_max` at the start of each level.
    """
    length, (blocks, dim) = len(ids), model.biases.shape
    for position in range(length):
        fetch(token_vector(model.vectors, ids[position]))
    for position in range(min(AHEAD, length)):
        fetch(model.first_block[ids[position]])
    for position in range(length):
        copy(phrases, position * dim, token_vector(model.vectors, ids[position]), 0, dim)
    counts[0] = start = length
    counts[1] = count = _convolve(phrases[start * dim :], model.first_block, ids, model.biases[0])

    for block in range(1, blocks):
        k = min(count, max(model.alpha, ((blocks - block) * length + blocks - 1) // blocks))
        k_max(memory.kept, sources[start * dim :], phrases[start * dim :], count, dim, k, memory.ranks)
        filters = model.filters[block]
        product(memory.by_tap, memory.kept, k, dim, filters, filters.shape, memory.zeros, dim)
        start += count
        count = _convolve(phrases[start * dim :], memory.by_tap, memory.positions[:k], model.biases[block])
        counts[block + 1] = count

    for lane in range(0, dim, SIMD_WIDTH):
        chunk = splat(-1.0)
        for position in range(start, start + count):
            chunk = maximum(chunk, load(phrases, position * dim + lane))
        store(phrases, (start + count) * dim + lane, chunk)
    counts[blocks + 1] = 1
    return start + count + 1


@routine
def _convolve(out: np.ndarray, by_tap: np.ndarray, rows: np.ndarray, bias: np.ndarray) -> int:
    """A wide convolution and its tanh, from those `rows` of products. Returns the number of phrases."""
    dim, row = len(bias), by_tap.shape[1]
    count = len(rows) + row // dim - 1
    for position in range(count):
        copy(out, position * dim, bias, 0, dim)
    for token in range(len(rows)):
        fetch(by_tap[rows[min(token + AHEAD, len(rows) - 1)]])
        add(out, token * dim, by_tap, rows[token] * row, row)
    tanh(out, count * dim)
    return count
