"""Turning someone else's word vectors into the first embedding table."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from mgcnn.vocabulary.pieces import RESERVED
from mgcnn.vocabulary.spelling import normalised_pieces
from mgcnn.vocabulary.tokenizer import PAD_ID, WORD_START
from mgcnn.vocabulary.vectors import LENGTH
from mgcnn.vocabulary.vectors.sources import WordVectors

# The last dimension of a weighted table holds the logit of each token's weight, divided by this. So it is too
# small to move a cosine, and `PhraseSums` can read it.
WEIGHT_LOGIT_SCALE = 8.0


def reduce_width(vectors: np.ndarray, dim: int, centre: bool = True) -> np.ndarray:
    """Centred vectors of width `dim`: wider ones by PCA, narrower ones filled with zeros."""
    centred = vectors.astype(np.float64) - centre * vectors.mean(axis=0)
    if centred.shape[1] > dim:
        axes = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :dim]
        # An axis's sign is arbitrary, and differs between linear algebra libraries.
        axes = axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(dim)])
        centred = centred @ axes
    return np.pad(centred, ((0, 0), (0, dim - centred.shape[1]))).astype(np.float32)


def unaccented(piece: str) -> str:
    return "".join(character for character in piece if not unicodedata.combining(character))


class StartingVectors:
    """Vectors of width `dim`, looked up by our own spelling of a piece."""

    def __init__(self, source: WordVectors, dim: int) -> None:
        self._subwords = source.subwords
        self._rows = normalised_pieces((token, row) for row, token in enumerate(source.tokens))
        self._weighted = source.weighted
        self._vectors = reduce_width(source.vectors, dim - source.weighted, centre=not source.weighted)

    @property
    def pieces(self) -> list[str]:
        return list(self._rows)

    def coverage(self, words: Counter[str]) -> float:
        """The share of running words that the source has a vector for, whole or in parts."""
        return sum(count for word, count in words.items() if self._find(WORD_START + word)) / words.total()

    def table(self, pieces: Sequence[str]) -> np.ndarray:
        """One row for each reserved id and each piece. Those the source lacks are random."""
        dim = self._vectors.shape[1]
        table = np.random.default_rng(0).standard_normal((RESERVED + len(pieces), dim))
        table[PAD_ID] = 0
        is_known = np.zeros((len(table), 1), dtype=bool)
        for index, piece in enumerate(pieces, RESERVED):
            if rows := self._find(piece):
                table[index], is_known[index] = self._vectors[rows].sum(axis=0), True
        norms = np.linalg.norm(table, axis=1, keepdims=True)
        table = LENGTH * table / np.where(norms > 0, norms, 1)
        if self._weighted:
            weights = (norms / np.quantile(np.linalg.norm(self._vectors, axis=1), 0.99)).clip(0.01, 0.95)
            logits = np.where(is_known, np.log(weights / (1 - weights)), 0)
            table = np.hstack([table, logits / WEIGHT_LOGIT_SCALE])
        return table.astype(np.float32)

    def _find(self, piece: str) -> list[int]:
        return self._spell(piece) or self._spell(unaccented(piece))

    def _spell(self, piece: str) -> list[int]:
        """The source's rows that spell `piece`, longest first; none if it can't be spelled."""
        if not self._subwords:
            return [self._rows[piece]] if piece in self._rows else []
        rows = []
        while piece:
            end = next((end for end in range(min(len(piece), 32), 0, -1) if piece[:end] in self._rows), 0)
            if not end:
                return []
            rows.append(self._rows[piece[:end]])
            piece = piece[end:]
        return rows
