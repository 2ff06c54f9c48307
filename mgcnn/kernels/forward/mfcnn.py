"""A block of mfCNN: wide 2D convolution, max pooling and the sigmoid."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import MfcnnBlock
from mgcnn.kernels.linear import product, tanh
from mgcnn.kernels.rows import copy
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, multiply_add, splat, store


@routine
def apply(out: np.ndarray, block: MfcnnBlock, maps: np.ndarray, padded: np.ndarray, sums: np.ndarray) -> None:
    """`padded` has its margins of zeros already."""
    filters, bias, pool = block
    (size, _, lanes), (_, height, _, channels), side = filters.shape, maps.shape, out.shape[1]
    width, run, half = height + 2 * (size - 1), height * channels, splat(0.5)
    # The padded rows are convolved as one long line. Windows that straddle two rows are never read.
    windows = (side * pool - 1) * width + side * pool
    for pair in range(len(maps)):
        for row in range(height):
            copy(padded, ((row + size - 1) * width + size - 1) * channels, maps[pair], row * run, run)
        product(sums, padded, windows, channels, filters, filters.shape, bias, width * channels)
        for lane in range(0, lanes, SIMD_WIDTH):
            for row in range(side):
                for column in range(side):
                    first, largest = (row * width + column) * pool, splat(-np.inf)
                    for down in range(pool):
                        for window in range(first + down * width, first + down * width + pool):
                            largest = maximum(largest, load(sums, window * lanes + lane))
                    store(out[pair], (row * side + column) * lanes + lane, largest * half)
        tanh(out[pair], out[pair].size)  # sigmoid(x) = (1 + tanh(x / 2)) / 2
        for at in range(0, out[pair].size, SIMD_WIDTH):
            store(out[pair], at, multiply_add(load(out[pair], at), half, half))
