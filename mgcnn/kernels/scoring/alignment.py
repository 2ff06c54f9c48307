"""Packing and running the recommended model."""

import math
from typing import Any

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.arrays import empty, pad_to_vectors, zeros
from mgcnn.kernels.constants import COPY_LOGIT, KINDS, LONGEST_RUN, NEUTRAL_COSINE, OVERLAP_FEATURES
from mgcnn.kernels.layouts import LEAST_WEIGHT, AlignmentMemory, AlignmentWeights, PackedTexts
from mgcnn.kernels.scoring.association import Association
from mgcnn.kernels.scoring.perceptron import Perceptron
from mgcnn.kernels.scoring.weights import (
    Weights,
    network_settings,
    settings,
)
from mgcnn.vocabulary.typos import COLUMNS, TYPO_SCALE, differ_by_a_typo

_ROWS = 2048  # of a table that are worked on together, to need no second table


class AlignmentModel:
    """`PhraseSums`, `Cosine`, `AlignmentPooling` and `MLP`, and optionally `ExactMatch` and `Association`."""

    def __init__(self, description: dict[str, Any], weights: Weights) -> None:
        network = network_settings(description)
        self.outputs, self._prior, self._copies_match = map(network.get, ("outputs", "prior", "copies_match"))
        self._model = model = _pack_alignment(network, weights)
        self._symmetric, self._pooled = network["symmetric"], 2 * (model.hidden + model.levels) + 1
        self._channels = [  # None stands for `ExactMatch`, whose features come with the pooling's
            Association(channel, f"channels.{index}", weights, model.vectors, network["text"]["dim"])
            if channel != {"class_path": "mgcnn.nn.ExactMatch", "init_args": {}}
            else None
            for index, channel in enumerate(network["channels"])
        ]
        side = self._pooled + sum(1 if channel else OVERLAP_FEATURES for channel in self._channels)
        self._head = _pack_head(network, weights, 2 * side)
        self._typos = None
        if network["typos_match"]:
            letters = weights.take("typos.letters", len(model.traits), COLUMNS)
            self._typos = letters, TYPO_SCALE * weights.take("typos.weight", 1)
        weights.require_all_taken()

    def logits(self, texts: PackedTexts, pairs: np.ndarray) -> np.ndarray:
        """[pairs, outputs], for `pairs` [pairs, 2] of the texts' numbers."""
        sides, wholes = empty(len(pairs), 2, self._pooled + OVERLAP_FEATURES), empty(len(pairs), 2)
        memory = AlignmentMemory.allocate(self._model, texts.longest())
        native.call("forward.alignment.compare", sides, wholes, self._model, texts, pairs, memory)
        pooled, exact = sides[..., : self._pooled], sides[..., self._pooled :]
        parts = [
            pooled,
            *(channel.features(texts, pairs) if channel else exact for channel in self._channels),
        ]
        rows = [(part[:, 0], part[:, 1]) for part in parts]
        if self._symmetric:
            rows = [((a + b) / 2, abs(a - b)) for a, b in rows]
        features = self._head.inputs(len(pairs))
        np.concatenate([row for both in rows for row in both], axis=1, out=features[: len(pairs)])
        logits = self._head.apply(features, len(pairs))[:, : self.outputs]
        if self._prior:
            logits = logits + self._prior * (wholes[:, :1] - NEUTRAL_COSINE)
        if self._typos:
            (letters, bonus), counts = self._typos, zeros(len(texts.spans), COLUMNS)
            native.call("forward.words.add_up", counts, letters, texts)
            (a, b), lengths = pairs.T, np.diff(texts.spans)[:, 0]
            logits = (
                logits + bonus * differ_by_a_typo(counts[a] - counts[b], lengths[a] == lengths[b])[:, None]
            )
        if self._copies_match:
            logits = COPY_LOGIT - (1 - wholes[:, 1:]) * np.logaddexp(0, COPY_LOGIT - logits)
        return logits


def _pack_alignment(network: dict[str, Any], weights: Weights) -> AlignmentWeights:
    levels = settings(network["text"]["encoder"], "PhraseSums", longest=int)["longest"]
    settings(network["match"], "Cosine")
    pooling = settings(
        network["pooling"], "AlignmentPooling", hidden=int, exact=bool, content=bool, dropout=float
    )
    hidden, dim = pooling["hidden"], network["text"]["dim"]
    vectors, kinds = weights.embedding(network["text"])
    # The columns: a token's importance, then its content when unmatched and after a break.
    by_word, bias = weights.linear("pooling.by_word", dim, 1 + 2 * hidden)
    by_kind = weights.take("pooling.by_kind", KINDS, 1 + 2 * hidden)

    gates = vectors.project(np.stack([weights.take("text.encoder.importance", dim), by_word[:, 0]], axis=1))
    gates[:, 1] += kinds @ by_kind[:, 0] + bias[0]
    gates = 1 / (1 + np.exp(-gates.clip(math.log(LEAST_WEIGHT))))

    def padded(columns: np.ndarray) -> np.ndarray:
        both = columns[..., 1:].reshape(-1, 2, hidden) * pooling["content"]
        return pad_to_vectors(both).reshape(len(both), -1)

    content, for_kinds, for_all = vectors.project(padded(by_word)), padded(by_kind), padded(bias)
    for first in range(0, len(kinds), _ROWS):
        content[first : first + _ROWS] += kinds[first : first + _ROWS] @ for_kinds + for_all
    judge, judge_bias = weights.linear("pooling.judge", 3 * (levels + LONGEST_RUN + KINDS), hidden)
    ids = np.r_[: len(kinds) - len(weights.copies), weights.copies]
    traits = np.column_stack([kinds, gates, ids.astype(np.float32)])
    tables = traits, content, pad_to_vectors(judge[None]), pad_to_vectors(judge_bias)
    return AlignmentWeights(vectors, *tables, levels, hidden, pooling["exact"])


def _pack_head(network: dict[str, Any], weights: Weights, features: int) -> Perceptron:
    hidden, outputs = (
        settings(network["head"], "MLP", hidden=int, dropout=float)["hidden"],
        network["outputs"],
    )
    inner, inner_bias = weights.linear("head.inner", features, hidden)
    outer, outer_bias = weights.linear("head.outer", hidden, outputs)
    # The linear path is two more hidden units an output, since x = relu(x) - relu(-x).
    direct, identity = weights.take("head.direct.weight", outputs, features).T, np.eye(outputs)
    return Perceptron(
        (np.hstack([inner, direct, -direct]), np.pad(inner_bias, (0, 2 * outputs))),
        (np.vstack([outer, identity, -identity]), outer_bias),
    )
