"""A block of mfCNN: wide 2D convolution, max pooling and the sigmoid."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import MfcnnBlock
from mgcnn.kernels.linear import product, tanh
from mgcnn.kernels.rows import copy
from mgcnn.kernels.simd import SIMD_WIDTH, if_greater, load, maximum, multiply_add, splat, store


@routine
def pad(padded: np.ndarray, image: np.ndarray, margin: int) -> None:
    """`padded` has its margins of zeros already."""
    height, _, channels = image.shape
    for row in range(height):
        at = ((row + margin) * (height + 2 * margin) + margin) * channels
        copy(padded, at, image, row * height * channels, height * channels)


@routine
def apply(
    out: np.ndarray,
    block: MfcnnBlock,
    maps: np.ndarray,
    padded: np.ndarray,
    sums: np.ndarray,
    winners: np.ndarray,
) -> None:
    """`winners`, unless empty, gets where in `padded` the window of each value of `out` starts."""
    filters, bias, pool = block
    (size, _, lanes), (_, height, _, channels), side = filters.shape, maps.shape, out.shape[1]
    width, half = height + 2 * (size - 1), splat(0.5)
    # The padded rows are convolved as one long line. Windows that straddle two rows are never read.
    windows = (side * pool - 1) * width + side * pool
    for pair in range(len(maps)):
        pad(padded, maps[pair], size - 1)
        product(sums, padded, windows, channels, filters, filters.shape, bias, width * channels)
        for lane in range(0, lanes, SIMD_WIDTH):
            for row in range(side):
                for column in range(side):
                    first = (row * width + column) * pool
                    largest, winner = splat(-np.inf), splat(first)
                    for down in range(pool):
                        for window in range(first + down * width, first + down * width + pool):
                            value = load(sums, window * lanes + lane)
                            winner = if_greater(value, largest, splat(window), winner)
                            largest = maximum(largest, value)
                    at = (row * side + column) * lanes + lane
                    store(out[pair], at, largest * half)
                    if len(winners):
                        store(winners[pair], at, winner * splat(channels))
        tanh(out[pair], out[pair].size)  # sigmoid(x) = (1 + tanh(x / 2)) / 2
        for at in range(0, out[pair].size, SIMD_WIDTH):
            store(out[pair], at, multiply_add(load(out[pair], at), half, half))
