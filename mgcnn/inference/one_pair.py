"""Scoring one pair after another, as a server does.

Making a kernel's memory and laying out its arguments take twice as long as a short pair, so they are kept.
"""

import numpy as np

from mgcnn.kernels.scoring import PackedModel
from mgcnn.kernels.scoring.texts import QuickTokenizer
from mgcnn.vocabulary.tokenizer import Tokenizer

_MOST_TOKENS = 128  # of a text
_MOST_CHARACTERS = 2048  # of a pair


class OnePairScorer:
    """It serves one caller at a time."""

    def __init__(self, kernels: PackedModel, quick: QuickTokenizer, tokenizer: Tokenizer) -> None:
        self._tokenizer, self._limit = tokenizer, min(_MOST_TOKENS, tokenizer.max_tokens)
        characters, self._ends = np.zeros(_MOST_CHARACTERS, "<u4"), np.zeros(2, np.int64)
        self._bytes = characters.data.cast("B")
        self._encode, self._texts, self._was_cut = quick.bind(characters, self._ends, self._limit)
        self._logits = kernels.bind(self._texts, np.array([[0, 1]], np.int64), self._limit)

    def __call__(self, a: str, b: str) -> np.ndarray | None:
        """The logits [1, outputs], or None for a pair that needs more room."""
        if len(a) + len(b) > _MOST_CHARACTERS:
            return None
        if (both := a + b).isascii():
            self._bytes[: 4 * len(both)] = both.encode("utf-32-le")
            self._ends[0], self._ends[1] = len(a), len(both)
            self._encode()
            if min(self._texts.spans.ravel().tolist()) >= 0:
                return None if any(self._was_cut.tolist()) else self._logits()
        tokens = self._tokenizer.encode([a, b])
        if tokens.cut or not all(0 < length <= self._limit for length in tokens.lengths.tolist()):
            return None
        self._texts.ids[1 : 1 + len(tokens.ids)] = tokens.ids
        self._texts.spans[:] = 1 + tokens.offsets[[[0, 1], [1, 2]]]
        return self._logits()
