"""Looking tokens up."""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.scoring.packing.texts import Texts
from mgcnn.kernels.scoring.packing.weights import Words
from mgcnn.kernels.simd import SIMD_WIDTH, prefetch, splat, store

AHEAD = 4  # tokens. The tables are larger than the cache, so their rows are asked for before they are needed.
_LINE = 16  # floats


@routine
def fetch(row: np.ndarray) -> None:
    for at in range(0, row.size, _LINE):
        prefetch(row, at)
    prefetch(row, row.size - 1)


@routine
def text_ids(texts: Texts, number: int) -> np.ndarray:
    return texts.ids[texts.spans[number, 0] : texts.spans[number, 1]]


@routine
def word_vector(words: Words, token: int) -> np.ndarray:
    return words.tuned[token] if token < len(words.tuned) else words.start[token]


@routine
def clear(values: np.ndarray, start: int, end: int) -> None:
    """In whole SIMD vectors."""
    for at in range(start, end, SIMD_WIDTH):
        store(values, at, splat(0.0))
