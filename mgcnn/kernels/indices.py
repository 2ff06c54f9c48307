"""Index arithmetic that training and scoring share."""

import numpy as np

from mgcnn.kernels.jit import kernel


@kernel
def pool_bounds(count: int, size: int, pool: int) -> tuple[int, int]:
    if count < size:
        return pool % count, pool % count + 1
    small, small_pools = count // size, size - count % size
    first = pool * small + max(0, pool - small_pools)
    return first, first + small + (pool >= small_pools)


@kernel
def fill_longest_runs(a: np.ndarray, b: np.ndarray, of_a: np.ndarray, of_b: np.ndarray) -> None:
    """Raise each token's entry to the length of the longest shared run that ends at it."""
    previous, current = np.zeros(len(b) + 1, np.int32), np.zeros(len(b) + 1, np.int32)
    for i in range(len(a)):
        for j in range(len(b)):
            current[j + 1] = (previous[j] + 1) * (a[i] == b[j])
        for j in range(len(b)):
            of_a[i], of_b[j] = max(of_a[i], current[j + 1]), max(of_b[j], current[j + 1])
        previous, current = current, previous
