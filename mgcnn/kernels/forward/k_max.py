"""k-max pooling, for each dimension on its own."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.simd import SIMD_WIDTH, equal, greater, load, maximum, minimum, multiply_add, splat, store


@routine
def k_max(
    out: np.ndarray, sources: np.ndarray, values: np.ndarray, count: int, dim: int, k: int, places: np.ndarray
) -> None:
    """Each dimension's k largest of `count` rows of values, in their order. Of equal ones, the earlier.

    `sources`, unless empty, gets where each one stood in `values`. Row k of it and of `out` is spoiled.
    """
    sources[: k * dim] = 0  # stays only where there are NaNs
    for lane in range(0, dim, SIMD_WIDTH):
        _choose_rows(places, values[lane:], count, dim, k)
        for position in range(count):
            for step in range(SIMD_WIDTH):
                row = np.int32(places[np.uint64(position * SIMD_WIDTH + step)])
                to, source = np.uint64(row + lane + step), np.uint64(position * dim + lane + step)
                out[to] = values[source]
                if len(sources):
                    sources[to] = source


@routine
def _choose_rows(places: np.ndarray, values: np.ndarray, count: int, stride: int, k: int) -> None:
    """For one SIMD vector of dimensions: where each value's row starts. Dropped values go to row k."""
    _sort_largest(places, values, count, stride, k)
    least, most, spare, slot = load(places, (k - 1) * SIMD_WIDTH), splat(k), splat(0.0), splat(0.0)
    for rank in range(k):  # how many of the values that equal the least are kept
        spare = spare + equal(load(places, rank * SIMD_WIDTH), least)
    for position in range(count):
        value = load(values, position * stride)
        ties = equal(value, least)
        kept = multiply_add(ties, greater(spare, splat(0.0)), greater(value, least))
        row = minimum(multiply_add(kept, slot - most, most), most)  # NaNs may upset the count
        store(places, position * SIMD_WIDTH, row * splat(stride))
        spare, slot = spare - ties, slot + kept


@routine
def _sort_largest(out: np.ndarray, values: np.ndarray, count: int, stride: int, k: int) -> None:
    """The k largest, in falling order, by insertion of two values at a time."""
    nothing = splat(-np.inf)
    for rank in range(k):
        store(out, rank * SIMD_WIDTH, nothing)
    for position in range(0, count, 2):
        first = load(values, position * stride)
        second = load(values, (position + 1) * stride) if position + 1 < count else nothing
        for at in range(0, min(k, position + 2) * SIMD_WIDTH, SIMD_WIDTH):
            held = load(out, at)
            held, first = maximum(held, first), minimum(held, first)
            held, second = maximum(held, second), minimum(held, second)
            store(out, at, held)
