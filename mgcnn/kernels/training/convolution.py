"""A block of gpCNN, forwards and backwards. Its windows overlap in one flat buffer, and are never copied."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import TILE, pad_to_vectors, product, round_up, tanh
from mgcnn.kernels.simd import SIMD_WIDTH, load, multiply_add, splat, spread, store

_ROWS_IN_CACHE = 64


class WideConvolutionTanh(torch.autograd.Function):
    """[texts, positions, dim], with the weights of a wide `Convolution` -> [texts, more positions, dim]"""

    @staticmethod
    def forward(context: Any, sequence: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
        texts, positions, dim = sequence.shape
        width = weight.shape[1] // dim
        rows = texts * (positions + width - 1)
        # The zeros before a text are also those after the one before it.
        padded = sequence.new_zeros(rows + width + 2 * TILE, dim)
        padded[:rows].view(texts, -1, dim)[:, width - 1 :] = sequence
        filters, biases = pad_to_vectors(weight.detach().T[None]), pad_to_vectors(bias.detach())
        out = np.empty((rows + TILE, len(biases)), np.float32)
        product(out.reshape(-1), padded.numpy().reshape(-1), rows, dim, filters, biases, 0)
        tanh(out.reshape(-1), rows * len(biases))
        context.save_for_backward(weight)
        context.padded, context.out = padded.numpy(), out[:rows]
        return torch.from_numpy(out)[:rows].view(texts, -1, len(biases))[..., :dim]

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, Tensor, Tensor]:
        (weight,), (rows, padded_dim), (texts, count, dim) = (
            context.saved_tensors,
            context.out.shape,
            gradient.shape,
        )
        width = weight.shape[1] // dim
        raw = np.zeros((rows + width + TILE, padded_dim), np.float32)
        torch.from_numpy(raw)[:rows].view(texts, count, -1)[..., :dim] = gradient
        _through_tanh(raw, context.out)
        of_weight = torch.from_numpy(
            window_gradients(context.padded.reshape(-1), dim, width * dim, raw[:rows])
        )
        of_sequence = None
        if context.needs_input_grad[0]:
            backwards = pad_to_vectors(weight.view(dim, width, dim).flip(1).transpose(0, 1).detach())
            out, zeros = np.empty((rows + TILE, padded_dim), np.float32), np.zeros(padded_dim, np.float32)
            product(out.reshape(-1), raw.reshape(-1), rows, padded_dim, backwards, zeros, padded_dim)
            of_sequence = torch.from_numpy(out)[:rows].view(texts, count, -1)[:, : count - width + 1, :dim]
        return of_sequence, of_weight[:, :dim].T, torch.from_numpy(raw).sum(dim=0)[:dim]


@kernel
def _through_tanh(gradient: np.ndarray, out: np.ndarray) -> None:
    for at in range(0, out.size, SIMD_WIDTH):
        value = load(out, at)
        store(gradient, at, load(gradient, at) * (splat(1.0) - value * value))


@kernel
def window_gradients(inputs: np.ndarray, stride: int, window: int, gradient: np.ndarray) -> np.ndarray:
    """[window, columns]: of the weights that map each `inputs[row * stride :][:window]` to a row of outputs.

    `inputs` must have room for a whole tile after its last window.
    """
    rows, columns = gradient.shape
    out = np.zeros((round_up(window), columns), np.float32)
    for first in range(0, rows, _ROWS_IN_CACHE):
        for i in range(0, window, TILE):
            for column in range(0, columns, SIMD_WIDTH):
                s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = splat(0.0)
                for row in range(first, min(rows, first + _ROWS_IN_CACHE)):
                    at, value = row * stride + i, load(gradient, row * columns + column)
                    s0 = multiply_add(spread(inputs, at), value, s0)
                    s1 = multiply_add(spread(inputs, at + 1), value, s1)
                    s2 = multiply_add(spread(inputs, at + 2), value, s2)
                    s3 = multiply_add(spread(inputs, at + 3), value, s3)
                    s4 = multiply_add(spread(inputs, at + 4), value, s4)
                    s5 = multiply_add(spread(inputs, at + 5), value, s5)
                    s6 = multiply_add(spread(inputs, at + 6), value, s6)
                    s7 = multiply_add(spread(inputs, at + 7), value, s7)
                for line, summed in enumerate((s0, s1, s2, s3, s4, s5, s6, s7)):
                    at = (i + line) * columns + column
                    store(out, at, load(out, at) + summed)
    return out[:window]
