"""Texts as the kernels read them."""

import numpy as np

from mgcnn.kernels.jit import kernel


@kernel
def text_ids(ids: np.ndarray, offsets: np.ndarray, number: int) -> np.ndarray:
    """An empty text counts as one padding token, as in the network."""
    start, end = offsets[number], offsets[number + 1]
    return ids[start:end] if end > start else np.zeros(1, ids.dtype)
