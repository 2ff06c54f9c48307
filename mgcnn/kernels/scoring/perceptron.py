"""Two dense layers, which end every head and `Association`.

NumPy's matrix product would round a row differently as the number of rows changes.
"""

from typing import NamedTuple, Self

import numpy as np

from mgcnn.kernels.arrays import SIMD_WIDTH, TILE, empty, pad_to_vectors
from mgcnn.kernels.layouts import Layer


class Perceptron(NamedTuple):
    inner: Layer
    outer: Layer
    uses_tanh: bool

    @classmethod
    def of(cls, inner: Layer, outer: Layer, uses_tanh: bool = False) -> Self:
        return cls(_packed(*inner), _packed(*outer), uses_tanh)

    def memory(self, rows: int) -> tuple[np.ndarray, ...]:
        """Its inputs, hidden units and outputs."""
        widths = self.inner[0].shape[1], len(self.inner[1]), len(self.outer[1])
        return tuple(empty(rows + TILE, width) for width in widths)


def _packed(weight: np.ndarray, bias: np.ndarray) -> Layer:
    # Rows that lie a large power of two apart would push each other out of the cache.
    spare = 0, 2 * SIMD_WIDTH * (len(bias) % 128 == 0)
    return pad_to_vectors(np.pad(weight, [(0, 0), spare])[None]), pad_to_vectors(np.pad(bias, spare))
