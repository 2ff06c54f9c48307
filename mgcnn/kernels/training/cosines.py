"""The gradient of each phrase's best cosine, for one pair."""

import numpy as np

from mgcnn.kernels.arrays import round_up
from mgcnn.kernels.forward.cosines import step, weigh
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import AlignmentMemory, AlignmentWeights, SideMemory
from mgcnn.kernels.rows import add, clear, copy
from mgcnn.kernels.simd import SIMD_WIDTH, equal, highest, load, maximum, splat, store

_LANES = np.arange(SIMD_WIDTH, dtype=np.float32)


@routine
def fill_partners(out: np.ndarray, memory: AlignmentMemory, rows: int, columns: int) -> None:
    """Each phrase's best match, counted back from the other side's last phrase. The first of equals wins."""
    span = round_up(columns)
    clear(out[1], 0, span)
    for row in range(rows):
        best, of_row, farthest = splat(memory.a.best[row]), splat(rows - 1 - row), splat(0.0)
        for lane in range(0, span, SIMD_WIDTH):
            cosine = load(memory.cosines, row * span + lane)
            farthest = maximum(farthest, equal(cosine, best) * (splat(columns - 1 - lane) - load(_LANES, 0)))
            store(
                out[1], lane, maximum(load(out[1], lane), equal(cosine, load(memory.b.best, lane)) * of_row)
            )
        out[0, row] = highest(farthest)


@routine
def cosines_backwards(
    of_words: np.ndarray,
    of_best: np.ndarray,
    ids: tuple,
    model: AlignmentWeights,
    memory: AlignmentMemory,
    partners: np.ndarray,
    scratch: np.ndarray,
) -> None:
    """Adds to the gradient of the weighted words. `of_best` and `partners` have a row for each side."""
    sides, dim, levels = (memory.a, memory.b), len(memory.a.chunk), model.levels
    phrases, of_phrases, last = scratch[0], scratch[1], (levels * len(ids[0]), levels * len(ids[1]))
    for side in range(2):
        weigh(sides[side], model, ids[side])
        _fill_phrases(phrases[side], sides[side], len(ids[side]), levels)
    # Most best matches are mutual, and then one pass over each phrase does the work of both.
    for turn in range(4):
        side, is_first_pass = turn % 2, turn < 2
        own, other = sides[side], sides[1 - side]
        for p in range(last[side] + 1):
            q = last[1 - side] - int(partners[side, p])
            is_mutual = last[side] - int(partners[1 - side, q]) == p
            at, to = side * phrases.shape[1] + p * dim, (1 - side) * phrases.shape[1] + q * dim
            weight, scale, other_scale = of_best[side, p], own.scales[p], other.scales[q]
            if is_first_pass:
                weight += of_best[1 - side, q] * is_mutual
            elif is_mutual:
                continue
            else:
                at, to, scale, other_scale = to, at, other_scale, scale
            of_product, of_square = (
                splat(weight * scale * other_scale),
                splat(weight * own.best[p] * scale**2),
            )
            for lane in range(0, dim, SIMD_WIDTH):
                value = of_product * load(phrases, to + lane) - of_square * load(phrases, at + lane)
                store(of_phrases, at + lane, value if is_first_pass else value + load(of_phrases, at + lane))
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
