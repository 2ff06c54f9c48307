"""mfCNN's blocks, with channels last."""

import numpy as np
from numba import carray

from mgcnn.kernels.jit import routine
from mgcnn.kernels.linear import product, sigmoid
from mgcnn.kernels.scoring.packing.paper import Convolutions
from mgcnn.kernels.scoring.words import clear
from mgcnn.kernels.simd import SIMD_WIDTH, address, load, maximum, splat, store


@routine
def feature_maps(
    out: np.ndarray,
    blocks: Convolutions,
    pooled: np.ndarray,
    pooled_side: int,
    maps: np.ndarray,
    padded: np.ndarray,
    convolved: np.ndarray,
) -> None:
    lanes, last = blocks.biases.shape[1], len(blocks.sizes) - 1
    for pair in range(len(pooled)):
        source, side, channels, used = pooled[pair], pooled_side, 1, 0
        for block in range(last + 1):
            size, target = blocks.sizes[block], out[pair] if block == last else maps
            width = side + 2 * (size - 1)
            _pad(padded, source, side, channels, size - 1)
            # The padded rows as one long line. Windows that straddle two rows are never read.
            side = (side + size - 1) // blocks.pool
            windows = (side * blocks.pool - 1) * width + side * blocks.pool
            filters = carray(address(blocks.filters, used), (size, size * channels, lanes))
            product(convolved, padded, windows, channels, filters, blocks.biases[block], width * channels)
            _max_pool(target, convolved, side, blocks.pool, width, lanes)
            sigmoid(target, side * side * lanes)
            source, channels, used = target, lanes, used + filters.size


@routine
def _pad(out: np.ndarray, maps: np.ndarray, side: int, channels: int, margin: int) -> None:
    width = side + 2 * margin
    clear(out, 0, width * width * channels)
    for row in range(side):
        at = ((row + margin) * width + margin) * channels
        for cell in range(side * channels):
            out[np.uint64(at + cell)] = maps[np.uint64(row * side * channels + cell)]


@routine
def _max_pool(out: np.ndarray, maps: np.ndarray, side: int, pool: int, width: int, lanes: int) -> None:
    for lane in range(0, lanes, SIMD_WIDTH):
        for row in range(side):
            for column in range(side):
                largest = splat(-np.inf)
                for line in range(row * pool, (row + 1) * pool):
                    for cell in range(column * pool, (column + 1) * pool):
                        largest = maximum(largest, load(maps, (line * width + cell) * lanes + lane))
                store(out, (row * side + column) * lanes + lane, largest)
