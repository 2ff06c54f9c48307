"""`Association`'s two summaries of each text."""

from typing import Any

import numpy as np

from mgcnn.kernels.arrays import pad_to_vectors
from mgcnn.kernels.constants import POOLS
from mgcnn.kernels.scoring import native
from mgcnn.kernels.scoring.packing.perceptron import BLOCK, Perceptron
from mgcnn.kernels.scoring.packing.texts import Texts
from mgcnn.kernels.scoring.packing.weights import Weights, Words, count, settings, share


class Summariser:
    def __init__(self, part: dict[str, Any], name: str, weights: Weights, words: Words, dim: int) -> None:
        self.size = size = settings(part, "Association", size=count, dropout=share)["size"]
        detect, bias = map(pad_to_vectors, weights.linear(f"{name}.detect", dim, 2 * size))
        self._detected = words.project(detect)
        self._detected += bias
        np.maximum(self._detected, 0, out=self._detected)
        inner, inner_bias = weights.linear(f"{name}.inner", POOLS * 2 * size, 4 * size)
        by_pool = pad_to_vectors(inner.T.reshape(4 * size, POOLS, -1)).reshape(4 * size, -1).T
        outer = weights.linear(f"{name}.outer", 4 * size, 2 * size)
        self._layers = Perceptron.pack((by_pool, inner_bias), outer)

    def summarise(self, texts: Texts) -> np.ndarray:
        """[texts, at least 2 * size]: the cue, then the response, at any length."""
        layers = self._layers
        out, pooled = layers.outputs(len(texts.spans)), layers.inputs(BLOCK).reshape(-1)
        native.call(
            "association.summarise", out.reshape(-1), texts, self._detected, layers, pooled, layers.hidden()
        )
        return out
