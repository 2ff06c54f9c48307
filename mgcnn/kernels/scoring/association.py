"""`Association` on one text."""

import math
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import affine, pad_to_vectors
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, multiply_add, splat, store
from mgcnn.nn import Association
from mgcnn.nn.association import FADING, FEATURE_SCALE, POOLS
from mgcnn.nn.match import TINY_SQUARE


class Summariser(NamedTuple):
    size: int  # 0 if the model has no such channel
    detected: np.ndarray  # [vocabulary, padded features]
    inner: np.ndarray  # [POOLS * padded features, padded hidden]
    inner_bias: np.ndarray
    outer: np.ndarray  # [hidden, padded 2 * size]
    outer_bias: np.ndarray


def pack_summariser(channel: Association | None, words: Tensor) -> Summariser:
    if channel is None:
        matrix, vector = np.empty((0, 0), np.float32), np.empty(0, np.float32)
        return Summariser(0, matrix, matrix, vector, matrix, vector)
    inner, outer = channel.inner, channel.outer
    by_pool = torch.from_numpy(pad_to_vectors(inner.weight.unflatten(1, (POOLS, -1))))
    tables = channel.detect(words).relu(), by_pool.flatten(1).T, inner.bias, outer.weight.T, outer.bias
    return Summariser(channel.size, *map(pad_to_vectors, tables))


@kernel
def summarise(summariser: Summariser, ids: np.ndarray) -> np.ndarray:
    """A text's cue, then its response, at any length."""
    summaries = np.empty_like(summariser.outer_bias)
    if summariser.size:
        hidden = np.empty_like(summariser.inner_bias)
        affine(hidden, _pool(summariser.detected, ids), summariser.inner, summariser.inner_bias)
        for k in range(len(hidden)):
            hidden[k] = max(hidden[k], 0)
        affine(summaries, hidden, summariser.outer, summariser.outer_bias)
    return summaries


@kernel
def associate(first: np.ndarray, second: np.ndarray, size: int) -> float:
    """The channel's feature, from the first text's cue and the second's response."""
    product = cue_square = response_square = 0.0
    for k in range(size):
        cue, response = first[k], second[size + k]
        product, cue_square = product + cue * response, cue_square + cue * cue
        response_square += response * response
    return FEATURE_SCALE * product / math.sqrt((cue_square + TINY_SQUARE) * (response_square + TINY_SQUARE))


@kernel
def _pool(detected: np.ndarray, ids: np.ndarray) -> np.ndarray:
    length, padded_dim = len(ids), detected.shape[1]
    pooled, fading, rest = np.empty(POOLS * padded_dim, np.float32), splat(FADING), splat(1 - FADING)
    for lane in range(0, padded_dim, SIMD_WIDTH):
        largest = total = from_start = from_end = splat(0.0)
        for i in range(length):
            value = load(detected, ids[i] * padded_dim + lane)
            largest, total = maximum(largest, value), total + value
            from_end = multiply_add(from_end, fading, value)
            from_start = multiply_add(
                from_start, fading, load(detected, ids[length - 1 - i] * padded_dim + lane)
            )
        first, last = (
            load(detected, ids[0] * padded_dim + lane),
            load(detected, ids[length - 1] * padded_dim + lane),
        )
        pools = largest, total / splat(length), first, last, rest * from_start, rest * from_end
        for pool, value in enumerate(pools):
            store(pooled, pool * padded_dim + lane, value)
    return pooled
