"""An mfCNN block, forwards and backwards: wide 2D convolution and max pooling, with channels last."""

import numpy as np

from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import TILE, product, round_up
from mgcnn.kernels.simd import SIMD_WIDTH, greater, load, maximum, multiply_add, splat, store


@kernel
def _padded(maps: np.ndarray, size: int) -> np.ndarray:
    """[side, side, channels] with `size - 1` zeros all round, flat, and with room for reads past the end."""
    side, _, channels = maps.shape
    width, flat = side + 2 * (size - 1), maps.reshape(-1)
    padded = np.zeros((width * width + TILE) * channels + SIMD_WIDTH, np.float32)
    for row in range(side):
        at = ((row + size - 1) * width + size - 1) * channels
        for cell in range(side * channels):
            padded[np.uint64(at + cell)] = flat[np.uint64(row * side * channels + cell)]
    return padded


@kernel
def convolve_and_pool(
    maps: np.ndarray, filters: np.ndarray, bias: np.ndarray, pool: int
) -> tuple[np.ndarray, np.ndarray]:
    """The pooled maps [images, side, side, padded], and where in the padded input each one's window starts.

    `maps` is [images, side, side, channels], and `filters` [size, size * channels, whole SIMD vectors].
    """
    images, side, _, channels = maps.shape
    size, _, padded_dim = filters.shape
    wide, stride = side + size - 1, (side + 2 * (size - 1)) * channels
    side = wide // pool
    pooled = np.full((images, side, side, padded_dim), -np.inf, np.float32)
    origins = np.zeros_like(pooled)
    line = np.empty(round_up(wide) * padded_dim, np.float32)
    for image in range(images):
        padded = _padded(maps[image], size)
        for row in range(side * pool):
            product(line, padded[row * stride :], wide, channels, filters, bias, stride)
            for column in range(side):
                for lane in range(0, padded_dim, SIMD_WIDTH):
                    at = ((image * side + row // pool) * side + column) * padded_dim + lane
                    largest, origin = load(pooled, at), load(origins, at)
                    for step in range(column * pool, (column + 1) * pool):
                        value, here = (
                            load(line, step * padded_dim + lane),
                            splat(row * stride + step * channels),
                        )
                        origin = multiply_add(greater(value, largest), here - origin, origin)
                        largest = maximum(largest, value)
                    store(pooled, at, largest)
                    store(origins, at, origin)
    return pooled, origins


@kernel
def pooled_gradients(
    maps: np.ndarray, filters: np.ndarray, origins: np.ndarray, gradient: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Of `maps` and `filters`, which is here [channels out, size, padded size * channels]."""
    images, side, _, channels = maps.shape
    outputs, size, run = filters.shape
    width, pooled_side = side + 2 * (size - 1), gradient.shape[1]
    of_maps, of_filters = np.empty_like(maps), np.zeros_like(filters)
    for image in range(images):
        padded = _padded(maps[image], size)
        of_padded = np.zeros_like(padded)
        for output in range(outputs):
            # Down the columns: along a row, each write would have to wait for the overlapping one before it.
            for tap in range(size):
                for lane in range(0, run, SIMD_WIDTH):
                    place = (output * size + tap) * run + lane
                    weights, total = load(filters, place), load(of_filters, place)
                    for column in range(pooled_side):
                        for row in range(pooled_side):
                            at = np.int64(origins[image, row, column, output]) + tap * width * channels + lane
                            weight = splat(gradient[image, row, column, output])
                            total = multiply_add(weight, load(padded, at), total)
                            store(of_padded, at, multiply_add(weight, weights, load(of_padded, at)))
                    store(of_filters, place, total)
        flat = of_maps[image].reshape(-1)
        for row in range(side):
            at = ((row + size - 1) * width + size - 1) * channels
            for cell in range(side * channels):
                flat[np.uint64(row * side * channels + cell)] = of_padded[np.uint64(at + cell)]
    return of_maps, of_filters
