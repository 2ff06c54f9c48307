"""`AlignmentPooling` on one side of a batch, from its best matches on, forwards and backwards."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import TILE, pad_to_vectors, product
from mgcnn.kernels.simd import SIMD_WIDTH, at_least, greater, load, maximum, multiply_add, splat, store, total
from mgcnn.kernels.training.convolution import window_gradients
from mgcnn.nn.embedding import KINDS
from mgcnn.nn.exact import LONGEST_RUN


class Side(NamedTuple):
    best: np.ndarray  # [pairs, levels * tokens + 1]
    importance: np.ndarray  # [distinct tokens]
    meanings: np.ndarray  # [distinct tokens, 2, padded hidden]: when unmatched, and after a break
    judge: np.ndarray  # [1, 3 * evidence, padded hidden]
    judge_bias: np.ndarray
    rows: np.ndarray  # [pairs, tokens], of the distinct tokens
    lengths: np.ndarray
    runs: np.ndarray  # [pairs, tokens]: the longest shared run that ends at a token
    kinds: np.ndarray  # [pairs, tokens, KINDS]


class JudgeTokens(torch.autograd.Function):
    """Takes the fields of a `Side` as tensors, the judge's weights as its layer holds them."""

    @staticmethod
    def forward(
        context: Any, best: Tensor, importance: Tensor, meanings: Tensor, judge: Tensor, *rest: Tensor
    ) -> Tensor:
        bias, *tokens = rest
        padded = (pad_to_vectors(tensor.detach().float()) for tensor in (meanings, judge.T[None], bias))
        plain = [tensor.detach().contiguous().numpy() for tensor in (best, importance, *tokens)]
        context.side, context.hidden = Side(*plain[:2], *padded, *plain[2:]), len(bias)
        context.saved = _forwards(context.side)
        pooled, means = map(torch.from_numpy, context.saved[2:])
        return torch.cat([pooled[..., : len(bias)].flatten(1), 4 * means - 2], dim=1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        side, hidden, gradient = context.side, context.hidden, gradient.float()
        of_pooled = pad_to_vectors(gradient[:, : 2 * hidden].unflatten(1, (2, hidden)))
        of_means = (4 * gradient[:, 2 * hidden :]).contiguous().numpy()
        evidence, judgements, pooled, means = context.saved
        *of_inputs, of_judged = _backwards(side, judgements, pooled, means, of_pooled, of_means)
        of_judge = window_gradients(evidence.reshape(-1), evidence.shape[1], side.judge.shape[1], of_judged)
        best, importance, meanings, judge, judged = map(torch.from_numpy, (*of_inputs, of_judge, of_judged))
        weights = meanings[..., :hidden], judge[:, :hidden].T, judged.sum(dim=0)[:hidden]
        return best, importance, *weights, None, None, None, None


@kernel
def _evidence(side: Side) -> np.ndarray:
    """A row of zeros before each text, then one for each token. Token i's window starts at row i."""
    pairs, tokens = side.rows.shape
    levels = (side.best.shape[1] - 1) // tokens
    evidence = np.zeros((pairs * (tokens + 1) + 2 * TILE, levels + LONGEST_RUN + KINDS), np.float32)
    for pair in range(pairs):
        for i in range(side.lengths[pair]):
            row = pair * (tokens + 1) + i + 1
            for level in range(levels):
                evidence[row, level] = 2 * side.best[pair, level * tokens + i] - 1
            for run in range(LONGEST_RUN):
                evidence[row, levels + run] = side.runs[pair, i] > run
            for kind in range(KINDS):
                evidence[row, levels + LONGEST_RUN + kind] = side.kinds[pair, i, kind]
    return evidence


@kernel
def _forwards(side: Side) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The evidence, each token's judgement, their sum and maximum, and the means of the best matches."""
    (pairs, tokens), hidden, evidence = side.rows.shape, len(side.judge_bias), _evidence(side)
    width, rows = evidence.shape[1], pairs * (tokens + 1)
    levels = width - LONGEST_RUN - KINDS
    judged = np.empty((rows + TILE, hidden), np.float32)
    product(judged.reshape(-1), evidence.reshape(-1), rows, width, side.judge, side.judge_bias, 0)
    pooled, means = np.zeros((pairs, 2, hidden), np.float32), np.zeros((pairs, 2 * levels + 1), np.float32)
    for pair in range(pairs):
        length, mass, at = side.lengths[pair], 1e-6, 2 * pair * hidden
        for i in range(length):
            token, row = side.rows[pair, i], (pair * (tokens + 1) + i) * hidden
            weight, own = side.importance[token], 2 * token * hidden
            unmatched, after_break = splat(1 - side.best[pair, i]), splat(side.runs[pair, i] < 2)
            for lane in range(0, hidden, SIMD_WIDTH):
                value = multiply_add(load(side.meanings, own + lane), unmatched, load(judged, row + lane))
                value = multiply_add(load(side.meanings, own + hidden + lane), after_break, value)
                value = maximum(splat(0.0), value)
                store(judged, row + lane, value)
                share = splat(weight / math.sqrt(length))
                store(pooled, at + lane, multiply_add(share, value, load(pooled, at + lane)))
                store(pooled, at + hidden + lane, maximum(value, load(pooled, at + hidden + lane)))
            mass += weight
            for level in range(levels):
                match = side.best[pair, level * tokens + i]
                means[pair, level] += weight * match
                means[pair, levels + level] += weight * match * match
        for k in range(2 * levels):
            means[pair, k] /= mass
        means[pair, 2 * levels] = side.best[pair, levels * tokens]
    return evidence, judged, pooled, means


@kernel
def _backwards(
    side: Side,
    judged: np.ndarray,
    pooled: np.ndarray,
    means: np.ndarray,
    of_pooled: np.ndarray,
    of_means: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """The gradients of `best`, `importance` and `meanings`, and of the judgements before their ReLU."""
    (pairs, tokens), hidden, levels = side.rows.shape, len(side.judge_bias), means.shape[1] // 2
    of_best, of_importance = np.zeros_like(side.best), np.zeros_like(side.importance)
    of_meanings, of_judged = (
        np.zeros_like(side.meanings),
        np.zeros((pairs * (tokens + 1), hidden), np.float32),
    )
    for pair in range(pairs):
        length, first, at = side.lengths[pair], pair * (tokens + 1), 2 * pair * hidden
        scale = 1 / math.sqrt(length)
        for lane in range(0, hidden, SIMD_WIDTH):
            largest, ties = load(pooled, at + hidden + lane), splat(0.0)
            for i in range(length):
                ties = ties + at_least(load(judged, (first + i) * hidden + lane), largest)
            of_sum, of_largest = load(of_pooled, at + lane), load(of_pooled, at + hidden + lane) / ties
            for i in range(length):
                token, row = side.rows[pair, i], (first + i) * hidden + lane
                value, own = load(judged, row), 2 * token * hidden + lane
                of_value = of_sum * splat(scale * side.importance[token]) + of_largest * at_least(
                    value, largest
                )
                of_value = of_value * greater(value, splat(0.0))
                store(of_judged, row, of_value)
                of_importance[token] += scale * total(of_sum * value)
                of_best[pair, i] -= total(of_value * load(side.meanings, own))
                unmatched, after_break = splat(1 - side.best[pair, i]), splat(side.runs[pair, i] < 2)
                store(of_meanings, own, multiply_add(of_value, unmatched, load(of_meanings, own)))
                own += hidden
                store(of_meanings, own, multiply_add(of_value, after_break, load(of_meanings, own)))
        mass = 1e-6
        for i in range(length):
            mass += side.importance[side.rows[pair, i]]
        for i in range(length):
            token = side.rows[pair, i]
            for level in range(levels):
                match, square = side.best[pair, level * tokens + i], levels + level
                of_mean, of_square = of_means[pair, level] / mass, of_means[pair, square] / mass
                of_importance[token] += of_mean * (match - means[pair, level])
                of_importance[token] += of_square * (match * match - means[pair, square])
                through_judge = _through_judge(side.judge, of_judged, first, i, length, level)
                of_best[pair, level * tokens + i] += (
                    side.importance[token] * (of_mean + 2 * of_square * match) + 2 * through_judge
                )
        of_best[pair, levels * tokens] = of_means[pair, 2 * levels]
    return of_best, of_importance, of_meanings, of_judged


@kernel
def _through_judge(
    judge: np.ndarray, of_judged: np.ndarray, first: int, i: int, length: int, k: int
) -> float:
    """The gradient of token i's evidence k, from the three judgements that see it."""
    width, hidden, summed = judge.shape[1] // 3, judge.shape[2], splat(0.0)
    for judged in range(max(0, i - 1), min(length, i + 2)):
        row, weights = (first + judged) * hidden, ((i + 1 - judged) * width + k) * hidden
        for lane in range(0, hidden, SIMD_WIDTH):
            summed = multiply_add(load(of_judged, row + lane), load(judge, weights + lane), summed)
    return total(summed)
