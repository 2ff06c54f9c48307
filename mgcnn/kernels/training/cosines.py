"""The gradient of each phrase's best cosine, for one pair."""

from typing import Any, NamedTuple, Self

import numpy as np

from mgcnn.kernels.arrays import WIDE, empty, round_up
from mgcnn.kernels.forward.cosines import step
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import WEIGHT, AlignmentMemory, AlignmentWeights
from mgcnn.kernels.rows import clear
from mgcnn.kernels.simd import (
    SIMD_WIDTH,
    equal,
    highest,
    load,
    load_wide,
    maximum,
    multiply_add,
    prefetch,
    splat,
    spread_wide,
    store,
)

_LANES = np.arange(SIMD_WIDTH, dtype=np.float32)


class Links(NamedTuple):
    """Each phrase of a, and then of b, with its best match.

    The vectors hold `WIDE` dimensions at a time, so that all of a pair's stay in the first cache.
    """

    partner: np.ndarray
    of_product: np.ndarray  # the gradient of its product with the partner
    of_square: np.ndarray  # twice the gradient of its product with itself
    vectors: np.ndarray
    of_vectors: np.ndarray

    @classmethod
    def allocate(cls, phrases: int) -> Self:
        return cls(np.empty(phrases, np.int32), *empty(2, phrases), *empty(2, phrases, WIDE))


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
    of_tokens: tuple,
    of_best: np.ndarray,
    ids: tuple,
    model: AlignmentWeights,
    memory: AlignmentMemory,
    partners: np.ndarray,
    links: Links,
) -> None:
    """Adds to the gradients of the tokens' vectors, unless those are empty, and of their weights.

    `of_best` and `partners` have a row for each side.
    """
    sides, vectors, of_vectors = (memory.a, memory.b), links.vectors, links.of_vectors
    starts = 0, model.levels * len(ids[0]) + 1, model.levels * (len(ids[0]) + len(ids[1])) + 2
    clear(links.of_square, 0, starts[2])
    for side in range(2):
        own, other = sides[side], sides[1 - side]
        for p in range(starts[side + 1] - starts[side]):
            at, to = starts[side] + p, starts[2 - side] - 1 - int(partners[side, p])
            weight, scale, other_scale = of_best[side, p], own.scales[p], other.scales[to - starts[1 - side]]
            links.partner[at], links.of_product[at] = to, weight * scale * other_scale
            links.of_square[at] -= weight * own.best[p] * scale**2
            links.of_square[to] -= weight * own.best[p] * other_scale**2

    for lane in range(0, model.vectors.start.shape[1], WIDE):
        for side in range(2):
            _fill_phrases(vectors[starts[side] :], model, ids[side], lane)
        for p in range(starts[2]):
            own_part = spread_wide(links.of_square, p) * load_wide(vectors, p * WIDE)
            partner = load_wide(vectors, links.partner[np.uint64(p)] * WIDE)
            store(of_vectors, p * WIDE, multiply_add(spread_wide(links.of_product, p), partner, own_part))
        for p in range(starts[2]):
            value = spread_wide(links.of_product, p) * load_wide(vectors, p * WIDE)
            _add(of_vectors, links.partner[np.uint64(p)] * WIDE, value)
        for side in range(2):
            _add_to_tokens(of_tokens, of_vectors[starts[side] :], model, ids[side], lane)


@routine
def _fill_phrases(out: np.ndarray, model: AlignmentWeights, ids: np.ndarray, lane: int) -> None:
    """The phrases' vectors, which the forward pass never needs."""
    length, table, traits = len(ids), model.vectors.start, model.traits
    for i, token in enumerate(ids):
        at = token * table.shape[1] + lane
        prefetch(table, at + WIDE)
        store(out, i * WIDE, spread_wide(traits, token * traits.shape[1] + WEIGHT) * load_wide(table, at))
    for level in range(1, model.levels):
        for i in range(length):
            phrase = load_wide(out, ((level - 1) * length + i) * WIDE)
            if 0 <= i + step(level) < length:
                phrase = phrase + load_wide(out, (i + step(level)) * WIDE)
            store(out, (level * length + i) * WIDE, phrase)
    chunk = load_wide(out, 0)
    for i in range(1, length):
        chunk = chunk + load_wide(out, i * WIDE)
    store(out, model.levels * length * WIDE, chunk)


@routine
def _add_to_tokens(
    of_tokens: tuple, of_phrases: np.ndarray, model: AlignmentWeights, ids: np.ndarray, lane: int
) -> None:
    """`_fill_phrases` backwards. A weight's gradient is the sum of its row."""
    (of_table, of_weights), table, traits = of_tokens, model.vectors.start, model.traits
    length, levels = len(ids), model.levels
    for level in range(levels - 1, 0, -1):
        for i in range(length):
            of_phrase = load_wide(of_phrases, (level * length + i) * WIDE)
            _add(of_phrases, ((level - 1) * length + i) * WIDE, of_phrase)
            if 0 <= i + step(level) < length:
                _add(of_phrases, (i + step(level)) * WIDE, of_phrase)
    of_chunk = load_wide(of_phrases, levels * length * WIDE)
    for i, token in enumerate(ids):
        at, of_word = token * table.shape[1] + lane, load_wide(of_phrases, i * WIDE) + of_chunk
        _add(of_weights, token * WIDE, of_word * load_wide(table, at))
        if len(of_table):
            prefetch(of_table, at + WIDE)
            _add(of_table, at, of_word * spread_wide(traits, token * traits.shape[1] + WEIGHT))


@routine
def _add(out: np.ndarray, at: int, value: Any) -> None:
    store(out, at, load_wide(out, at) + value)
