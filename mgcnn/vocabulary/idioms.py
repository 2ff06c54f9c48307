"""Finding idioms among tokens without torch. `mgcnn.nn.idioms` has the definition."""

import numpy as np

LONGEST_IDIOM = 3


class IdiomFinder:
    """`tokens` are as in `Idioms`. Its cells are numbered on from `vocab_size`, row by row."""

    def __init__(self, tokens: np.ndarray, vocab_size: int) -> None:
        self._size, self._keys = vocab_size, tokens @ vocab_size ** np.arange(LONGEST_IDIOM)[::-1]
        self._can_end = np.bincount(tokens[:, -1], minlength=vocab_size) > 0
        self._numbers = vocab_size + np.arange(tokens.size).reshape(tokens.shape)

    def mark(self, ids: np.ndarray, spans: np.ndarray) -> np.ndarray:
        """`ids`, with its cell's number for a token in an idiom. Text i is `ids[spans[i, 0]:spans[i, 1]]`."""
        marked, spans = ids.copy(), spans[spans[:, 0].argsort()]
        ends = np.flatnonzero(self._can_end.take(ids))
        first, last = spans[spans[:, 0].searchsorted(ends, side="right") - 1].T
        keys = ids[ends].astype(np.int64)
        for back in range(1, LONGEST_IDIOM):
            keys += ids[ends - back].astype(np.int64) * self._size**back
            idioms = self._keys.searchsorted(keys, side="right") - 1
            found = (self._keys[idioms] == keys) & (first <= ends - back) & (ends < last)
            places = ends[found, None] - np.arange(back, -1, -1)
            np.maximum.at(marked, places, self._numbers[idioms[found], -back - 1 :])
        return marked
