"""The pools of the `Association` channel."""

import numpy as np

from mgcnn.kernels.constants import FADING, POOLS
from mgcnn.kernels.forward.words import AHEAD, fetch, text_ids
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import PackedTexts
from mgcnn.kernels.rows import clear
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, multiply_add, splat, store


@routine
def pool_texts(out: np.ndarray, detected: np.ndarray, texts: PackedTexts) -> None:
    for text in range(len(texts.spans)):
        _pool(out[text], detected, text_ids(texts, text))


@routine
def _pool(out: np.ndarray, detected: np.ndarray, ids: np.ndarray) -> None:
    """The maximum, the mean, the first and the last token, and sums that fade from each end."""
    length, width = len(ids), detected.shape[1]
    clear(out, 0, POOLS * width)
    fading, rest, share, from_start = splat(FADING), splat(1 - FADING), splat(1 / length), 1 - FADING
    # Token by token, so that each row of the large table is read in one go.
    for i in range(length):
        fetch(detected[ids[min(i + AHEAD, length - 1)]])
        token, weight = ids[i], splat(from_start)
        for lane in range(0, width, SIMD_WIDTH):
            value = load(detected, token * width + lane)
            store(out, lane, maximum(load(out, lane), value))
            store(out, width + lane, multiply_add(share, value, load(out, width + lane)))
            store(out, 4 * width + lane, multiply_add(weight, value, load(out, 4 * width + lane)))
            store(out, 5 * width + lane, multiply_add(fading, load(out, 5 * width + lane), rest * value))
        from_start = from_start * FADING if from_start > 1e-20 else 0.0  # subnormal numbers are slow
    for lane in range(0, width, SIMD_WIDTH):
        store(out, 2 * width + lane, load(detected, ids[0] * width + lane))
        store(out, 3 * width + lane, load(detected, ids[length - 1] * width + lane))
