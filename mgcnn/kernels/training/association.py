"""`Association`'s pools over a text, forwards and backwards."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mgcnn.kernels.arrays import pad_to_vectors
from mgcnn.kernels.constants import FADING, POOLS
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.simd import SIMD_WIDTH, equal, if_greater, load, maximum, multiply_add, splat, store
from mgcnn.kernels.training.buffers import empty, plain, zeros


class PoolFeatures(torch.autograd.Function):
    """[distinct tokens, features], with the `rows` and `starts` of `ragged` -> [texts, POOLS * features]"""

    @staticmethod
    def forward(context: Any, detected: Tensor, rows: np.ndarray, starts: np.ndarray) -> Tensor:
        table, texts = pad_to_vectors(plain(detected)), len(starts) - 1
        pooled, winners = empty(texts, POOLS, table.shape[1]), empty(texts, table.shape[1])
        _forwards(pooled, winners, table, rows, starts)
        context.saved, context.shape = (winners, rows, starts), detected.shape
        return torch.from_numpy(pooled[..., : detected.shape[1]].reshape(texts, POOLS * detected.shape[1]))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        tokens, features = context.shape
        by_pool = pad_to_vectors(plain(gradient).reshape(-1, POOLS, features))
        of_table = zeros(tokens, by_pool.shape[2])
        _backwards(of_table, by_pool, *context.saved)
        return torch.from_numpy(of_table[:, :features]), None, None


# Past this many steps from an end, a word's faded weight is below fp32's precision, and soon a slow denormal.
_REACH = 64
_FADED = ((1 - FADING) * FADING ** np.arange(_REACH + 1) * (np.arange(_REACH + 1) < _REACH)).astype(
    np.float32
)


@kernel
def _forwards(
    pooled: np.ndarray, winners: np.ndarray, table: np.ndarray, rows: np.ndarray, starts: np.ndarray
) -> None:
    features = table.shape[1]
    for text in range(len(pooled)):
        own = rows[starts[text] : starts[text + 1]]
        last = len(own) - 1
        for lane in range(0, features, SIMD_WIDTH):
            largest = winner = summed = from_start = from_end = splat(0.0)
            for i in range(len(own)):
                value = load(table, own[i] * features + lane)
                winner, largest = if_greater(value, largest, splat(i), winner), maximum(largest, value)
                summed = summed + value
                from_start = multiply_add(splat(_FADED[min(i, _REACH)]), value, from_start)
                from_end = multiply_add(splat(_FADED[min(last - i, _REACH)]), value, from_end)
            ends = load(table, own[0] * features + lane), load(table, own[last] * features + lane)
            for pool, value in enumerate((largest, summed / splat(len(own)), *ends, from_start, from_end)):
                store(pooled, (text * POOLS + pool) * features + lane, value)
            store(winners, text * features + lane, winner)


@kernel
def _backwards(
    out: np.ndarray, gradient: np.ndarray, winners: np.ndarray, rows: np.ndarray, starts: np.ndarray
) -> None:
    features = out.shape[1]
    for text in range(len(gradient)):
        own = rows[starts[text] : starts[text + 1]]
        last = len(own) - 1
        for i in range(len(own)):
            shares = 1 / len(own), 1.0 * (i == 0), 1.0 * (i == last)
            faded = 1.0 * _FADED[min(i, _REACH)], 1.0 * _FADED[min(last - i, _REACH)]
            for lane in range(0, features, SIMD_WIDTH):
                at, place = text * POOLS * features + lane, own[i] * features + lane
                won = equal(load(winners, text * features + lane), splat(i))
                value = multiply_add(won, load(gradient, at), load(out, place))
                for pool, share in enumerate((*shares, *faded), 1):
                    value = multiply_add(splat(share), load(gradient, at + pool * features), value)
                store(out, place, value)
