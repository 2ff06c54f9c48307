"""The pools of the `Association` channel."""

import numpy as np

from mgcnn.kernels.constants import FADING
from mgcnn.kernels.forward.words import fetch, text_ids
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import PackedTexts
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, multiply_add, splat, store


@routine
def pool_texts(out: np.ndarray, detected: np.ndarray, texts: PackedTexts) -> None:
    for text in range(len(texts.spans)):
        _pool(out[text], detected, text_ids(texts, text))


@routine
def _pool(out: np.ndarray, detected: np.ndarray, ids: np.ndarray) -> None:
    """The maximum, the mean, the first and the last token, and sums that fade from each end."""
    width, fading, rest, share = detected.shape[1], splat(FADING), splat(1 - FADING), splat(1 / len(ids))
    for token in ids:
        fetch(detected[token])
    for lane in range(0, width, SIMD_WIDTH):
        largest = mean = from_start = from_end = value = splat(0.0)
        weight = 1 - FADING
        for token in ids:
            value = load(detected, token * width + lane)
            largest, mean = maximum(largest, value), multiply_add(share, value, mean)
            from_start = multiply_add(splat(weight), value, from_start)
            from_end = multiply_add(fading, from_end, rest * value)
            weight = weight * FADING if weight > 1e-20 else 0.0  # subnormal numbers are slow
        first = load(detected, ids[0] * width + lane)
        for pool, values in enumerate((largest, mean, first, value, from_start, from_end)):
            store(out, pool * width + lane, values)
