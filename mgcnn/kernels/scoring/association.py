"""`Association`'s two summaries of each text."""

from typing import Any

import numpy as np

from mgcnn.kernels.arrays import pad_to_vectors
from mgcnn.kernels.constants import POOLS
from mgcnn.kernels.layouts import PackedTexts, TokenVectors
from mgcnn.kernels.scoring import native
from mgcnn.kernels.scoring.perceptron import Perceptron
from mgcnn.kernels.scoring.weights import Weights, settings


class Summariser:
    def __init__(
        self, part: dict[str, Any], name: str, weights: Weights, vectors: TokenVectors, dim: int
    ) -> None:
        self.size = size = settings(part, "Association", size=int, dropout=float)["size"]
        detect, bias = map(pad_to_vectors, weights.linear(f"{name}.detect", dim, 2 * size))
        self._detected = vectors.project(detect)
        self._detected += bias
        np.maximum(self._detected, 0, out=self._detected)
        inner, inner_bias = weights.linear(f"{name}.inner", POOLS * 2 * size, 4 * size)
        by_pool = pad_to_vectors(inner.T.reshape(4 * size, POOLS, -1)).reshape(4 * size, -1).T
        outer = weights.linear(f"{name}.outer", 4 * size, 2 * size)
        self._layers = Perceptron((by_pool, inner_bias), outer)

    def summarise(self, texts: PackedTexts) -> np.ndarray:
        """[texts, at least 2 * size]: the cue, then the response, at any length."""
        pooled = self._layers.inputs(len(texts.spans))
        native.call("forward.association.pool_texts", pooled, self._detected, texts)
        return self._layers.apply(pooled, len(texts.spans))
