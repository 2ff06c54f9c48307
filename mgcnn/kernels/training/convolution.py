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
        biases, context.repeats = pad_to_vectors(bias), _repeats(padded.numpy())
        out = np.empty((rows + TILE, len(biases)), np.float32)
        if context.repeats is None:
            filters = pad_to_vectors(weight.T[None])
            product(out.reshape(-1), padded.numpy().reshape(-1), rows, dim, filters, biases, 0)
        else:
            distinct, places = context.repeats
            filters = pad_to_vectors(weight.view(dim, width, dim).permute(2, 1, 0)).reshape(1, dim, -1)
            by_tap = np.empty((len(distinct), width, len(biases)), np.float32)
            zeros = np.zeros(filters.shape[2], np.float32)
            product(by_tap.reshape(-1), distinct.reshape(-1), len(distinct) - TILE, dim, filters, zeros, 0)
            _sum_taps(out[:rows], by_tap, places, biases)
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
        if context.repeats is None:
            of_filters = window_gradients(context.padded.reshape(-1), dim, width * dim, raw[:rows])
        else:
            distinct, places = context.repeats
            by_tap = _spread_taps(raw[:rows], places, len(distinct) - TILE, width)
            of_filters = window_gradients(distinct.reshape(-1), dim, dim, by_tap)
            of_filters = of_filters.reshape(dim, width, -1).transpose(1, 0, 2).reshape(width * dim, -1)
        of_weight = torch.from_numpy(of_filters)
        of_sequence = None
        if context.needs_input_grad[0]:
            backwards = pad_to_vectors(weight.view(dim, width, dim).flip(1).transpose(0, 1).detach())
            out, zeros = np.empty((rows + TILE, padded_dim), np.float32), np.zeros(padded_dim, np.float32)
            product(out.reshape(-1), raw.reshape(-1), rows, padded_dim, backwards, zeros, padded_dim)
            of_sequence = torch.from_numpy(out)[:rows].view(texts, count, -1)[:, : count - width + 1, :dim]
        return of_sequence, of_weight[:, :dim].T, torch.from_numpy(raw).sum(dim=0)[:dim]


def _repeats(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray] | None:
    """The distinct rows, then a tile of zeros, and each row's place among them. None if few rows repeat.

    Most of a batch's words repeat, so their products with each tap of the filter are made once.
    """
    firsts, places = _distinct_rows(vectors.view(np.uint32))
    return None if 2 * len(firsts) > len(vectors) else (np.pad(vectors[firsts], ((0, TILE), (0, 0))), places)


@kernel
def _distinct_rows(bits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By a hash table that keeps one row a slot. A collision only costs a repeated product."""
    rows, dim = bits.shape
    slots, firsts = np.full(1 << 14, -1, np.int32), np.empty(rows, np.int64)
    places, count = np.empty(rows, np.int64), 0
    for row in range(rows):
        slot = ((np.int64(bits[row, 0]) * 31 + np.int64(bits[row, dim // 2])) * 40503 >> 12) & (
            len(slots) - 1
        )
        known, differences = slots[slot], np.uint32(0)
        for d in range(dim if known >= 0 else 0):
            differences |= bits[firsts[known], d] ^ bits[row, d]
        if known < 0 or differences:
            slots[slot], firsts[count], count = count, row, count + 1
        places[row] = slots[slot]
    return firsts[:count], places


@kernel
def _sum_taps(out: np.ndarray, by_tap: np.ndarray, places: np.ndarray, bias: np.ndarray) -> None:
    _, width, padded_dim = by_tap.shape
    for row in range(len(out)):
        for lane in range(0, padded_dim, SIMD_WIDTH):
            value = load(bias, lane)
            for tap in range(width):
                value = value + load(by_tap, (places[np.uint64(row + tap)] * width + tap) * padded_dim + lane)
            store(out, row * padded_dim + lane, value)


@kernel
def _spread_taps(gradient: np.ndarray, places: np.ndarray, distinct: int, width: int) -> np.ndarray:
    """`_sum_taps` backwards, as [distinct rows, width * padded dim]."""
    rows, padded_dim = gradient.shape
    by_tap = np.zeros((distinct, width * padded_dim), np.float32)
    for row in range(rows):
        for tap in range(width):
            at = (places[row + tap] * width + tap) * padded_dim
            for lane in range(0, padded_dim, SIMD_WIDTH):
                store(by_tap, at + lane, load(by_tap, at + lane) + load(gradient, row * padded_dim + lane))
    return by_tap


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
