"""Each query's best entries. `search.blocks` has the definition, and lays the arrays out."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import ENTRY_TILE, SearchTexts
from mgcnn.kernels.rows import clear
from mgcnn.kernels.simd import (
    SIMD_WIDTH,
    add_pair_products,
    as_floats,
    highest,
    load,
    maximum,
    multiply_add,
    splat,
    spread,
    store,
)


@routine
def nearest(
    best: np.ndarray,
    queries: SearchTexts,
    entries: SearchTexts,
    count: int,
    rare: np.ndarray,
    scores: np.ndarray,
) -> None:
    """`best` is [queries, top, 2]: heaps of scores with their entries. The last two are working room."""
    for row in range(len(best)):
        _rare_ngrams(rare[row], queries.rare, row, entries.rare)
    for tile in range(len(entries.embeddings)):
        first = tile * ENTRY_TILE
        _embeddings(scores, queries.embeddings, entries.embeddings[tile])
        for row in range(len(best)):
            scale, length, most = spread(queries.scales, row), spread(queries.lengths, row), splat(-np.inf)
            for lane in range(0, ENTRY_TILE, SIMD_WIDTH):
                score = load(scores, row * ENTRY_TILE + lane) * load(entries.scales, first + lane) * scale
                score = score + load(rare, row * rare.shape[1] + first + lane)
                store(scores, row * ENTRY_TILE + lane, score)
                most = maximum(most, score + length * load(entries.lengths, first + lane))
            # The common n-grams add at most the product of their lengths, which seldom gets an entry in.
            if highest(most) > best[row, 0, 0]:
                _add_common_ngrams(scores[row], queries.common, row, entries.common[tile])
                for lane in range(min(ENTRY_TILE, count - first)):
                    if scores[row, lane] > best[row, 0, 0]:
                        _replace_worst(best[row], scores[row, lane], first + lane)


@routine
def _rare_ngrams(out: np.ndarray, ngrams: tuple, row: int, postings: tuple) -> None:
    (weights, buckets, starts), (values, entries, firsts) = ngrams, postings
    clear(out, 0, len(out))
    for at in range(starts[row], starts[row + 1]):
        weight = weights[at]
        for posting in range(np.uint64(firsts[buckets[at]]), np.uint64(firsts[buckets[at] + 1])):
            out[np.uint32(entries[posting])] += weight * values[posting]


@routine
def _embeddings(out: np.ndarray, queries: np.ndarray, tile: np.ndarray) -> None:
    """Two queries at a time. A lane holds two int16, which multiply faster than two floats."""
    for row in range(0, len(queries), 2):
        s0 = s1 = s2 = s3 = t0 = t1 = t2 = t3 = splat(0.0)
        for k in range(len(tile)):
            x, y = spread(queries, row * len(tile) + k), spread(queries, (row + 1) * len(tile) + k)
            a, b, c, d = _line(tile, k)
            s0, t0 = add_pair_products(x, a, s0), add_pair_products(y, a, t0)
            s1, t1 = add_pair_products(x, b, s1), add_pair_products(y, b, t1)
            s2, t2 = add_pair_products(x, c, s2), add_pair_products(y, c, t2)
            s3, t3 = add_pair_products(x, d, s3), add_pair_products(y, d, t3)
        for part, sums in enumerate((s0, s1, s2, s3, t0, t1, t2, t3)):
            store(out, row * ENTRY_TILE + part * SIMD_WIDTH, as_floats(sums))


@routine
def _add_common_ngrams(scores: np.ndarray, ngrams: tuple, row: int, tile: np.ndarray) -> None:
    weights, lines, starts = ngrams
    s0 = s1 = s2 = s3 = splat(0.0)
    for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
        x, (a, b, c, d) = spread(weights, at), _line(tile, lines[at])
        s0, s1 = multiply_add(x, a, s0), multiply_add(x, b, s1)
        s2, s3 = multiply_add(x, c, s2), multiply_add(x, d, s3)
    for part, sums in enumerate((s0, s1, s2, s3)):
        store(scores, part * SIMD_WIDTH, load(scores, part * SIMD_WIDTH) + sums)


@routine
def _line(tile: np.ndarray, line: int) -> tuple:
    at = line * ENTRY_TILE
    return load(tile, at), load(tile, at + 8), load(tile, at + 16), load(tile, at + 24)


@routine
def _replace_worst(heap: np.ndarray, score: float, entry: int) -> None:
    """The worst is first. Of equal scores, that is the later entry's."""

    def rank(place: int) -> tuple:
        return heap[place, 0], -heap[place, 1]

    place = 0
    while 2 * place + 1 < len(heap):
        child = 2 * place + 1
        child += child + 1 < len(heap) and rank(child + 1) < rank(child)
        if heap[child, 0] >= score:
            break
        heap[place, 0], heap[place, 1], place = heap[child, 0], heap[child, 1], child
    heap[place, 0], heap[place, 1] = score, entry
