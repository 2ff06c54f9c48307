"""k-max pooling, for each dimension on its own."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.simd import SIMD_WIDTH, equal, greater, load, maximum, minimum, multiply_add, splat, store


@routine
def k_max(
    out: np.ndarray, sources: np.ndarray, values: np.ndarray, count: int, dim: int, k: int, places: np.ndarray
) -> None:
    """Each dimension's k largest of `count` rows of values, in their order. Of equal ones, the earlier.

    `sources` gets where in `values` each one stood. Row k of it and of `out` is spoiled.
    """
    sources[: k * dim] = 0  # stays only where there are NaNs
    for lane in range(0, dim, SIMD_WIDTH):
        _choose_rows(places, values[lane:], count, dim, k)
        for position in range(count):
            for step in range(SIMD_WIDTH):
                row = np.int32(places[np.uint64(position * SIMD_WIDTH + step)])
                to, source = np.uint64(row + lane + step), np.uint64(position * dim + lane + step)
                out[to], sources[to] = values[source], source


@routine
def _choose_rows(places: np.ndarray, values: np.ndarray, count: int, stride: int, k: int) -> None:
    """For one SIMD vector of dimensions: where each value's row starts. Dropped values go to row k."""
    _count_greater(places, values, count, stride)
    # Values that tie for the last places share the highest rank below k.
    most, last = splat(k), splat(0.0)
    for position in range(count):
        rank = load(places, position * SIMD_WIDTH)
        last = maximum(last, rank * greater(most, rank))
    spare, slot = most - last, splat(0.0)
    for position in range(count):
        rank = load(places, position * SIMD_WIDTH)
        ties = equal(rank, last)
        kept = multiply_add(ties, greater(spare, splat(0.0)), greater(last, rank))
        row = minimum(multiply_add(kept, slot - most, most), most)  # NaNs all rank first
        store(places, position * SIMD_WIDTH, row * splat(stride))
        spare, slot = spare - ties, slot + kept


@routine
def _count_greater(out: np.ndarray, values: np.ndarray, count: int, stride: int) -> None:
    """Each value's rank, for four positions at a time."""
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
