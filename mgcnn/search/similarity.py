"""The score of two texts: the cosine of vectors that join an embedding and character n-grams.

Embeddings are kept as bytes. Their products are then whole numbers, which float32 adds without rounding, so a
score doesn't depend on the texts that it was computed beside.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array, vstack

from mgcnn.progress import progress_bar
from mgcnn.search.embedders import Embedder
from mgcnn.search.ngrams import CharNgrams
from mgcnn.search.normalisation import words
from mgcnn.vocabulary.vectors.fitted import sample_texts

BELOW_A_COPY = 0.9999  # the most that any other text scores
_SPLITS_A_CHARACTER = 0.1, 0.25  # English has about 0.02 for an English model, and Finnish 0.25
_PAIRS_AT_ONCE = 4096
_DENSE_CELLS = 1 << 22


@dataclass
class EmbeddedTexts:
    """N-grams take more room and less time than embeddings, so they are worked out when needed."""

    texts: list[str]
    embeddings: np.ndarray  # [texts, width], int8
    shares: np.ndarray  # [texts], float32: the embedding's share of the text's vector

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: slice | np.ndarray) -> "EmbeddedTexts":
        texts = self.texts[rows] if isinstance(rows, slice) else [self.texts[row] for row in rows.tolist()]
        return EmbeddedTexts(texts, self.embeddings[rows], self.shares[rows])

    def __add__(self, more: "EmbeddedTexts") -> "EmbeddedTexts":
        embeddings = np.concatenate([self.embeddings, more.embeddings])
        return EmbeddedTexts(self.texts + more.texts, embeddings, np.concatenate([self.shares, more.shares]))


class Vectors(NamedTuple):
    """A text's vector, of length 1, is its embedding times its scale, followed by its n-grams."""

    embeddings: np.ndarray  # [texts, width], whole numbers in float32
    scales: np.ndarray  # [texts]
    ngrams: csr_array  # [texts, BUCKETS]


@dataclass
class Similarity:
    embedder: Embedder
    ngrams: CharNgrams
    ngram_share: float  # of a text that the embedder can read; users know it as `letters`

    @classmethod
    def fit(cls, embedder: Embedder, texts: Sequence[str], ngram_share: float | None) -> Self:
        share = suited_share(embedder, texts) if ngram_share is None else float(ngram_share)
        return cls(embedder, CharNgrams.fit(texts), share)

    def embed(self, texts: list[str], description: str | None = None) -> EmbeddedTexts:
        embeddings = np.empty((len(texts), self.embedder.width), np.int8)
        shares = np.zeros(len(texts), np.float32)
        with progress_bar(description, len(texts)) as progress:
            for part in slices(len(texts) if self.embedder.width else 0, self.embedder.chunk):
                readable, read = self.embedder.alphabet.readable(texts[part])
                vectors, tokens = self.embedder.embed(readable)
                largest = np.abs(vectors).max(axis=1)
                embeddings[part] = np.rint(vectors * (127 / np.maximum(largest, 1e-12))[:, None])
                shares[part] = (
                    np.minimum(1 - self.ngram_share, _fluency(readable, tokens)) * read * (largest > 0)
                )
                progress.update(len(vectors))
        return EmbeddedTexts(texts, embeddings, shares)

    def vectors(self, texts: EmbeddedTexts) -> Vectors:
        embeddings, ngrams = texts.embeddings.astype(np.float32), self.ngrams.encode(texts.texts)
        scales = np.sqrt(texts.shares / np.maximum(np.einsum("ij,ij->i", embeddings, embeddings), 1))
        ngrams.data *= np.repeat(np.sqrt(1 - texts.shares), np.diff(ngrams.indptr))
        return Vectors(embeddings, scales, ngrams)

    def pairs(self, a: EmbeddedTexts, b: EmbeddedTexts, rows_a: np.ndarray, rows_b: np.ndarray) -> np.ndarray:
        """The score of each `a[rows_a[i]]` with `b[rows_b[i]]`."""
        scores = np.empty(len(rows_a), np.float32)
        for part in slices(len(scores), _PAIRS_AT_ONCE):
            x, y = self._gather(a, rows_a[part]), self._gather(b, rows_b[part])
            products = np.einsum("ij,ij->i", x.embeddings, y.embeddings)
            scores[part] = products * (x.scales * y.scales) + (x.ngrams * y.ngrams).sum(axis=1)
        return as_scores(scores)

    def matrix(self, a: EmbeddedTexts, b: EmbeddedTexts) -> np.ndarray:
        """[a, b], for a few texts in `a`."""
        x = self.vectors(a)
        y = x if b is a else self.vectors(b)
        scores = x.embeddings @ y.embeddings.T * np.outer(x.scales, y.scales)
        # Near copies share most of their n-grams, so one side is made dense, with only the columns in use.
        both = vstack([x.ngrams, y.ngrams], format="csr")
        used, columns = np.unique(both.indices, return_inverse=True)
        both = csr_array((both.data, columns, both.indptr), shape=(both.shape[0], len(used)))
        left, right = both[: len(a)], both[len(a) :]
        for part in slices(len(a), 1 + _DENSE_CELLS // (1 + len(used))):
            scores[part] += (right @ left[part].T.toarray()).T
        return as_scores(scores)

    def _gather(self, texts: EmbeddedTexts, rows: np.ndarray) -> Vectors:
        distinct, places = np.unique(rows, return_inverse=True)
        return Vectors(*(part[places] for part in self.vectors(texts[distinct])))


def slices(count: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def as_scores(cosines: np.ndarray) -> np.ndarray:
    """To four places, so that a printed score can be a threshold. It is for callers to give a copy its 1."""
    return cosines.astype(np.float64).round(4).clip(-1, BELOW_A_COPY)


def _fluency(texts: list[str], tokens: np.ndarray) -> np.ndarray:
    """The most that an embedding may count: little if the model cuts the text into scraps.

    It finds such numbers, codes and foreign words all alike. Other scripts have short tokens by nature.
    """
    splits = tokens - np.array([text.count(" ") + 1 for text in texts])
    rates = splits / np.array([len(text) + 1 if text.isascii() else np.inf for text in texts])
    return np.interp(rates, _SPLITS_A_CHARACTER, (1, 0.15))


def suited_share(embedder: Embedder, texts: Sequence[str]) -> float:
    """N-grams count for more, the more of the texts is names, numbers or a language that the model lacks."""
    counts = Counter(words(embedder.alphabet.readable(sample_texts(texts))[0]))
    sizes = np.array([len(word) * count for word, count in counts.items()])
    known = (embedder.token_counts(list(counts)) == 1) & np.array(
        [not word.isdigit() for word in counts], bool
    )
    unknown = sizes[~known].sum() / max(sizes.sum(), 1)
    return round(min(0.1 + 1.5 * float(unknown), 0.85), 2)
