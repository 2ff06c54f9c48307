"""The gradient of each phrase's best cosine, for one pair."""

import numpy as np

from mgcnn.kernels.arrays import round_up
from mgcnn.kernels.forward.cosines import step
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import AlignmentMemory, SideMemory
from mgcnn.kernels.rows import add, clear, copy
from mgcnn.kernels.simd import SIMD_WIDTH, load, splat, store


@routine
def cosines_backwards(
    of_words: np.ndarray,
    of_best: np.ndarray,
    ids: tuple,
    levels: int,
    memory: AlignmentMemory,
    phrases: np.ndarray,
    of_phrases: np.ndarray,
) -> None:
    """Adds to the gradient of the weighted words. `of_best` and both `phrases` have a row for each side."""
    sides, dim = (memory.a, memory.b), len(memory.a.chunk)
    counts = levels * len(ids[0]) + 1, levels * len(ids[1]) + 1
    strides = round_up(counts[1]), 1  # from one of a side's phrases to the next, in `memory.cosines`
    for side in range(2):
        _fill_phrases(phrases[side], sides[side], len(ids[side]), levels)
        clear(of_phrases[side], 0, counts[side] * dim)
    for side in range(2):
        own, other = sides[side], sides[1 - side]
        for p in range(counts[side]):
            cosines, q = memory.cosines[p * strides[side] :], 0
            while q < counts[1 - side] - 1 and cosines[np.uint64(q * strides[1 - side])] < own.best[p]:
                q += 1
            of_product = splat(of_best[side, p] * own.scales[p] * other.scales[q])
            of_p_square = splat(of_best[side, p] * own.best[p] * own.scales[p] * own.scales[p])
            of_q_square = splat(of_best[side, p] * own.best[p] * other.scales[q] * other.scales[q])
            at, to = side * phrases.shape[1] + p * dim, (1 - side) * phrases.shape[1] + q * dim
            for lane in range(0, dim, SIMD_WIDTH):
                x, y = load(phrases, at + lane), load(phrases, to + lane)
                store(of_phrases, at + lane, load(of_phrases, at + lane) + of_product * y - of_p_square * x)
                store(of_phrases, to + lane, load(of_phrases, to + lane) + of_product * x - of_q_square * y)
    for side in range(2):
        _add_to_words(of_words, of_phrases[side], ids[side], levels)


@routine
def _fill_phrases(out: np.ndarray, side: SideMemory, length: int, levels: int) -> None:
    """The phrases' vectors, which the forward pass never needs."""
    dim, margin = len(side.chunk), levels // 2
    copy(out, 0, side.words, margin * dim, length * dim)
    for level in range(1, levels):
        start, gained = level * length * dim, (margin + step(level)) * dim
        for at in range(0, length * dim, SIMD_WIDTH):
            store(out, start + at, load(out, start - length * dim + at) + load(side.words, gained + at))
    copy(out, levels * length * dim, side.chunk, 0, dim)


@routine
def _add_to_words(of_words: np.ndarray, of_phrases: np.ndarray, ids: np.ndarray, levels: int) -> None:
    """`_fill_phrases` backwards."""
    length, dim = len(ids), of_words.shape[1]
    for level in range(levels - 1, 0, -1):
        add(of_phrases, (level - 1) * length * dim, of_phrases, level * length * dim, length * dim)
    for i in range(length):
        add(of_words, ids[i] * dim, of_phrases, levels * length * dim, dim)
        for level in range(levels):
            if 0 <= i - step(level) < length:
                add(of_words, ids[i] * dim, of_phrases, (level * length + i - step(level)) * dim, dim)
