"""Approximate neighbours: Faiss proposes a shortlist from short vectors, which is then scored exactly."""

import math
from pathlib import Path
from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array

from mgcnn.search.exact import best_first
from mgcnn.search.similarity import Encoded, Similarity
from mgcnn.vocabulary.transformer import progress_bar, unit_rows

_MEANING_WIDTH = 128  # the main axes of the entries' meanings
_LETTERS_WIDTH = 128  # a count sketch of their letters
_MOST_CELLS = 1024
_SAMPLE = 40 * _MOST_CELLS
_CHUNK = 8192
# However many entries there are, a query reads no more codes than this. Duplicates lie in fewer cells than
# answers do, and every entry looks for them, so they get less, and time grows only as the list does.
_CODES_READ, _CODES_READ_FOR_DUPLICATES = 400_000, 16_000
_MOST_CELLS_FOR_DUPLICATES = 64  # each has a cost of its own, however small it is
_CODES_A_HIT = 20
_SHORTLIST = 64
_ERROR = 0.2  # how far a short vector's score may fall below the true one


class ApproximateNeighbours:
    queries_at_once = 4096

    def __init__(self, similarity: Similarity, axes: np.ndarray, cells: Any) -> None:
        self._similarity, self._axes, self._cells = similarity, axes, cells
        self._entries = Encoded([], np.empty((0, len(axes)), np.int8))

    @classmethod
    def fit(cls, similarity: Similarity, entries: Encoded) -> Self:
        import faiss

        sample = entries[np.random.default_rng(0).permutation(len(entries))[:_SAMPLE]]
        meanings = unit_rows(sample.meanings.astype(np.float32))
        axes = np.linalg.eigh(meanings.T @ meanings).eigenvectors[:, ::-1][:, :_MEANING_WIDTH].copy()
        neighbours = cls(similarity, axes, None)
        vectors = neighbours._shorten(sample)
        layout = f"IVF{max(len(sample) // 40, 1)},PQ{vectors.shape[1] // 2}x4fs"
        neighbours._cells = faiss.index_factory(vectors.shape[1], layout, faiss.METRIC_INNER_PRODUCT)
        neighbours._cells.cp.niter = 6
        neighbours._cells.train(vectors)
        neighbours.extend(entries)
        return neighbours

    def extend(self, entries: Encoded) -> None:
        """Take `entries`, which start with those that are here already."""
        self._entries = entries
        with progress_bar("Indexing", len(entries) - self._cells.ntotal) as progress:
            for start in range(self._cells.ntotal, len(entries), _CHUNK):
                self._cells.add(vectors := self._shorten(entries[start : start + _CHUNK]))
                progress.update(len(vectors))

    def nearest(
        self, queries: Encoded, top: int, floor: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Entries and their scores, each [queries, top], best first.

        A `floor` asks for duplicates that score that much. Other entries may then score -inf.
        """
        import faiss

        cell_size = len(self._entries) / self._cells.nlist
        if floor is None:
            wanted, probes, floor = max(_SHORTLIST, 2 * top), _CODES_READ / cell_size, -np.inf
        else:
            wanted, probes = top, min(_CODES_READ_FOR_DUPLICATES / cell_size, _MOST_CELLS_FOR_DUPLICATES)
        wanted = min(wanted, len(self._entries))
        settings = faiss.SearchParametersIVF()
        settings.nprobe = math.ceil(max(probes, _CODES_A_HIT * wanted / cell_size))
        vectors = self._shorten(queries)
        guesses, entries = self._cells.search(vectors, wanted, params=settings)
        if (short := entries[:, -1] < 0).any():  # their cells were nearly empty
            settings.nprobe = self._cells.nlist
            guesses[short], entries[short] = self._cells.search(vectors[short], wanted, params=settings)
        likely = (entries >= 0) & (guesses >= floor - _ERROR)
        scores = np.full(entries.shape, -np.inf)
        scores[likely] = self._similarity.pairs(
            queries, self._entries, np.nonzero(likely)[0], entries[likely]
        )
        return best_first(entries, scores, top)

    def save(self, folder: Path) -> None:
        import faiss

        np.save(folder / "axes.npy", self._axes)
        faiss.serialize_index(self._cells).tofile(folder / "neighbours.faiss")

    @classmethod
    def load(cls, folder: Path, similarity: Similarity, entries: Encoded) -> Self:
        import faiss

        cells = faiss.deserialize_index(np.fromfile(folder / "neighbours.faiss", np.uint8))
        if cells.ntotal != len(entries):
            raise ValueError("its neighbours don't fit its entries")
        neighbours = cls(similarity, np.load(folder / "axes.npy"), cells)
        neighbours.extend(entries)
        return neighbours

    def _shorten(self, texts: Encoded) -> np.ndarray:
        """Vectors whose products are close to the texts' scores."""
        weight, letters = self._similarity.weight, self._similarity.letters.encode(texts.texts)
        width = _MEANING_WIDTH + _LETTERS_WIDTH - self._axes.shape[1]  # with what the meanings leave free
        signed = np.where(letters.indices & 1, letters.data, -letters.data)
        sketch = csr_array((signed, (letters.indices >> 1) % width, letters.indptr), (len(texts), width))
        meanings = unit_rows(texts.meanings.astype(np.float32) @ self._axes)
        vectors = np.hstack([(1 - weight) ** 0.5 * meanings, weight**0.5 * unit_rows(sketch.toarray())])
        vectors[~vectors.any(axis=1), -1] = 1  # Faiss finds nothing at all for a vector of zeros
        return vectors
