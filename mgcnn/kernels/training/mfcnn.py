"""An mfCNN block, with its gradient: wide 2D convolution and max pooling, with channels last."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mgcnn.kernels.arrays import pad_to_vectors, zeros
from mgcnn.kernels.forward.mfcnn import convolve_and_pool, pad
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.layouts import MfcnnBlock
from mgcnn.kernels.rows import clear, copy
from mgcnn.kernels.simd import SIMD_WIDTH, load, multiply_add, splat, store
from mgcnn.kernels.training.tensors import as_array

_convolve_and_pool = kernel(convolve_and_pool)


class ConvolveAndPool(torch.autograd.Function):
    """`max_pool2d` of a wide `conv2d`, for square maps. The result's channels are last in memory."""

    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, bias: Tensor, pool: int) -> Tensor:
        images, filters = as_array(maps.permute(0, 2, 3, 1)), as_array(weight)
        block = MfcnnBlock.pack(filters, as_array(bias), pool)
        pooled, origins, padded, convolved = block.allocate(images)
        _convolve_and_pool(block, images, False, pooled, origins, padded, convolved)
        context.saved = images, filters, origins, padded
        return torch.from_numpy(np.ascontiguousarray(pooled[..., : len(filters)]).transpose(0, 3, 1, 2))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        images, filters, origins, padded = context.saved
        outputs, channels, size, _ = filters.shape
        by_output = pad_to_vectors(filters.transpose(0, 2, 3, 1).reshape(outputs, size, -1))
        of_images, of_filters, of_bias = np.empty_like(images), np.zeros_like(by_output), zeros(outputs)
        of_pooled, scratch = as_array(gradient.permute(0, 2, 3, 1)), np.empty_like(padded)
        _backwards(of_images, of_filters, of_bias, of_pooled, images, by_output, origins, padded, scratch)
        of_filters = of_filters[..., : size * channels].reshape(outputs, size, size, channels)
        of_maps, of_weight = (part.transpose(0, 3, 1, 2) for part in (of_images, of_filters))
        return torch.from_numpy(of_maps), torch.from_numpy(of_weight.copy()), torch.from_numpy(of_bias), None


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
        pad(padded, images[image], size - 1)
        clear(of_padded, 0, len(of_padded) - SIMD_WIDTH)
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
                            at = (
                                np.int64(origins[image, row, column, output]) * channels + tap * stride + lane
                            )
                            weight = splat(of_pooled[image, row, column, output])
                            total = multiply_add(weight, load(padded, at), total)
                            store(of_padded, at, multiply_add(weight, weights, load(of_padded, at)))
                    store(of_filters, place, total)
        for row in range(side):
            at = (row + size - 1) * stride + (size - 1) * channels
            copy(of_images[image], row * side * channels, of_padded, at, side * channels)
