"""An mfCNN block, forwards and backwards: wide 2D convolution and max pooling, with channels last."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mgcnn.kernels.arrays import TILE, pad_to_vectors
from mgcnn.kernels.jit import kernel, routine
from mgcnn.kernels.linear import product
from mgcnn.kernels.simd import SIMD_WIDTH, if_greater, load, maximum, multiply_add, splat, store
from mgcnn.kernels.training.buffers import copy_scaled, empty, fill, plain, zeros


class ConvolveAndPool(torch.autograd.Function):
    """`max_pool2d` of a wide `conv2d`, for square maps. The result's channels are last in memory."""

    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, bias: Tensor, pool: int) -> Tensor:
        images, filters = plain(maps.permute(0, 2, 3, 1)), plain(weight)
        (count, side, _, channels), (outputs, _, size, _) = images.shape, filters.shape
        by_row = pad_to_vectors(filters.transpose(2, 3, 1, 0).reshape(size, -1, outputs))
        width, pooled_side = side + 2 * (size - 1), (side + size - 1) // pool
        pooled = empty(count, pooled_side, pooled_side, by_row.shape[2])
        origins, padded = np.empty_like(pooled), zeros((width * width + TILE + 1) * channels + SIMD_WIDTH)
        convolved = empty(width * width + TILE, by_row.shape[2])
        _forwards(pooled, origins, images, by_row, pad_to_vectors(plain(bias)), pool, padded, convolved)
        context.saved = images, filters, origins, padded
        return torch.from_numpy(np.ascontiguousarray(pooled[..., :outputs]).transpose(0, 3, 1, 2))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        images, filters, origins, padded = context.saved
        outputs, channels, size, _ = filters.shape
        by_output = pad_to_vectors(filters.transpose(0, 2, 3, 1).reshape(outputs, size, -1))
        of_images, of_filters, of_bias = np.empty_like(images), np.zeros_like(by_output), zeros(outputs)
        of_pooled, scratch = plain(gradient.permute(0, 2, 3, 1)), np.empty_like(padded)
        _backwards(of_images, of_filters, of_bias, of_pooled, images, by_output, origins, padded, scratch)
        of_filters = of_filters[..., : size * channels].reshape(outputs, size, size, channels)
        of_maps, of_weight = (part.transpose(0, 3, 1, 2) for part in (of_images, of_filters))
        return torch.from_numpy(of_maps), torch.from_numpy(of_weight.copy()), torch.from_numpy(of_bias), None


@routine
def _pad(out: np.ndarray, image: np.ndarray, margin: int) -> None:
    """`out` has its margins of zeros already."""
    side, _, channels = image.shape
    for row in range(side):
        at = ((row + margin) * (side + 2 * margin) + margin) * channels
        copy_scaled(out, at, 1.0, image, row * side * channels, side * channels)


@kernel
def _forwards(
    pooled: np.ndarray,
    origins: np.ndarray,
    images: np.ndarray,
    filters: np.ndarray,
    bias: np.ndarray,
    pool: int,
    padded: np.ndarray,
    convolved: np.ndarray,
) -> None:
    """Fills `pooled`, and `origins` with where in the padded image each value's window starts."""
    (size, _, lanes), side, channels = filters.shape, pooled.shape[1], images.shape[3]
    width = images.shape[1] + 2 * (size - 1)
    for image in range(len(images)):
        _pad(padded, images[image], size - 1)
        # The padded rows as one long line. Windows that straddle two rows are never read.
        windows = (side * pool - 1) * width + side * pool
        product(convolved, padded, windows, channels, filters, bias, width * channels)
        for lane in range(0, lanes, SIMD_WIDTH):
            for row in range(side):
                for column in range(side):
                    first = (row * width + column) * pool
                    largest, origin = load(convolved, first * lanes + lane), splat(first)
                    for down in range(pool):
                        for window in range(first + down * width, first + down * width + pool):
                            value = load(convolved, window * lanes + lane)
                            origin = if_greater(value, largest, splat(window), origin)
                            largest = maximum(value, largest)
                    at = ((image * side + row) * side + column) * lanes + lane
                    store(pooled, at, largest)
                    store(origins, at, origin * splat(channels))


@kernel
def _backwards(
    of_images: np.ndarray,
    of_filters: np.ndarray,
    of_bias: np.ndarray,
    of_pooled: np.ndarray,
    images: np.ndarray,
    filters: np.ndarray,
    origins: np.ndarray,
    padded: np.ndarray,
    of_padded: np.ndarray,
) -> None:
    """`filters` is here [channels out, size, padded size * channels]."""
    (count, side, _, channels), (outputs, size, run) = images.shape, filters.shape
    stride, pooled_side = (side + 2 * (size - 1)) * channels, of_pooled.shape[1]
    for image in range(count):
        _pad(padded, images[image], size - 1)
        fill(of_padded, 0, 0.0, len(of_padded))
        for output in range(outputs):
            summed = np.float32(0)
            for row in range(pooled_side):
                for column in range(pooled_side):
                    summed += of_pooled[image, row, column, output]
            of_bias[output] += summed
            # Down the columns: along a row, each write would have to wait for the overlapping one before it.
            for tap in range(size):
                for lane in range(0, run, SIMD_WIDTH):
                    place = (output * size + tap) * run + lane
                    weights, total = load(filters, place), load(of_filters, place)
                    for column in range(pooled_side):
                        for row in range(pooled_side):
                            at = np.int64(origins[image, row, column, output]) + tap * stride + lane
                            weight = splat(of_pooled[image, row, column, output])
                            total = multiply_add(weight, load(padded, at), total)
                            store(of_padded, at, multiply_add(weight, weights, load(of_padded, at)))
                    store(of_filters, place, total)
        for row in range(side):
            at = (row + size - 1) * stride + (size - 1) * channels
            copy_scaled(
                of_images, (image * side + row) * side * channels, 1.0, of_padded, at, side * channels
            )
