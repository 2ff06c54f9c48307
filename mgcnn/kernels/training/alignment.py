"""`AlignmentPooling` of the `Cosine` of `PhraseSums`, with its gradient."""

import math
from functools import partial
from itertools import starmap
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels import native
from mgcnn.kernels.arrays import WIDE, empty, pad_to_vectors, round_up, zeros
from mgcnn.kernels.constants import OVERLAP_FEATURES
from mgcnn.kernels.forward.alignment import compare, pool
from mgcnn.kernels.forward.words import text_ids
from mgcnn.kernels.jit import inlined, routine
from mgcnn.kernels.layouts import (
    IMPORTANCE,
    LEAST_WEIGHT,
    AlignmentMemory,
    AlignmentWeights,
    PackedTexts,
    SideMemory,
    TokenVectors,
)
from mgcnn.kernels.linear import product
from mgcnn.kernels.rows import add, dot
from mgcnn.kernels.simd import SIMD_WIDTH, equal, greater, load, multiply_add, splat, store
from mgcnn.kernels.training.cosines import Links, cosines_backwards, fill_partners
from mgcnn.kernels.training.lazy_phrases import LazyPhrases
from mgcnn.kernels.training.meanings import describe
from mgcnn.kernels.training.tensors import WithGradient, as_array, pack_texts
from mgcnn.nn import AlignmentPooling


class _Gradients(NamedTuple):
    """Of the arrays in `AlignmentWeights`."""

    vectors: np.ndarray  # empty if they are fixed
    weights: np.ndarray  # [tokens, WIDE], to be summed
    importance: np.ndarray
    content: np.ndarray
    judge_bias: np.ndarray
    judge: np.ndarray  # [padded inputs, padded hidden]


def pool_alignments(a: LazyPhrases, b: LazyPhrases, pooling: AlignmentPooling) -> tuple[Tensor, Tensor]:
    """The pooling's features, and those of `ExactMatch`, which need the same shared runs."""
    _, vectors, kinds, weights = a.table
    described = describe(vectors, kinds, pooling)
    inputs = vectors, weights, described, pooling.judge.weight, pooling.judge.bias
    pooled, overlaps = WithGradient.apply(partial(_align, a, b, pooling), *inputs)
    return pooled, overlaps.detach()


def _align(a: LazyPhrases, b: LazyPhrases, pooling: AlignmentPooling, *inputs: np.ndarray) -> tuple:
    vectors, weights, described, judge, judge_bias = inputs
    importance, content = as_array(torch.from_numpy(described[:, 0]).sigmoid()), described[:, 1:]
    hidden, levels, missing = pooling.hidden, a.encoder.longest, -vectors.shape[1] % WIDE
    table = np.pad(vectors, [(0, 0), (0, missing)]) if missing else vectors
    traits = as_array(a.table.kinds), weights.clip(LEAST_WEIGHT), importance, as_array(a.table.ids.float())
    model = AlignmentWeights(
        vectors=TokenVectors(table, table[:0]),
        traits=np.column_stack(traits),
        content=pad_to_vectors(content.reshape(-1, 2, hidden) * pooling.content).reshape(len(table), -1),
        judge=pad_to_vectors(judge.T[None]),
        judge_bias=pad_to_vectors(judge_bias),
        levels=levels,
        hidden=hidden,
        exact=bool(pooling.exact),
    )
    texts = pack_texts(a, b, (a.rows, b.rows))
    pairs = np.arange(len(texts.spans)).reshape(2, -1).T.copy()
    memory = AlignmentMemory.allocate(model, texts.longest(), keep_cosines=True)
    out = empty(len(pairs), 2, 2 * (hidden + levels) + 1 + OVERLAP_FEATURES)
    found = empty(len(pairs), 4, 2, phrases := len(memory.a.best))
    native.call("training.alignment._forwards", out, found, model, texts, pairs, memory, empty(1, 2))

    def backwards(of_out: np.ndarray, _: np.ndarray) -> tuple:
        learns = a.table.vectors.requires_grad
        shapes = [(len(table) * learns, table.shape[1]), (len(table), WIDE)]
        shapes += [array.shape for array in (importance, model.content, model.judge_bias)]
        of = _Gradients(*starmap(zeros, [*shapes, (round_up(judge.shape[1]), len(model.judge_bias))]))
        of_judgements = pad_to_vectors(of_out[..., : 2 * hidden].reshape(-1, 2, 2, hidden))
        scratch = memory, empty(out.shape[2]), empty(2, phrases), Links.allocate(2 * phrases)
        of_pooled = of_judgements, 4 * of_out[..., 2 * hidden :]
        native.call("training.alignment._backwards", of, of_pooled, found, model, texts, *scratch)

        of_vectors = of.vectors[:, : vectors.shape[1]] if learns else None
        of_content = of.content.reshape(len(table), 2, -1)[..., :hidden].reshape(content.shape)
        of_layer = of.judge[: judge.shape[1], :hidden].T.copy(), of.judge_bias[:hidden]
        of_described = of.importance * importance * (1 - importance), of_content * pooling.content
        return of_vectors, np.einsum("ij->i", of.weights), np.column_stack(of_described), *of_layer

    return out[..., :-OVERLAP_FEATURES].copy(), out[..., -OVERLAP_FEATURES:].copy(), backwards


@inlined
def _memory_with(found: np.ndarray, memory: AlignmentMemory) -> AlignmentMemory:
    """`found` [4, 2, phrases] keeps a pair's scales, best cosines, runs and partners for the gradient."""
    a = SideMemory(memory.a.words, memory.a.chunk, found[0, 0], found[1, 0], found[2, 0])
    b = SideMemory(memory.b.words, memory.b.chunk, found[0, 1], found[1, 1], found[2, 1])
    return AlignmentMemory(*((a, b) + memory[2:]))  # noqa: RUF005  # Numba can't unpack into a tuple


@routine
def _forwards(
    out: np.ndarray,
    found: np.ndarray,
    model: AlignmentWeights,
    texts: PackedTexts,
    pairs: np.ndarray,
    shared: AlignmentMemory,
    wholes: np.ndarray,
) -> None:
    for pair in range(len(pairs)):
        memory, levels = _memory_with(found[pair], shared), model.levels
        compare(out[pair:], wholes, model, texts, pairs[pair : pair + 1], memory)
        rows, columns = len(text_ids(texts, pairs[pair, 0])), len(text_ids(texts, pairs[pair, 1]))
        fill_partners(found[pair, 3], memory, levels * rows + 1, levels * columns + 1)


@routine
def _backwards(
    of: _Gradients,
    of_pooled: tuple,
    found: np.ndarray,
    model: AlignmentWeights,
    texts: PackedTexts,
    shared: AlignmentMemory,
    features: np.ndarray,
    of_best: np.ndarray,
    links: Links,
) -> None:
    of_judgements, of_means = of_pooled
    for pair in range(len(found)):
        both = text_ids(texts, pair), text_ids(texts, len(found) + pair)
        memory = _memory_with(found[pair], shared)
        for side, own in enumerate((memory.a, memory.b)):
            pool(features, model, both[side], own, memory)
            _means_backwards(of, of_best[side], of_means[pair, side], features, model, both[side], own)
            _judge_backwards(of, of_best[side], of_judgements[pair, side], model, both[side], own, memory)
        cosines_backwards((of.vectors, of.weights), of_best, both, model, memory, found[pair, 3], links)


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
    width, scale = window // 3, np.float32(1 / math.sqrt(length))
    for lane in range(0, padded, SIMD_WIDTH):
        ties = splat(0.0)  # equal maxima share the gradient
        for i in range(length):
            ties = ties + equal(load(judged, i * padded + lane), load(largest, lane))
        store(of_largest, lane, load(of_judgements, padded + lane) / ties)
    for i in range(length):
        of_token = judged[i * padded :]
        of.importance[ids[i]] += scale * dot(of_judgements, 0, judged, i * padded, padded)
        share, at = splat(scale * model.traits[ids[i], IMPORTANCE]), 2 * ids[i] * padded
        unmatched, after_break = splat(1 - side.best[i]), splat(not (model.exact and side.runs[i] > 1))
        for lane in range(0, padded, SIMD_WIDTH):
            value = load(judged, i * padded + lane)
            of_value = load(of_largest, lane) * equal(value, load(largest, lane))
            of_value = multiply_add(load(of_judgements, lane), share, of_value) * greater(value, splat(0.0))
            store(judged, i * padded + lane, of_value)  # the judgements make way for their gradients
            for place, factor in ((at + lane, unmatched), (at + padded + lane, after_break)):
                store(of.content, place, multiply_add(of_value, factor, load(of.content, place)))
        add(of.judge_bias, 0, of_token, 0, padded)
        of_best[i] -= dot(of_token, 0, model.content, at, padded)
        # A token's evidence holds its neighbours' best cosines too.
        for near in range(max(0, i - 1), min(length, i + 2)):
            for level in range(model.levels):
                row = (near - i + 1) * width + level
                of_best[level * length + near] += 2 * dot(of_token, 0, model.judge, row * padded, padded)
    product(of.judge, memory.evidence, window, 1, judged, (length, 1, padded), of.judge, width)
