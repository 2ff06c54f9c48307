"""A `Perceptron` on many rows at once."""

import numpy as np

from mgcnn.kernels.arrays import round_up
from mgcnn.kernels.jit import routine
from mgcnn.kernels.linear import product, tanh
from mgcnn.kernels.scoring.perceptron import BLOCK, Perceptron
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, splat, store


@routine
def apply(out: np.ndarray, layers: Perceptron, inputs: np.ndarray, rows: int, hidden: np.ndarray) -> None:
    panels, _, features, width = layers.inner.shape
    jump = BLOCK * width
    for first in range(0, rows, BLOCK):
        count, left = min(BLOCK, rows - first), inputs[first * features :]
        for panel in range(panels):
            units, size = hidden[panel * jump :], round_up(count) * width
            inner, bias = layers.inner[panel], layers.inner_bias[panel]
            product(units, left, count, features, inner, inner.shape, bias, features)
            if layers.uses_tanh:
                tanh(units, size)
            else:
                for at in range(0, size, SIMD_WIDTH):
                    store(units, at, maximum(load(units, at), splat(0.0)))
        results = out[first * len(layers.outer_bias) :]
        product(results, hidden, count, width, layers.outer, layers.outer.shape, layers.outer_bias, jump)
