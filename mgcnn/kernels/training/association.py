"""`Association`'s pools over a text, forwards and backwards."""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.jit import kernel
from mgcnn.nn.association import FADING, POOLS


class PoolFeatures(torch.autograd.Function):
    """[texts, tokens, features], [texts] -> [texts, POOLS * features]"""

    @staticmethod
    def forward(context: Any, detected: Tensor, lengths: Tensor) -> Tensor:
        context.lengths, context.tokens = lengths.numpy(), detected.shape[1]
        pooled, context.winners = _forwards(detected.detach().float().contiguous().numpy(), context.lengths)
        return torch.from_numpy(pooled.reshape(len(pooled), -1))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        by_pool = gradient.float().contiguous().numpy().reshape(len(gradient), POOLS, -1)
        return torch.from_numpy(_backwards(by_pool, context.winners, context.lengths, context.tokens)), None


@kernel
def _weights(i: int, length: int) -> tuple[Any, ...]:
    """Token i's share in each pool but the maximum."""
    last, fading = length - 1 - i, 1 - FADING
    return (
        np.float32(1 / length),
        np.float32(i == 0),
        np.float32(last == 0),
        np.float32(fading * FADING**i),
        np.float32(fading * FADING**last),
    )


@kernel
def _forwards(detected: np.ndarray, lengths: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    texts, _, features = detected.shape
    pooled, winners = np.zeros((texts, POOLS, features), np.float32), np.zeros((texts, features), np.int32)
    for text in range(texts):
        for i in range(lengths[text]):
            for k in range(features):
                winners[text, k] = i if detected[text, i, k] > pooled[text, 0, k] else winners[text, k]
                pooled[text, 0, k] = max(pooled[text, 0, k], detected[text, i, k])
            for pool, weight in enumerate(_weights(i, lengths[text]), 1):
                for k in range(features if weight else 0):
                    pooled[text, pool, k] += weight * detected[text, i, k]
    return pooled, winners


@kernel
def _backwards(gradient: np.ndarray, winners: np.ndarray, lengths: np.ndarray, tokens: int) -> np.ndarray:
    texts, _, features = gradient.shape
    out = np.zeros((texts, tokens, features), np.float32)
    for text in range(texts):
        for k in range(features):
            out[text, winners[text, k], k] = gradient[text, 0, k]
        for i in range(lengths[text]):
            for pool, weight in enumerate(_weights(i, lengths[text]), 1):
                for k in range(features if weight else 0):
                    out[text, i, k] += weight * gradient[text, pool, k]
    return out
