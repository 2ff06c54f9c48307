"""Index arithmetic that training and scoring share."""

from mgcnn.kernels.jit import kernel


@kernel
def pool_bounds(count: int, size: int, pool: int) -> tuple[int, int]:
    if count < size:
        return pool % count, pool % count + 1
    small, small_pools = count // size, size - count % size
    first = pool * small + max(0, pool - small_pools)
    return first, first + small + (pool >= small_pools)


@kernel
def step(level: int) -> int:
    """Where the token that a phrase of `PhraseSums` gains at `level` stands, from the phrase's centre."""
    return -(level + 1) // 2 if level % 2 else level // 2
