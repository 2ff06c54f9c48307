"""Packing and running the recommended model."""

import math
from typing import Any

import numpy as np

from mgcnn.kernels.arrays import empty, pad_to_vectors, zeros
from mgcnn.kernels.constants import KINDS, LONGEST_RUN, OVERLAP_FEATURES
from mgcnn.kernels.layouts import LEAST_WEIGHT, AlignmentMemory, AlignmentWeights
from mgcnn.kernels.scoring.association import NO_ASSOCIATION, pack_association
from mgcnn.kernels.scoring.model import PackedModel
from mgcnn.kernels.scoring.perceptron import Perceptron
from mgcnn.kernels.scoring.weights import Weights, network_settings, require, settings
from mgcnn.vocabulary.typos import COLUMNS, TYPO_SCALE

_ROWS = 2048  # of a table that are worked on together, to need no second table


class AlignmentModel(PackedModel):
    """`PhraseSums`, `Cosine`, `AlignmentPooling` and `MLP`, and optionally `ExactMatch` and `Association`."""

    def __init__(self, description: dict[str, Any], weights: Weights) -> None:
        network = network_settings(description)
        self._model = model = _pack_alignment(network, weights)
        pooled = 2 * (model.hidden + model.levels) + 1
        # The kernel gives a side the pooling's features, those of `ExactMatch`, and that of `Association`.
        self._side, self._association = pooled + OVERLAP_FEATURES + 1, NO_ASSOCIATION
        parts = [range(pooled)]
        for index, part in enumerate(network["channels"]):
            if part == {"class_path": "mgcnn.nn.ExactMatch", "init_args": {}}:
                parts.append(range(pooled, self._side - 1))
            else:
                name, dim = f"channels.{index}", network["text"]["dim"]
                self._association = pack_association(part, name, weights, model.vectors, dim)
                parts.append(range(self._side - 1, self._side))
        require(len(set(parts)) == len(parts))
        places = [side + place for part in parts for side in (0, self._side) for place in part]
        self._head = _pack_head(network, weights, np.eye(2 * self._side, dtype=np.float32)[:, places])
        typos = zeros(0, COLUMNS), 0.0
        if network["typos_match"]:
            letters = np.ascontiguousarray(weights.take("typos.letters", len(model.traits), COLUMNS))
            typos = letters, TYPO_SCALE * weights.take("typos.weight", 1).item()
        weights.require_all_taken()
        rules = network["symmetric"], float(network["prior"]), *typos, network["copies_match"]
        super().__init__(
            "scoring.whole.recommended", (model, self._association, self._head, *rules), network["outputs"]
        )

    def memory(self, pairs: int, texts: int, longest: int) -> tuple:
        sides, *layers = self._head.memory(pairs)
        sides[:, self._side - 1 :: self._side] = 0  # for a model without `Association`
        parts = AlignmentMemory.allocate(self._model, longest), self._association[1].memory(texts)
        return sides.reshape(-1, 2, self._side), empty(pairs, 2), *parts, tuple(layers), empty(COLUMNS)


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


def _pack_head(network: dict[str, Any], weights: Weights, places: np.ndarray) -> Perceptron:
    """`places` [the kernel's features, the head's] says which is which."""
    features, outputs = places.shape[1], network["outputs"]
    hidden = settings(network["head"], "MLP", hidden=int, dropout=float)["hidden"]
    inner, inner_bias = weights.linear("head.inner", features, hidden)
    outer, outer_bias = weights.linear("head.outer", hidden, outputs)
    # The linear path is two more hidden units an output, since x = relu(x) - relu(-x).
    direct, identity = weights.take("head.direct.weight", outputs, features).T, np.eye(outputs)
    return Perceptron.of(
        (places @ np.hstack([inner, direct, -direct]), np.pad(inner_bias, (0, 2 * outputs))),
        (np.vstack([outer, identity, -identity]), outer_bias),
    )
