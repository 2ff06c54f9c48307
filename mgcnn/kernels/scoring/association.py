"""The `Association` channel."""

from typing import Any

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.arrays import pad_to_vectors
from mgcnn.kernels.constants import FEATURE_SCALE, POOLS, TINY_SQUARE
from mgcnn.kernels.layouts import PackedTexts, TokenVectors
from mgcnn.kernels.scoring.perceptron import Perceptron
from mgcnn.kernels.scoring.weights import Weights, settings


class Association:
    def __init__(
        self, part: dict[str, Any], name: str, weights: Weights, vectors: TokenVectors, dim: int
    ) -> None:
        self._size = size = settings(part, "Association", size=int, dropout=float)["size"]
        detect, bias = map(pad_to_vectors, weights.linear(f"{name}.detect", dim, 2 * size))
        self._detected = vectors.project(detect)
        self._detected += bias
        np.maximum(self._detected, 0, out=self._detected)
        inner, inner_bias = weights.linear(f"{name}.inner", POOLS * 2 * size, 4 * size)
        by_pool = pad_to_vectors(inner.T.reshape(4 * size, POOLS, -1)).reshape(4 * size, -1).T
        outer = weights.linear(f"{name}.outer", 4 * size, 2 * size)
        self._layers = Perceptron((by_pool, inner_bias), outer)

    def features(self, texts: PackedTexts, pairs: np.ndarray) -> np.ndarray:
        """[pairs, 2, 1]: each text's cue with the other's response."""
        pooled = self._layers.inputs(len(texts.spans))
        native.call("forward.association.pool_texts", pooled, self._detected, texts)
        both = self._layers.apply(pooled, len(texts.spans))[:, : 2 * self._size].reshape(-1, 2, self._size)
        both = both / np.sqrt(np.einsum("tsk,tsk->ts", both, both) + TINY_SQUARE)[..., None]
        return FEATURE_SCALE * np.einsum("psk,psk->ps", both[pairs, 0], both[pairs[:, ::-1], 1])[..., None]
