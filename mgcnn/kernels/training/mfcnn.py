"""A block of mfCNN, with its gradient, which only the winners of the max pooling have.

It saves a fifth of the training time of `coherence-plain`.
"""

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.arrays import SIMD_WIDTH, empty, pad_to_vectors, zeros
from mgcnn.kernels.forward.mfcnn import pad
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import MfcnnBlock
from mgcnn.kernels.rows import clear, copy
from mgcnn.kernels.simd import load, multiply_add, splat, store


def convolve_and_pool(pool: int, maps: np.ndarray, weight: np.ndarray, bias: np.ndarray) -> tuple:
    """Square maps with channels last, and the filters as PyTorch keeps them."""
    (outputs, channels, size, _), block = weight.shape, MfcnnBlock.pack(weight, bias, pool)
    out, padded, sums = block.allocate(len(maps), maps.shape[1], channels)
    native.call("forward.mfcnn.apply", out, block, maps, padded, sums, winners := np.empty_like(out))

    def backwards(gradient: np.ndarray) -> tuple:
        filters = pad_to_vectors(weight.transpose(0, 2, 3, 1).reshape(outputs, size, -1))
        of = empty(*maps.shape), zeros(*filters.shape), zeros(len(block.bias)), empty(len(padded))
        native.call(
            "training.mfcnn._backwards", of, pad_to_vectors(gradient), (out, winners), filters, maps, padded
        )
        of_weight = of[1][..., : size * channels].reshape(outputs, size, size, channels).transpose(0, 3, 1, 2)
        return of[0], of_weight.copy(), of[2][:outputs]

    return out[..., :outputs].copy(), backwards


@routine
def _backwards(
    of: tuple,
    of_out: np.ndarray,
    found: tuple,
    filters: np.ndarray,
    maps: np.ndarray,
    padded: np.ndarray,
) -> None:
    """Spoils `of_out`."""
    (of_maps, of_filters, of_bias, of_padded), (out, winners), (outputs, size, run) = of, found, filters.shape
    (_, height, _, channels), side = maps.shape, winners.shape[1]
    width = height + 2 * (size - 1)
    for pair in range(len(maps)):
        for at in range(0, out[pair].size, len(of_bias)):  # through the sigmoid
            for lane in range(0, len(of_bias), SIMD_WIDTH):
                value = load(out[pair], at + lane)
                of_sum = load(of_out[pair], at + lane) * value * (splat(1.0) - value)
                store(of_out[pair], at + lane, of_sum)
                store(of_bias, lane, load(of_bias, lane) + of_sum)
        pad(padded, maps[pair], size - 1)
        clear(of_padded, 0, width * width * channels)
        # Down the columns: along a row, each write would have to wait for the overlapping one before it.
        for output in range(outputs):
            for place in range(0, size * run, SIMD_WIDTH):
                weights, total = load(filters[output], place), load(of_filters[output], place)
                tap = place // run * width * channels + place % run
                for column in range(side):
                    for row in range(side):
                        at = np.int32(winners[pair, row, column, output]) + tap
                        share = splat(of_out[pair, row, column, output])
                        total = multiply_add(share, load(padded, at), total)
                        store(of_padded, at, multiply_add(share, weights, load(of_padded, at)))
                store(of_filters[output], place, total)
        for row in range(height):
            start = ((row + size - 1) * width + size - 1) * channels
            copy(of_maps[pair, row], 0, of_padded, start, height * channels)
