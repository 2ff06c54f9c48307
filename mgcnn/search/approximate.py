"""Approximate neighbours: an inverted file of short vectors proposes a shortlist, which is scored exactly.

It is plain NumPy because Faiss brings an OpenMP library, which aborts beside PyTorch's on macOS.
"""

import math
from functools import cached_property
from pathlib import Path
from typing import Self

import numpy as np
from scipy.sparse import csr_array

from mgcnn.progress import progress_bar
from mgcnn.search.exact import best_first
from mgcnn.search.similarity import EmbeddedTexts, Similarity, slices
from mgcnn.vocabulary.transformer import unit_rows

_WIDTH = 256  # of a short vector: the main axes of the embeddings, and then a count sketch of the n-grams
_AXES = 128
_SAMPLE = 40_000
_FINE_CELL, _MOST_CELLS, _SAMPLE_A_CELL = 500, 2048, 60
_K_MEANS_ROUNDS = 6
_CHUNK = 2048
# However many entries there are, a query reads about this many short vectors. Duplicates lie in fewer cells
# than answers do, and every entry looks for them, so they get less, and time grows only as the list does.
_READ, _READ_FOR_DUPLICATES = 300_000, 16_000
_READ_A_HIT = 20
_SHORTLIST = 48
_LEAST_FOR_DUPLICATES = 0.2  # of a short vector's score, which may fall 0.15 below the true one
_BYTE = 127


class ApproximateNeighbours:
    queries_at_once = 32_768  # each batch turns every short vector into floats again

    def __init__(self, similarity: Similarity, axes: np.ndarray, centroids: np.ndarray) -> None:
        self._similarity, self._axes, self._centroids = similarity, axes, centroids
        self._codes = np.empty((0, _WIDTH), np.int8)  # each entry's short vector
        self._cells = np.empty(0, np.int32)  # each entry's nearest centroid

    @classmethod
    def fit(cls, similarity: Similarity, entries: EmbeddedTexts, for_duplicates: bool = False) -> Self:
        """Finer cells take longer to make, which pays when every entry is a query."""
        cells, sampled = _usual_cells(len(entries)), _SAMPLE
        if for_duplicates and (finer := min(len(entries) // _FINE_CELL, _MOST_CELLS)) > cells:
            cells, sampled = finer, max(sampled, _SAMPLE_A_CELL * finer)
        sample = entries[np.random.default_rng(0).permutation(len(entries))[:sampled]]
        embeddings = unit_rows(sample.embeddings.astype(np.float32))
        axes = np.linalg.eigh(embeddings.T @ embeddings).eigenvectors[:, ::-1][:, :_AXES].copy()
        centroids = _k_means(_shorten(similarity, axes, sample), cells)
        neighbours = cls(similarity, axes, centroids)
        neighbours.extend(entries)
        return neighbours

    @staticmethod
    def building_cost(entries: int, encoding: float) -> float:
        """In the terms of `ExactNeighbours.cost`."""
        return (entries + min(entries, _SAMPLE)) * (8 + 1.3 * encoding)

    @staticmethod
    def cost(entries: int, queries: int, top: int, encoding: float) -> float:
        return min(entries, _READ) * (0.5 + queries / 95) + queries * max(_SHORTLIST, 2 * top) * encoding

    def extend(self, entries: EmbeddedTexts) -> None:
        """Take `entries`, which start with those that are here already."""
        self._entries, new = entries, entries[len(self._codes) :]
        codes, cells = np.empty((len(new), _WIDTH), np.int8), np.empty(len(new), np.int32)
        with progress_bar("Indexing", len(new)) as progress:
            for part in slices(len(new), _CHUNK):
                vectors = _shorten(self._similarity, self._axes, new[part])
                codes[part], cells[part] = np.rint(_BYTE * vectors), (vectors @ self._centroids.T).argmax(1)
                progress.update(len(vectors))
        self._codes, self._cells = np.concatenate([self._codes, codes]), np.concatenate([self._cells, cells])
        vars(self).pop("_members", None)

    def nearest(self, queries: EmbeddedTexts, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Entries and their scores, each [queries, top], best first."""
        wanted = min(max(_SHORTLIST, 2 * top), len(self._entries))
        vectors = _shorten(self._similarity, self._axes, queries) / _BYTE
        entries = self._shortlists(vectors, wanted, _READ, -2)[0]
        if (short := (entries < 0).any(axis=1)).any():  # their cells were nearly empty
            entries[short] = self._shortlists(vectors[short], wanted, len(self._entries), -2)[0]
        rows = np.repeat(np.arange(len(entries)), wanted)
        scores = self._similarity.pairs(queries, self._entries, rows, entries.ravel())
        return best_first(entries, scores.reshape(entries.shape), top)

    def likely_duplicates(self, queries: EmbeddedTexts, top: int) -> tuple[np.ndarray, np.ndarray]:
        """As `nearest`, but with the short vectors' rough scores. Places left over come last, as -1."""
        vectors = _shorten(self._similarity, self._axes, queries) / _BYTE
        # It takes as many cells to find a duplicate if they are finer, so there is less to read.
        read = _READ_FOR_DUPLICATES * _usual_cells(len(self._entries)) // len(self._centroids)
        return best_first(*self._shortlists(vectors, top, read, _LEAST_FOR_DUPLICATES), top)

    def save(self, folder: Path) -> None:
        arrays = {
            "axes": self._axes,
            "centroids": self._centroids,
            "codes": self._codes,
            "cells": self._cells,
        }
        for name, array in arrays.items():
            np.save(folder / f"{name}.npy", array)

    @classmethod
    def load(cls, folder: Path, similarity: Similarity, entries: EmbeddedTexts) -> Self:
        neighbours = cls(similarity, np.load(folder / "axes.npy"), np.load(folder / "centroids.npy"))
        neighbours._codes, neighbours._cells = np.load(folder / "codes.npy"), np.load(folder / "cells.npy")
        neighbours._entries = entries
        if not len(neighbours._codes) == len(neighbours._cells) == len(entries):
            raise ValueError("its neighbours don't fit its entries")
        return neighbours

    def _shortlists(
        self, vectors: np.ndarray, size: int, read: int, least: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each [vectors, size]: the best entries above `least` of about `read`, or -1, and their scores."""
        probes = math.ceil(max(read, _READ_A_HIT * size) * len(self._centroids) / len(self._entries))
        entries = np.full((len(vectors), size), -1)
        best = np.full(entries.shape, least, np.float32)
        bars = best[:, 0].copy()  # what an entry must pass to get onto each shortlist
        nearest_cells = np.concatenate(
            [
                _best_columns(vectors[part] @ self._centroids.T, probes)
                for part in slices(len(vectors), _CHUNK)
            ]
        )
        # The nearest cells come first, as they raise the bars so far that few of the rest need sorting.
        for cells in np.split(nearest_cells, [4], axis=1):
            for cell, places in enumerate(_places(cells.ravel(), len(self._centroids))):
                for part in slices(len(self._members[cell]) if len(places) else 0, _CHUNK):
                    rows, members = places // cells.shape[1], self._members[cell][part]
                    scores = vectors[rows] @ self._codes.take(members, axis=0).astype(np.float32).T
                    passed = scores.max(axis=1) > bars[rows]
                    rows, scores = rows[passed], np.hstack([best[rows[passed]], scores[passed]])
                    kept = np.argpartition(scores, -size, axis=1)[:, -size:]
                    earlier = np.take_along_axis(entries[rows], np.minimum(kept, size - 1), axis=1)
                    entries[rows] = np.where(kept < size, earlier, members[np.maximum(kept - size, 0)])
                    best[rows] = np.take_along_axis(scores, kept, axis=1)
                    bars[rows] = best[rows, 0]
        return entries, best

    @cached_property
    def _members(self) -> list[np.ndarray]:
        return _places(self._cells, len(self._centroids))


def _usual_cells(entries: int) -> int:
    return min(math.isqrt(entries), 1024)


def _best_columns(scores: np.ndarray, count: int) -> np.ndarray:
    columns = np.argpartition(-scores, min(count, scores.shape[1]) - 1, axis=1)[:, :count]
    return np.take_along_axis(columns, np.argsort(-np.take_along_axis(scores, columns, axis=1)), axis=1)


def _places(numbers: np.ndarray, count: int) -> list[np.ndarray]:
    """Where each number below `count` occurs."""
    return np.split(np.argsort(numbers, kind="stable"), np.bincount(numbers, minlength=count).cumsum()[:-1])


def _shorten(similarity: Similarity, axes: np.ndarray, texts: EmbeddedTexts) -> np.ndarray:
    """Vectors whose products are close to the texts' scores."""
    embeddings, _, ngrams = similarity.vectors(texts)
    width, shares = _WIDTH - axes.shape[1], texts.shares[:, None]
    signed = np.where(ngrams.indices & 1, ngrams.data, -ngrams.data)
    sketch = csr_array((signed, (ngrams.indices >> 1) % width, ngrams.indptr), (len(texts), width)).toarray()
    return np.hstack([shares**0.5 * unit_rows(embeddings @ axes), (1 - shares) ** 0.5 * unit_rows(sketch)])


def _k_means(vectors: np.ndarray, count: int) -> np.ndarray:
    """Centroids of length 1, from `vectors` in random order. scikit-learn's would load OpenMP."""
    centroids = vectors[:count]
    for _ in range(_K_MEANS_ROUNDS):
        cells = np.concatenate(
            [(vectors[part] @ centroids.T).argmax(1) for part in slices(len(vectors), _CHUNK)]
        )
        centroids = unit_rows(np.stack([vectors[rows].sum(axis=0) for rows in _places(cells, count)]))
    return centroids
