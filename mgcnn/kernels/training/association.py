"""`Association`'s pools over a text, with their gradient."""

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.arrays import as_table, empty, pad_to_vectors, zeros
from mgcnn.kernels.constants import FADING, POOLS
from mgcnn.kernels.forward.words import text_ids
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import PackedTexts
from mgcnn.kernels.simd import SIMD_WIDTH, equal, load, multiply_add, splat, store

# Past this many steps from an end, a word's faded weight is below fp32's precision, and soon a slow denormal.
_REACH = 64
_FADED = np.append((1 - FADING) * FADING ** np.arange(_REACH), 0)


def pool_texts(texts: PackedTexts, detected: np.ndarray) -> tuple:
    """Texts whose ids are rows of `detected` [rows, features] -> [texts, POOLS * features]"""
    table, features = as_table(detected), detected.shape[1]
    pooled = empty(len(texts.spans), POOLS, table.shape[1])
    native.call("forward.association.pool_texts", pooled, table, texts)
    largest = pooled[:, 0].copy()

    def backwards(gradient: np.ndarray) -> tuple:
        of_table, of_pools = zeros(*table.shape), pad_to_vectors(gradient.reshape(-1, POOLS, features))
        native.call("training.association._backwards", of_table, of_pools, largest, table, texts)
        return (of_table[:, :features],)

    return pooled[..., :features].reshape(-1, POOLS * features), backwards


@routine
def _backwards(
    of_table: np.ndarray, of_pools: np.ndarray, largest: np.ndarray, table: np.ndarray, texts: PackedTexts
) -> None:
    features = table.shape[1]
    for text in range(len(of_pools)):
        ids = text_ids(texts, text)
        last = len(ids) - 1
        for lane in range(0, features, SIMD_WIDTH):
            top, of_top = load(largest[text], lane), load(of_pools[text], lane)
            for i in range(len(ids)):
                at = ids[i] * features + lane
                value = of_top * equal(load(table, at), top)
                of_top = of_top - value  # only the first of equal maxima gets the gradient
                faded = _FADED[min(i, _REACH)], _FADED[min(last - i, _REACH)]
                for place, share in enumerate((1 / len(ids), 1.0 * (i == 0), 1.0 * (i == last), *faded), 1):
                    value = multiply_add(splat(share), load(of_pools[text], place * features + lane), value)
                store(of_table, at, load(of_table, at) + value)
