"""`AlignmentPooling` of the `Cosine` of `PhraseSums`, with its gradient.

The backward pass runs each pair forwards again, which is cheap, and so the forward pass stores nothing.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mgcnn.kernels import native
from mgcnn.kernels.arrays import empty, pad_to_vectors
from mgcnn.kernels.constants import OVERLAP_FEATURES
from mgcnn.kernels.forward.alignment import align, pool
from mgcnn.kernels.forward.words import text_ids
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import (
    IMPORTANCE,
    LEAST_WEIGHT,
    WEIGHT,
    AlignmentMemory,
    AlignmentWeights,
    PackedTexts,
    SideMemory,
    TokenVectors,
)
from mgcnn.kernels.rows import add, dot
from mgcnn.kernels.simd import SIMD_WIDTH, equal, greater, load, multiply_add, splat, spread, store
from mgcnn.kernels.training.cosines import cosines_backwards
from mgcnn.kernels.training.lazy_phrases import LazyPhrases
from mgcnn.kernels.training.tensors import as_array, pack_texts
from mgcnn.nn import AlignmentPooling


class _Gradients(NamedTuple):
    """Of the arrays in `AlignmentWeights`."""

    words: np.ndarray  # of the vectors times their weights
    importance: np.ndarray
    content: np.ndarray
    judge: np.ndarray
    judge_bias: np.ndarray


def pool_alignments(a: LazyPhrases, b: LazyPhrases, pooling: AlignmentPooling) -> tuple[Tensor, Tensor]:
    """The pooling's features, and those of `ExactMatch`, which need the same shared runs."""
    _, vectors, kinds, weights = a.table
    described = pooling.describe(pooling.meanings(vectors), kinds)
    settings = pack_texts(a, b, (a.rows, b.rows)), a.table, a.encoder.longest, pooling
    features = _Align.apply(settings, vectors, weights, described, pooling.judge.weight, pooling.judge.bias)
    pooled, overlaps = features.tensor_split([-OVERLAP_FEATURES], dim=2)
    return pooled.contiguous(), overlaps.detach().contiguous()


class _Align(torch.autograd.Function):
    """`vectors`, `weights` and `described` have a row for each distinct token."""

    @staticmethod
    def forward(
        context: Any, settings: tuple, vectors: Tensor, weights: Tensor, described: Tensor, *judge: Tensor
    ) -> Tensor:
        texts, tokens, levels, pooling = settings
        table, hidden = pad_to_vectors(as_array(vectors)), pooling.hidden
        gates = as_array(weights).clip(LEAST_WEIGHT), as_array(described[:, 0].float().sigmoid())
        content = as_array(described)[:, 1:].reshape(-1, 2, hidden) * np.float32(pooling.content)
        model = AlignmentWeights(
            vectors=TokenVectors(table, table[:0]),
            traits=np.column_stack([as_array(tokens.kinds), *gates, as_array(tokens.ids.float())]),
            content=pad_to_vectors(content).reshape(len(table), -1),
            judge=pad_to_vectors(as_array(judge[0]).T[None]),
            judge_bias=pad_to_vectors(as_array(judge[1])),
            levels=levels,
            hidden=hidden,
            exact=bool(pooling.exact),
        )
        pairs = np.arange(len(texts.spans)).reshape(2, -1).T.copy()
        out = empty(len(pairs), 2, 2 * (hidden + levels) + 1 + OVERLAP_FEATURES)
        memory = AlignmentMemory.allocate(model, texts.longest())
        native.call("forward.alignment.compare", out, empty(len(pairs), 2), model, texts, pairs, memory)
        context.saved = model, texts, vectors.shape[1], pooling.content
        return torch.from_numpy(out)

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        model, texts, dim, uses_content = context.saved
        table, hidden, importance = model.vectors.start, model.hidden, model.traits[:, IMPORTANCE]
        of = _Gradients(
            *map(np.zeros_like, (table, importance, model.content, model.judge, model.judge_bias))
        )
        of_out = as_array(gradient)
        of_judgements = pad_to_vectors(of_out[..., : 2 * hidden].reshape(-1, 2, 2, hidden))
        memory = AlignmentMemory.allocate(model, texts.longest(), keep_cosines=True)
        phrases, features = len(memory.a.best), empty(of_out.shape[2])
        scratch = memory, features, empty(2, phrases), empty(2, 2, phrases * table.shape[1])
        of_means = 4 * of_out[..., 2 * hidden :]
        native.call("training.alignment._backwards", of, of_judgements, of_means, model, texts, *scratch)

        of_weights = np.einsum("ij,ij->i", of.words, table)
        of_vectors = np.multiply(of.words, model.traits[:, WEIGHT, None], out=of.words)[:, :dim]
        of_content = of.content.reshape(len(table), 2, -1)[..., :hidden].reshape(len(table), -1)
        of_described = np.column_stack(
            [of.importance * importance * (1 - importance), of_content * uses_content]
        )
        gradients = (
            of_vectors,
            of_weights,
            of_described,
            of.judge[0].T[:hidden].copy(),
            of.judge_bias[:hidden],
        )
        return None, *map(torch.from_numpy, gradients)


@routine
def _backwards(
    of: _Gradients,
    of_judgements: np.ndarray,
    of_means: np.ndarray,
    model: AlignmentWeights,
    texts: PackedTexts,
    memory: AlignmentMemory,
    features: np.ndarray,
    of_best: np.ndarray,
    phrases: np.ndarray,
) -> None:
    for pair in range(len(of_means)):
        both = text_ids(texts, pair), text_ids(texts, len(of_means) + pair)
        align(memory, model, both[0], both[1], True, True)
        for side, own in enumerate((memory.a, memory.b)):
            pool(features, model, both[side], own, memory)
            _means_backwards(of, of_best[side], of_means[pair, side], features, model, both[side], own)
            _judge_backwards(of, of_best[side], of_judgements[pair, side], model, both[side], own, memory)
        cosines_backwards(of.words, of_best, both, model.levels, memory, phrases[0], phrases[1])


@routine
def _means_backwards(
    of: _Gradients,
    of_best: np.ndarray,
    of_means: np.ndarray,
    features: np.ndarray,
    model: AlignmentWeights,
    ids: np.ndarray,
    side: SideMemory,
) -> None:
    """Through the weighted means of the best cosines and of their squares. It fills `of_best`."""
    length, levels, means, mass = len(ids), model.levels, features[2 * model.hidden :], 1e-6
    for token in ids:
        mass += model.traits[token, IMPORTANCE]
    for level in range(levels):
        of_mean, of_square = of_means[level] / mass, of_means[levels + level] / mass
        centre = (of_mean * (means[level] + 2) + of_square * (means[levels + level] + 2)) / 4
        for i in range(length):
            match = side.best[level * length + i]
            of.importance[ids[i]] += (of_mean + of_square * match) * match - centre
            of_best[level * length + i] = model.traits[ids[i], IMPORTANCE] * (of_mean + 2 * of_square * match)
    of_best[levels * length] = of_means[2 * levels]


@routine
def _judge_backwards(
    of: _Gradients,
    of_best: np.ndarray,
    of_judgements: np.ndarray,
    model: AlignmentWeights,
    ids: np.ndarray,
    side: SideMemory,
    memory: AlignmentMemory,
) -> None:
    """Through the weighted sum and the maximum of the judgements, whose gradients are the two rows given."""
    length, (_, window, padded), judged = len(ids), model.judge.shape, memory.judged
    largest, of_largest = memory.lines[padded:], memory.lines[2 * padded :]
    of_token = memory.lines[3 * padded :]
    width, scale = window // 3, np.float32(1 / math.sqrt(length))
    for lane in range(0, padded, SIMD_WIDTH):
        ties = splat(0.0)  # equal maxima share the gradient
        for i in range(length):
            ties = ties + equal(load(judged, i * padded + lane), load(largest, lane))
        store(of_largest, lane, load(of_judgements, padded + lane) / ties)
    for i in range(length):
        share, at = splat(scale * model.traits[ids[i], IMPORTANCE]), 2 * ids[i] * padded
        unmatched, after_break = splat(1 - side.best[i]), splat(not (model.exact and side.runs[i] > 1))
        for lane in range(0, padded, SIMD_WIDTH):
            value = load(judged, i * padded + lane)
            of_value = load(of_largest, lane) * equal(value, load(largest, lane))
            of_value = multiply_add(load(of_judgements, lane), share, of_value) * greater(value, splat(0.0))
            store(of_token, lane, of_value)
            for place, factor in ((at + lane, unmatched), (at + padded + lane, after_break)):
                store(of.content, place, multiply_add(of_value, factor, load(of.content, place)))
            for k in range(window):
                place, factor = k * padded + lane, spread(memory.evidence, i * width + k)
                store(of.judge, place, multiply_add(of_value, factor, load(of.judge, place)))
        add(of.judge_bias, 0, of_token, 0, padded)
        of.importance[ids[i]] += scale * dot(of_judgements, 0, judged, i * padded, padded)
        of_best[i] -= dot(of_token, 0, model.content, at, padded)
        # A token's evidence holds its neighbours' best cosines too.
        for near in range(max(0, i - 1), min(length, i + 2)):
            for level in range(model.levels):
                row = (near - i + 1) * width + level
                of_best[level * length + near] += 2 * dot(of_token, 0, model.judge, row * padded, padded)
