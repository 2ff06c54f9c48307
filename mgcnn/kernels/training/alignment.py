"""`AlignmentPooling` of the `Cosine` of `PhraseSums`, forwards and backwards, for both sides at once."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mgcnn.kernels.arrays import pad_to_vectors
from mgcnn.kernels.constants import KINDS, LONGEST_RUN
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.simd import (
    SIMD_WIDTH,
    at_least,
    greater,
    load,
    maximum,
    multiply_add,
    splat,
    store,
    total,
)
from mgcnn.kernels.training.buffers import copy_scaled, empty, multiply, plain, zeros
from mgcnn.kernels.training.cosine_gradients import cosine_gradients
from mgcnn.kernels.training.cosines import COSINE, best_cosines


class Tokens(NamedTuple):
    """As `ragged` lists them."""

    rows: np.ndarray  # in the table
    starts: np.ndarray
    runs: np.ndarray  # the longest shared run that ends at a token
    kinds: np.ndarray  # [rows of the table, KINDS]
    levels: int


class Align(torch.autograd.Function):
    """`table`, `weights` and `described` have a row for each distinct token. -> [pairs, 2, features]"""

    @staticmethod
    def forward(
        context: Any,
        tokens: Tokens,
        content: bool,
        table: Tensor,
        weights: Tensor,
        described: Tensor,
        judge: Tensor,
        bias: Tensor,
    ) -> Tensor:
        hidden, texts = len(bias), len(tokens.starts) - 1
        words = plain(table), plain(weights), tokens.rows, tokens.starts, tokens.levels
        found = best_cosines(*words)
        importance = plain(described[:, 0].float().sigmoid())
        meanings = pad_to_vectors(plain(described)[:, 1:].reshape(-1, 2, hidden) * np.float32(content))
        layer, evidence = pad_to_vectors(plain(judge).T), zeros(len(tokens.rows), judge.shape[1])
        _fill_evidence(evidence, tokens, found[COSINE])
        judged = multiply(evidence, layer)
        pooled, means = zeros(texts, 2, layer.shape[1]), zeros(texts, 2 * tokens.levels + 1)
        state = judged, pooled, means, tokens, found[COSINE], importance, meanings
        _forwards(*state, pad_to_vectors(plain(bias)))
        context.saved = *words[:2], found, state, evidence, layer, hidden, content
        features = np.concatenate([pooled[..., :hidden].reshape(texts, 2 * hidden), 4 * means - 2], axis=1)
        return torch.from_numpy(features.reshape(2, texts // 2, features.shape[1]).transpose(1, 0, 2).copy())

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        table, weights, found, state, evidence, layer, hidden, content = context.saved
        judged, _, _, tokens, best, importance, meanings = state
        by_text = plain(gradient.transpose(0, 1)).reshape(-1, gradient.shape[2])
        of_pooled, of_means = (
            pad_to_vectors(by_text[:, : 2 * hidden].reshape(-1, 2, hidden)),
            4 * by_text[:, 2 * hidden :],
        )
        of_best, of_importance, of_meanings = map(np.zeros_like, (best, importance, meanings))
        of_judged, of_bias, scratch = np.empty_like(judged), zeros(layer.shape[1]), empty(layer.shape[1])
        _backwards(
            of_judged, of_bias, of_best, of_importance, of_meanings, of_pooled, of_means, scratch, *state
        )
        _add_evidence_gradient(of_best, tokens, multiply(of_judged, layer.T))
        of_described = empty(len(importance), 1 + 2 * hidden)
        of_described[:, 0] = of_importance * importance * (1 - importance)
        of_described[:, 1:] = of_meanings[..., :hidden].reshape(-1, 2 * hidden) if content else 0
        of_layer = multiply(of_judged.T, evidence)[:hidden], of_bias[:hidden]
        gradients = (
            *cosine_gradients(table, weights, tokens.rows, tokens.starts, tokens.levels, found, of_best),
            of_described,
            *of_layer,
        )
        return None, None, *map(torch.from_numpy, gradients)


@kernel
def _fill_evidence(out: np.ndarray, tokens: Tokens, best: np.ndarray) -> None:
    """For each token: that of the one before it, its own, and that of the one after it."""
    levels, width = tokens.levels, out.shape[1] // 3
    for text in range(len(tokens.starts) - 1):
        start, end = tokens.starts[text], tokens.starts[text + 1]
        for token in range(start, end):
            own, at = out[token][width:], start * levels + text + token - start
            for level in range(levels):
                own[level] = 2 * best[np.uint64(at + level * (end - start))] - 1
            for run in range(LONGEST_RUN):
                own[np.uint64(levels + run)] = tokens.runs[token] > run
            for kind in range(KINDS):
                own[np.uint64(levels + LONGEST_RUN + kind)] = tokens.kinds[tokens.rows[token], kind]
        for token in range(start, end - 1):
            copy_scaled(out, (3 * token + 2) * width, 1.0, out, (3 * token + 4) * width, width)
            copy_scaled(out, (3 * token + 3) * width, 1.0, out, (3 * token + 1) * width, width)


@kernel
def _add_evidence_gradient(of_best: np.ndarray, tokens: Tokens, of_evidence: np.ndarray) -> None:
    levels, width = tokens.levels, of_evidence.shape[1] // 3
    for text in range(len(tokens.starts) - 1):
        start, end = tokens.starts[text], tokens.starts[text + 1]
        for level in range(levels):
            for token in range(start, end):
                summed = of_evidence[token, width + level]
                summed += of_evidence[token - 1, 2 * width + level] if token > start else 0
                summed += of_evidence[token + 1, level] if token + 1 < end else 0
                of_best[start * levels + text + level * (end - start) + token - start] += 2 * summed


@kernel
def _forwards(
    judged: np.ndarray,
    pooled: np.ndarray,
    means: np.ndarray,
    tokens: Tokens,
    best: np.ndarray,
    importance: np.ndarray,
    meanings: np.ndarray,
    bias: np.ndarray,
) -> None:
    """Completes the tokens' judgements, and fills their sum and maximum, and the best matches' means."""
    levels, hidden = tokens.levels, len(bias)
    for text in range(len(pooled)):
        start, length = tokens.starts[text], tokens.starts[text + 1] - tokens.starts[text]
        rows, matches, at = (
            tokens.rows[start : start + length],
            best[start * levels + text :],
            2 * text * hidden,
        )
        scale = np.float32(1 / math.sqrt(length))
        for i in range(length):
            row, own, share = (start + i) * hidden, 2 * rows[i] * hidden, splat(scale * importance[rows[i]])
            unmatched, after_break = splat(1 - matches[i]), splat(tokens.runs[start + i] < 2)
            for lane in range(0, hidden, SIMD_WIDTH):
                value = load(judged, row + lane) + load(bias, lane)
                value = multiply_add(load(meanings, own + lane), unmatched, value)
                value = maximum(
                    splat(0.0), multiply_add(load(meanings, own + hidden + lane), after_break, value)
                )
                store(judged, row + lane, value)
                store(pooled, at + lane, multiply_add(share, value, load(pooled, at + lane)))
                store(pooled, at + hidden + lane, maximum(value, load(pooled, at + hidden + lane)))
        for level in range(levels):
            mass, first, second = 1e-6, 0.0, 0.0
            for i in range(length):
                weight, match = importance[rows[i]], matches[level * length + i]
                mass, first, second = mass + weight, first + weight * match, second + weight * match * match
            means[text, level], means[text, levels + level] = first / mass, second / mass
        means[text, 2 * levels] = matches[levels * length]


@kernel
def _backwards(
    of_judged: np.ndarray,
    of_bias: np.ndarray,
    of_best: np.ndarray,
    of_importance: np.ndarray,
    of_meanings: np.ndarray,
    of_pooled: np.ndarray,
    of_means: np.ndarray,
    of_largest: np.ndarray,
    judged: np.ndarray,
    pooled: np.ndarray,
    means: np.ndarray,
    tokens: Tokens,
    best: np.ndarray,
    importance: np.ndarray,
    meanings: np.ndarray,
) -> None:
    """`of_judged` is taken before the ReLU, and `of_best` lacks what comes through the evidence."""
    levels, hidden = tokens.levels, len(of_bias)
    for text in range(len(pooled)):
        start, length = tokens.starts[text], tokens.starts[text + 1] - tokens.starts[text]
        rows, first, at = tokens.rows[start : start + length], start * levels + text, 2 * text * hidden
        matches, of_matches, scale = best[first:], of_best[first:], np.float32(1 / math.sqrt(length))
        for lane in range(0, hidden, SIMD_WIDTH):
            largest, ties = load(pooled, at + hidden + lane), splat(0.0)
            for i in range(length):
                ties = ties + at_least(load(judged, (start + i) * hidden + lane), largest)
            store(of_largest, lane, load(of_pooled, at + hidden + lane) / ties)
        mass = 1e-6
        for i in range(length):
            row, own, share = (start + i) * hidden, 2 * rows[i] * hidden, splat(scale * importance[rows[i]])
            unmatched, after_break = splat(1 - matches[i]), splat(tokens.runs[start + i] < 2)
            of_share = of_unmatched = splat(0.0)
            for lane in range(0, hidden, SIMD_WIDTH):
                value, of_sum = load(judged, row + lane), load(of_pooled, at + lane)
                of_value = load(of_largest, lane) * at_least(value, load(pooled, at + hidden + lane))
                of_value = multiply_add(of_sum, share, of_value) * greater(value, splat(0.0))
                store(of_judged, row + lane, of_value)
                store(of_bias, lane, load(of_bias, lane) + of_value)
                of_share = multiply_add(of_sum, value, of_share)
                of_unmatched = multiply_add(of_value, load(meanings, own + lane), of_unmatched)
                for place, factor in ((own + lane, unmatched), (own + hidden + lane, after_break)):
                    store(of_meanings, place, multiply_add(of_value, factor, load(of_meanings, place)))
            of_importance[rows[i]] += scale * total(of_share)
            of_matches[i] -= total(of_unmatched)
            mass += importance[rows[i]]
        for level in range(levels):
            of_mean, of_square = of_means[text, level] / mass, of_means[text, levels + level] / mass
            centre = of_mean * means[text, level] + of_square * means[text, levels + level]
            for i in range(length):
                match = matches[level * length + i]
                of_importance[rows[i]] += (of_mean + of_square * match) * match - centre
                of_matches[level * length + i] += importance[rows[i]] * (of_mean + 2 * of_square * match)
        of_matches[levels * length] = of_means[text, 2 * levels]
