"""Two dense layers, which end every head and `Association`.

NumPy's matrix product would round a row differently as the number of rows changes.
"""

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.arrays import SIMD_WIDTH, TILE, empty, pad_to_vectors
from mgcnn.kernels.layouts import Layer


class Perceptron:
    def __init__(self, inner: Layer, outer: Layer, uses_tanh: bool = False) -> None:
        self._inner, self._outer, self._uses_tanh = _packed(*inner), _packed(*outer), uses_tanh

    def inputs(self, rows: int) -> np.ndarray:
        return empty(rows + TILE, self._inner[0].shape[1])

    def apply(self, inputs: np.ndarray, rows: int) -> np.ndarray:
        """[rows, padded outputs], from an array that `inputs` made."""
        hidden = _linear(inputs, rows, *self._inner)
        hidden[:rows] = np.tanh(hidden[:rows]) if self._uses_tanh else hidden[:rows].clip(0)
        return _linear(hidden, rows, *self._outer)[:rows]


def _packed(weight: np.ndarray, bias: np.ndarray) -> Layer:
    # Rows that lie a large power of two apart would push each other out of the cache.
    spare = 0, 2 * SIMD_WIDTH * (len(bias) % 128 == 0)
    return pad_to_vectors(np.pad(weight, [(0, 0), spare])[None]), pad_to_vectors(np.pad(bias, spare))


def _linear(inputs: np.ndarray, rows: int, weight: np.ndarray, bias: np.ndarray) -> np.ndarray:
    out = empty(rows + TILE, len(bias))
    native.call("linear.product", out, inputs, rows, inputs.shape[1], weight, weight.shape, bias, 0)
    return out
