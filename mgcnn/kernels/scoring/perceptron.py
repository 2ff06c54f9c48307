"""Two dense layers, which end every head and `Association`."""

from typing import NamedTuple, Self

import numpy as np

from mgcnn.kernels.arrays import SIMD_WIDTH, TILE, empty, pad_to_vectors
from mgcnn.kernels.layouts import Layer
from mgcnn.kernels.scoring import native

PANEL = 2 * SIMD_WIDTH  # hidden units whose weights lie together, and stay in the cache for a block of rows
BLOCK = 4 * TILE


class Perceptron(NamedTuple):
    inner: np.ndarray  # [panels, 1, inputs, PANEL]
    inner_bias: np.ndarray  # [panels, PANEL]
    outer: np.ndarray  # [panels, PANEL, padded outputs]
    outer_bias: np.ndarray
    uses_tanh: bool  # or else ReLU

    @classmethod
    def pack(cls, inner: Layer, outer: Layer, uses_tanh: bool = False) -> Self:
        inputs, hidden = inner[0].shape
        spare, panels = (0, -hidden % PANEL), -(-hidden // PANEL)
        by_panel = np.pad(inner[0], [(0, 0), spare]).reshape(1, inputs, panels, PANEL).transpose(2, 0, 1, 3)
        return cls(
            pad_to_vectors(by_panel),
            pad_to_vectors(np.pad(inner[1], spare).reshape(panels, PANEL)),
            pad_to_vectors(np.pad(outer[0], [spare, (0, 0)]).reshape(panels, PANEL, -1)),
            pad_to_vectors(outer[1]),
            uses_tanh,
        )

    def inputs(self, rows: int) -> np.ndarray:
        return empty(rows + TILE, self.inner.shape[2])

    def apply(self, inputs: np.ndarray, rows: int) -> np.ndarray:
        """[rows, padded outputs], from an array that `inputs` made."""
        out, hidden = empty(rows + TILE, len(self.outer_bias)), empty(len(self.inner) * BLOCK * PANEL)
        native.call("scoring.dense.apply", out.reshape(-1), self, inputs.reshape(-1), rows, hidden)
        return out[:rows]
