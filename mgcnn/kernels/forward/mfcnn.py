"""A block of mfCNN: wide 2D convolution and max pooling."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import MfcnnBlock
from mgcnn.kernels.linear import product, sigmoid
from mgcnn.kernels.rows import copy
from mgcnn.kernels.simd import SIMD_WIDTH, if_greater, load, maximum, splat, store


@routine
def convolve_and_pool(
    block: MfcnnBlock,
    maps: np.ndarray,
    with_sigmoid: bool,
    out: np.ndarray,
    origins: np.ndarray,
    padded: np.ndarray,
    convolved: np.ndarray,
) -> None:
    """`origins` gets the number of the window, in the padded map, that each value comes from."""
    filters, bias, pool = block
    (size, _, lanes), side, channels = filters.shape, out.shape[1], maps.shape[3]
    width = maps.shape[1] + 2 * (size - 1)
    # The padded rows are convolved as one long line. Windows that straddle two rows are never read.
    windows = (side * pool - 1) * width + side * pool
    for pair in range(len(maps)):
        pad(padded, maps[pair], size - 1)
        product(convolved, padded, windows, channels, filters, filters.shape, bias, width * channels)
        for lane in range(0, lanes, SIMD_WIDTH):
            for row in range(side):
                for column in range(side):
                    first = (row * width + column) * pool
                    largest, origin = splat(-np.inf), splat(first)
                    for down in range(pool):
                        for window in range(first + down * width, first + down * width + pool):
                            value = load(convolved, window * lanes + lane)
                            origin = if_greater(value, largest, splat(window), origin)
                            largest = maximum(largest, value)
                    at = ((pair * side + row) * side + column) * lanes + lane
                    store(out, at, largest)
                    store(origins, at, origin)
        if with_sigmoid:
            sigmoid(out[pair], side * side * lanes)


@routine
def pad(out: np.ndarray, maps: np.ndarray, margin: int) -> None:
    """`out` has its margins of zeros already."""
    side, _, channels = maps.shape
    for row in range(side):
        at = ((row + margin) * (side + 2 * margin) + margin) * channels
        copy(out, at, maps, row * side * channels, side * channels)
