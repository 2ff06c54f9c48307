"""Looking tokens up."""

import numpy as np

from mgcnn.kernels.arrays import WIDE
from mgcnn.kernels.jit import inlined, routine
from mgcnn.kernels.layouts import PackedTexts, TokenVectors
from mgcnn.kernels.simd import prefetch

AHEAD = 4  # tokens. The tables are larger than the cache, so their rows are asked for before they are needed.


@routine
def fetch(row: np.ndarray) -> None:
    for at in range(0, row.size, WIDE):
        prefetch(row, at)
    prefetch(row, row.size - 1)


@inlined
def text_ids(texts: PackedTexts, number: int) -> np.ndarray:
    return texts.ids[texts.spans[number, 0] : texts.spans[number, 1]]


@inlined
def token_vector(vectors: TokenVectors, token: int) -> np.ndarray:
    return vectors.tuned[token] if token < len(vectors.tuned) else vectors.start[token]
