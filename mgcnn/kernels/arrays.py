"""Arrays as the kernels want them."""

from typing import Any

import numpy as np

SIMD_WIDTH = 8
TILE = 8  # rows that `product` works on together


def pad_to_vectors(values: Any) -> np.ndarray:
    """An array or a tensor in fp32, with its last axis filled with zeros to whole SIMD vectors."""
    if not isinstance(values, np.ndarray):
        values = values.detach().float().contiguous().numpy()
    width = values.shape[-1]
    if width % SIMD_WIDTH == 0:
        return np.ascontiguousarray(values, np.float32)
    padded = np.zeros((*values.shape[:-1], width + -width % SIMD_WIDTH), np.float32)
    padded[..., :width] = values
    return padded
