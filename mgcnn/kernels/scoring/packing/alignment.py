"""The recommended model. What depends on one token alone is looked up in a table."""

from typing import Any, NamedTuple

import numpy as np

from mgcnn.kernels.arrays import SIMD_WIDTH, TILE, pad_to_vectors
from mgcnn.kernels.constants import COPY_LOGIT, KINDS, LONGEST_RUN, NEUTRAL_COSINE
from mgcnn.kernels.scoring import native
from mgcnn.kernels.scoring.packing.association import Summariser
from mgcnn.kernels.scoring.packing.perceptron import Perceptron
from mgcnn.kernels.scoring.packing.texts import Texts
from mgcnn.kernels.scoring.packing.weights import (
    Weights,
    Words,
    count,
    flag,
    is_part,
    network_settings,
    require,
    settings,
    share,
)

OVERLAP_FEATURES = 2 * LONGEST_RUN + 4
_ROWS = 2048  # of a table that are worked on together, to need no second table
WEIGHT, IMPORTANCE, FIRST_KIND = range(3)  # the columns of `Aligner.traits`


class Aligner(NamedTuple):
    words: Words
    traits: np.ndarray  # [vocabulary, 2 + KINDS]: a token's weight in a phrase, its importance, its kinds
    meanings: np.ndarray  # [vocabulary, 2 * padded hidden]: when unmatched, and after a break
    judge: np.ndarray  # [1, 3 * evidence, padded hidden]
    judge_bias: np.ndarray
    levels: int
    hidden: int
    exact: bool
    symmetric: bool


class Side(NamedTuple):
    """Memory for one text of a pair. Its phrases are in a row: level by level, and last the chunk."""

    words: np.ndarray  # weighted vectors, between rows of zeros
    chunk: np.ndarray  # their sum
    scales: np.ndarray  # one over each phrase's norm
    best: np.ndarray  # each phrase's best cosine
    runs: np.ndarray  # for each token, the longest shared run that ends there


class Workspace(NamedTuple):
    a: Side
    b: Side
    columns: np.ndarray  # the words of b, transposed
    products: np.ndarray  # of every word of a with every word of b
    by_word: np.ndarray  # of every word of a with every phrase of b
    lines: np.ndarray  # a few rows of any of these, or one text's evidence and judgements


class AlignmentModel:
    """`PhraseSums`, `Cosine`, `AlignmentPooling` and `MLP`, and optionally `ExactMatch` and `Association`."""

    def __init__(self, description: dict[str, Any], weights: Weights) -> None:
        network = network_settings(description)
        self.outputs, self._prior, self._copies_match = map(network.get, ("outputs", "prior", "copies_match"))
        self._aligner = aligner = _pack_aligner(network, weights)
        self._summariser = None
        # Where each part's features are among those of one side.
        pooled = 2 * (aligner.hidden + aligner.levels) + 1
        parts = [np.arange(pooled)]
        for index, channel in enumerate(network["channels"]):
            if is_part(channel, "Association") and self._summariser is None:
                name, dim = f"channels.{index}", network["text"]["dim"]
                self._summariser = Summariser(channel, name, weights, aligner.words, dim)
                parts.append(np.array([pooled + OVERLAP_FEATURES]))
            else:
                settings(channel, "ExactMatch")
                parts.append(pooled + np.arange(OVERLAP_FEATURES))
        self._head = _pack_head(network, weights, parts, pooled + OVERLAP_FEATURES + 1)
        weights.require_all_taken()

    def logits(self, texts: Texts, pairs: np.ndarray) -> np.ndarray:
        """[pairs, outputs], for `pairs` [pairs, 2] of the texts' numbers."""
        summaries, size = native.scratch(0, 0), 0
        if self._summariser:
            summaries, size = self._summariser.summarise(texts), self._summariser.size
        features, wholes = self._head.inputs(len(pairs)), native.scratch(len(pairs), 2)
        memory = self._workspace(texts.longest())
        native.call(
            "alignment.compare", features, wholes, self._aligner, texts, pairs, summaries, size, memory
        )
        logits = self._head.apply(features, len(pairs))[:, : self.outputs]
        if self._prior:
            logits = logits + self._prior * (wholes[:, :1] - NEUTRAL_COSINE)
        if self._copies_match:
            logits = COPY_LOGIT - (1 - wholes[:, 1:]) * np.logaddexp(0, COPY_LOGIT - logits)
        return logits

    def _workspace(self, longest: int) -> Workspace:
        aligner = self._aligner
        dim, rows = aligner.words.start.shape[1], longest + aligner.levels + 2 * TILE
        phrases = aligner.levels * longest + 2 * SIMD_WIDTH
        _, window, hidden = aligner.judge.shape
        line = max(2 * phrases, 3 * rows, rows * (window // 3 + hidden))
        side = rows * dim, dim, phrases, phrases, rows
        a, b = (Side(*map(native.scratch, side)) for _ in "ab")
        return Workspace(a, b, *map(native.scratch, (dim * rows, rows * rows, rows * phrases, line)))


def _pack_aligner(network: dict[str, Any], weights: Weights) -> Aligner:
    levels, dim = (
        settings(network["text"]["encoder"], "PhraseSums", longest=count)["longest"],
        network["text"]["dim"],
    )
    settings(network["match"], "Cosine")
    pooling = settings(
        network["pooling"], "AlignmentPooling", hidden=count, exact=flag, content=flag, dropout=share
    )
    hidden = pooling["hidden"]
    words, kinds = weights.embedding(network["text"])
    # The columns: a token's importance, then its two meanings.
    by_word, bias = weights.linear("pooling.by_word", dim, 1 + 2 * hidden)
    by_kind = weights.take("pooling.by_kind", KINDS, 1 + 2 * hidden)

    gates = words.project(np.stack([weights.take("text.encoder.importance", dim), by_word[:, 0]], axis=1))
    gates[:, IMPORTANCE] += kinds @ by_kind[:, 0] + bias[0]
    # A single word's weight cancels in its cosines, so it must not reach 0.
    gates = 1 / (1 + np.exp(-gates.clip(-25, 25)))

    def padded(columns: np.ndarray) -> np.ndarray:
        both = columns[..., 1:].reshape(-1, 2, hidden) * pooling["content"]
        return pad_to_vectors(both).reshape(len(both), -1)

    meanings, of_kinds, of_all = words.project(padded(by_word)), padded(by_kind), padded(bias)
    for first in range(0, len(kinds), _ROWS):
        meanings[first : first + _ROWS] += kinds[first : first + _ROWS] @ of_kinds + of_all
    judge, judge_bias = weights.linear("pooling.judge", 3 * (levels + LONGEST_RUN + KINDS), hidden)
    tables = np.hstack([gates, kinds]), meanings, pad_to_vectors(judge[None]), pad_to_vectors(judge_bias)
    return Aligner(words, *tables, levels, hidden, pooling["exact"], network["symmetric"])


def _pack_head(network: dict[str, Any], weights: Weights, parts: list[np.ndarray], side: int) -> Perceptron:
    hidden, outputs = (
        settings(network["head"], "MLP", hidden=count, dropout=share)["hidden"],
        network["outputs"],
    )
    # The definition reads each part's two sides in turn. Here all of one side comes first.
    places = np.concatenate([offset + part for part in parts for offset in (0, side)])
    require(len(set(places.tolist())) == len(places))
    inner, inner_bias = weights.linear("head.inner", len(places), hidden)
    outer, outer_bias = weights.linear("head.outer", hidden, outputs)
    # The linear path is two more hidden units an output, since x = relu(x) - relu(-x).
    direct, identity = weights.take("head.direct.weight", outputs, len(places)).T, np.eye(outputs)
    arranged = np.zeros((2 * side, hidden + 2 * outputs))
    arranged[places] = np.hstack([inner, direct, -direct])
    return Perceptron.pack(
        (arranged, np.pad(inner_bias, (0, 2 * outputs))),
        (np.vstack([outer, identity, -identity]), outer_bias),
    )
