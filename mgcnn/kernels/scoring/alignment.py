"""The recommended model, one pair at a time. What depends on one token alone is looked up in a table."""

import math
from typing import NamedTuple

import numpy as np
import torch

from mgcnn import nn
from mgcnn.kernels.indices import fill_longest_runs
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import TILE, affine, pad_to_vectors, product, round_up
from mgcnn.kernels.phrase_sums import Words, best_cosines, encode
from mgcnn.kernels.scoring.association import Summariser, associate, pack_summariser, summarise
from mgcnn.kernels.scoring.texts import text_ids
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, multiply_add, splat, store
from mgcnn.nn.embedding import DIGIT, KINDS
from mgcnn.nn.exact import LONGEST_RUN
from mgcnn.nn.network import Network

_OVERLAP_FEATURES = 2 * LONGEST_RUN + 4


class _Pooling(NamedTuple):
    kinds: np.ndarray  # [vocabulary, KINDS]
    importance: np.ndarray  # [vocabulary]
    meanings: np.ndarray  # [vocabulary, 2, padded hidden]: when unmatched, and after a break
    judge: np.ndarray  # [1, 3 * evidence, padded hidden]
    judge_bias: np.ndarray
    hidden: int
    exact: bool


class _Head(NamedTuple):
    symmetric: bool
    inner: np.ndarray  # [2 * features of a side, padded (hidden + outputs)]: with the linear path
    inner_bias: np.ndarray
    outer: np.ndarray  # [hidden, padded outputs]
    outer_bias: np.ndarray


Weights = tuple[Words, _Pooling, Summariser, _Head]


def covers(network: Network) -> bool:
    channels = [type(channel) for channel in network.channels]
    known_channels = channels in ([nn.ExactMatch], [nn.ExactMatch, nn.Association])
    parts = tuple(map(type, (network.text.encoder, network.match, network.pooling, network.head)))
    return known_channels and parts == (nn.PhraseSums, nn.Cosine, nn.AlignmentPooling, nn.MLP)


def pack(network: Network) -> Weights:
    """The network's weights, laid out for `logits`."""
    encoder, pooling, head = network.text.encoder, network.pooling, network.head
    assert isinstance(encoder, nn.PhraseSums) and isinstance(head, nn.MLP)
    assert isinstance(pooling, nn.AlignmentPooling)
    words, kinds = network.text.embedding.table(), network.text.embedding.kinds
    described = pooling.describe(pooling.by_word(words), kinds)
    packed_pooling = _Pooling(
        kinds.numpy(),
        described[:, 0].sigmoid().numpy(),
        pad_to_vectors(described[:, 1:].unflatten(1, (2, -1)) * pooling.content),
        pad_to_vectors(pooling.judge.weight.T[None]),
        pad_to_vectors(pooling.judge.bias),
        pooling.hidden,
        pooling.exact,
    )
    last = network.channels[-1]
    association = pack_summariser(last if isinstance(last, nn.Association) else None, words)

    # The head reads each part's two sides in turn. Here all of one side comes first.
    sizes = [2 * pooling.hidden + 2 * encoder.longest + 1, _OVERLAP_FEATURES, min(association.size, 1)]
    blocks = torch.cat([head.inner.weight, head.direct.weight]).T.split([2 * size for size in sizes])
    inner = torch.cat([block.tensor_split(2)[side] for side in (0, 1) for block in blocks])
    inner_bias = torch.cat([head.inner.bias, torch.zeros(network.outputs)])
    layers = map(pad_to_vectors, (inner, inner_bias, head.outer.weight.T, head.outer.bias))
    packed_words = Words(pad_to_vectors(words), encoder.weights(words).numpy(), encoder.longest)
    return packed_words, packed_pooling, association, _Head(network.symmetric, *layers)


@kernel
def logits(
    weights: Weights, ids: np.ndarray, offsets: np.ndarray, pairs: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` for `pairs` [pairs, 2] of text numbers. A repeated first text is encoded once."""
    words, pooling, association, head = weights
    features = np.empty((2, len(head.inner) // 2), np.float32)
    for pair in range(len(pairs)):
        if pair == 0 or pairs[pair, 0] != pairs[pair - 1, 0]:
            ids_a = text_ids(ids, offsets, pairs[pair, 0])
            a, summary_a = encode(words, ids_a), summarise(association, ids_a)
        ids_b = text_ids(ids, offsets, pairs[pair, 1])
        b, summary_b = encode(words, ids_b), summarise(association, ids_b)

        best_a, best_b = best_cosines(a, b)
        runs_a, runs_b = np.zeros(len(ids_a), np.int32), np.zeros(len(ids_b), np.int32)
        fill_longest_runs(ids_a.astype(np.int64), ids_b.astype(np.int64), runs_a, runs_b)
        used = _pool(features[0], pooling, ids_a, best_a[0], runs_a)
        _pool(features[1], pooling, ids_b, best_b[0], runs_b)
        _overlap(features[0, used:], pooling.kinds, ids_a, runs_a)
        _overlap(features[1, used:], pooling.kinds, ids_b, runs_b)
        if association.size:
            features[0, -1] = associate(summary_a, summary_b, association.size)
            features[1, -1] = associate(summary_b, summary_a, association.size)
        _head(out[pair], head, features)


@kernel
def _pool(out: np.ndarray, pooling: _Pooling, ids: np.ndarray, best: np.ndarray, runs: np.ndarray) -> int:
    """One side of `AlignmentPooling`. Returns the number of features."""
    length, levels, hidden, padded_dim = len(ids), len(best) - 1, pooling.hidden, len(pooling.judge_bias)
    width = levels + LONGEST_RUN + KINDS
    evidence = np.zeros((length + 2 + TILE, width), np.float32)
    for i in range(length):
        for level in range(levels):
            evidence[i + 1, level] = 2 * best[level, i] - 1
        for run in range(LONGEST_RUN):
            evidence[i + 1, levels + run] = pooling.exact & (runs[i] > run)
        for kind in range(KINDS):
            evidence[i + 1, levels + LONGEST_RUN + kind] = pooling.kinds[ids[i], kind]
    judged = np.empty(round_up(length) * padded_dim, np.float32)
    product(judged, evidence.reshape(-1), length, width, pooling.judge, pooling.judge_bias, width)

    pooled = np.zeros(2 * padded_dim, np.float32)
    for i in range(length):
        unmatched, after_break = splat(1 - best[0, i]), splat(1 - evidence[i + 1, levels + 1])
        importance = splat(pooling.importance[ids[i]])
        for lane in range(0, padded_dim, SIMD_WIDTH):
            at = ids[i] * 2 * padded_dim + lane
            value = multiply_add(load(pooling.meanings, at), unmatched, load(judged, i * padded_dim + lane))
            value = maximum(
                multiply_add(load(pooling.meanings, at + padded_dim), after_break, value), splat(0.0)
            )
            store(pooled, lane, multiply_add(importance, value, load(pooled, lane)))
            store(pooled, padded_dim + lane, maximum(value, load(pooled, padded_dim + lane)))
    for k in range(hidden):
        out[k], out[hidden + k] = pooled[k] / math.sqrt(length), pooled[padded_dim + k]

    for level in range(levels):
        mass, first, second = 1e-6, 0.0, 0.0
        for i in range(length):
            weight, match = pooling.importance[ids[i]], best[level, i]
            mass, first, second = mass + weight, first + weight * match, second + weight * match * match
        out[2 * hidden + level], out[2 * hidden + levels + level] = (
            4 * first / mass - 2,
            4 * second / mass - 2,
        )
    out[2 * (hidden + levels)] = 4 * best[levels, 0] - 2
    return 2 * (hidden + levels) + 1


@kernel
def _overlap(out: np.ndarray, kinds: np.ndarray, ids: np.ndarray, runs: np.ndarray) -> None:
    """One side of `ExactMatch`."""
    length = len(ids)
    for run in range(LONGEST_RUN):
        found = 0
        for i in range(length):
            found += runs[i] > run
        out[run], out[LONGEST_RUN + run] = 2 * found / max(1, length - run), math.log1p(length - found) / 2
    digits_found = digits_missing = 0.0
    for i in range(length):
        digits_found += kinds[ids[i], DIGIT] * (runs[i] > 0)
        digits_missing += kinds[ids[i], DIGIT] * (runs[i] == 0)
    rest = out[2 * LONGEST_RUN :]
    rest[0], rest[1] = math.log(length) - 3, math.log1p(digits_found)
    rest[2], rest[3] = math.log1p(digits_missing), min(digits_missing, 1.0)


@kernel
def _head(out: np.ndarray, head: _Head, features: np.ndarray) -> None:
    if head.symmetric:
        for k in range(features.shape[1]):
            first, second = features[0, k], features[1, k]
            features[0, k], features[1, k] = (first + second) / 2, abs(first - second)
    inner, outer, hidden = np.empty_like(head.inner_bias), np.empty_like(head.outer_bias), len(head.outer)
    affine(inner, features.reshape(-1), head.inner, head.inner_bias)
    for k in range(hidden):
        inner[k] = max(inner[k], 0)
    affine(outer, inner, head.outer, head.outer_bias)
    for k in range(len(out)):
        out[k] = outer[k] + inner[hidden + k]
