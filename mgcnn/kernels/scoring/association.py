"""Packing the `Association` channel."""

from typing import Any

import numpy as np

from mgcnn.kernels.arrays import pad_to_vectors, zeros
from mgcnn.kernels.constants import POOLS
from mgcnn.kernels.layouts import TokenVectors
from mgcnn.kernels.scoring.perceptron import Perceptron
from mgcnn.kernels.scoring.weights import Weights, settings

NO_ASSOCIATION = zeros(0, 0), Perceptron.of((zeros(1, 1), zeros(1)), (zeros(1, 1), zeros(1))), 0


def pack_association(
    part: dict[str, Any], name: str, weights: Weights, vectors: TokenVectors, dim: int
) -> tuple[np.ndarray, Perceptron, int]:
    """Each token's features, the layers, and the size of a summary."""
    size = settings(part, "Association", size=int, dropout=float)["size"]
    detect, bias = map(pad_to_vectors, weights.linear(f"{name}.detect", dim, 2 * size))
    detected = vectors.project(detect)
    detected += bias
    inner, inner_bias = weights.linear(f"{name}.inner", POOLS * 2 * size, 4 * size)
    by_pool = pad_to_vectors(inner.T.reshape(4 * size, POOLS, -1)).reshape(4 * size, -1).T
    layers = Perceptron.of((by_pool, inner_bias), weights.linear(f"{name}.outer", 4 * size, 2 * size))
    return np.maximum(detected, 0, out=detected), layers, size
