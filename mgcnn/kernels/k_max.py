"""Which values k-max pooling keeps, for one SIMD vector of dimensions."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.simd import SIMD_WIDTH, equal, greater, load, maximum, minimum, multiply_add, splat, store


@routine
def choose_rows(places: np.ndarray, values: np.ndarray, count: int, stride: int, k: int) -> None:
    """For each of `count` rows of `values`, a vector of `places`: where its row of the result starts.

    The k largest are kept in their order, and of equal ones the earlier. A dropped value goes to row k.
    """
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
