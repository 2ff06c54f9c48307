"""The score of two texts: a weighted mean of the cosine of their meanings and that of their letters.

Meanings are kept as bytes. Their products are then whole numbers, which float32 adds without rounding, so a
score doesn't depend on the texts that it was computed beside.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mgcnn.search.letters import Letters, words
from mgcnn.search.meaning import Meaning, NoMeaning, TableMeaning, TransformerMeaning
from mgcnn.vocabulary.transformer import progress_bar
from mgcnn.vocabulary.vectors.fitted import fitted_table, sample_texts

_PAIRS_AT_ONCE = 4096


@dataclass
class Encoded:
    """Texts and their meanings. Letters take more room and less time, so they are worked out when needed."""

    texts: list[str]
    meanings: np.ndarray  # [texts, width], int8

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice | np.ndarray) -> "Encoded":
        texts = self.texts[rows] if isinstance(rows, slice) else [self.texts[row] for row in rows.tolist()]
        return Encoded(texts, self.meanings[rows])

    def floats(self) -> tuple[np.ndarray, np.ndarray]:
        """The meanings, and the factors that make them of length 1."""
        meanings = self.meanings.astype(np.float32)
        return meanings, 1 / np.sqrt(np.maximum(np.einsum("ij,ij->i", meanings, meanings), 1))


@dataclass
class Similarity:
    meaning: Meaning
    letters: Letters
    weight: float  # of the letters, from 0 to 1

    @classmethod
    def fit(
        cls,
        texts: Sequence[str],
        vectors: str | Path | None,
        transformer: bool,
        weight: float | None,
        device: str,
    ) -> Self:
        if vectors is None:
            return cls(NoMeaning(), Letters.fit(texts), 1.0)
        meaning = (
            TransformerMeaning.fit(vectors, texts, device)
            if transformer
            else TableMeaning(fitted_table(texts, vectors, device=device))
        )
        return cls(
            meaning, Letters.fit(texts), _suited_weight(meaning, texts) if weight is None else float(weight)
        )

    def encode(self, texts: list[str], description: str | None = None) -> Encoded:
        meanings = np.empty((len(texts), self.meaning.width), np.int8)
        with progress_bar(description, len(texts)) as progress:
            for start in range(0, len(texts), self.meaning.chunk):
                vectors = self.meaning.embed(texts[start : start + self.meaning.chunk])
                vectors *= 127 / np.abs(vectors).max(axis=1, initial=1e-12, keepdims=True)
                meanings[start : start + len(vectors)] = np.rint(vectors, out=vectors)
                progress.update(len(vectors))
        return Encoded(texts, meanings)

    def pairs(self, a: Encoded, b: Encoded, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
        """The score of each `a[rows_a[i]]` with `b[rows_b[i]]`."""
        scores = np.empty(len(rows_a), np.float32)
        for start in range(0, len(scores), _PAIRS_AT_ONCE):
            part = slice(start, start + _PAIRS_AT_ONCE)
            meanings_a, scales_a, letters_a = self._gather(a, rows_a[part])
            meanings_b, scales_b, letters_b = self._gather(b, rows_b[part])
            cosines = np.einsum("ij,ij->i", meanings_a, meanings_b) * (scales_a * scales_b)
            scores[part] = (1 - self.weight) * cosines + self.weight * (letters_a * letters_b).sum(axis=1)
        return rounded(scores)

    def among(self, texts: Encoded) -> np.ndarray:
        """[texts, texts], for a few texts."""
        meanings, scales = texts.floats()
        letters = self.letters.encode(texts.texts)
        used, columns = np.unique(letters.indices, return_inverse=True)  # a million columns are slow to turn
        letters = csr_array((letters.data, columns, letters.indptr), shape=(len(texts), len(used)))
        cosines = meanings @ meanings.T * np.outer(scales, scales)
        return rounded((1 - self.weight) * cosines + self.weight * (letters @ letters.T).toarray())

    def _gather(self, texts: Encoded, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray, csr_array]:
        distinct, places = np.unique(rows, return_inverse=True)
        chosen = texts[distinct]
        meanings, scales = chosen.floats()
        return meanings[places], scales[places], self.letters.encode(chosen.texts)[places]


def rounded(scores: np.ndarray) -> np.ndarray:
    """To four places, so that a text scores exactly 1 with itself, and a printed score can be a threshold."""
    return scores.astype(np.float64).round(4)


def _suited_weight(meaning: Meaning, texts: Sequence[str]) -> float:
    """Letters count for more, the more of the texts is names, numbers or a language that the model lacks."""
    counts = Counter(word for text in sample_texts(texts) for word in words(text))
    sizes = np.array([len(word) * count for word, count in counts.items()])
    known = meaning.knows(list(counts)) & np.array([not word.isdigit() for word in counts], bool)
    unknown = sizes[~known].sum() / max(sizes.sum(), 1)
    return round(min(0.1 + 1.5 * float(unknown), 0.85), 2)
