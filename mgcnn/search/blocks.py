"""Some entries, laid out to find any query's best among them."""

import numpy as np
from scipy.sparse import csr_array

from mgcnn.kernels import native
from mgcnn.kernels.arrays import empty
from mgcnn.kernels.layouts import ENTRY_TILE, SearchTexts
from mgcnn.search.similarity import Vectors, slices

_QUERIES_AT_ONCE = 128  # even
_COMMON, _MOST_COMMON = 0.05, 512  # the share of texts that a common n-gram is in, and how many count as such
_FOR_ROUNDING = np.float32(1.001)


class Block:
    def __init__(self, entries: Vectors) -> None:
        self._entries, self._postings = entries, entries.ngrams.T.tocsr()

    def best(self, queries: Vectors, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Entries and their scores, each [queries, top], in no order. Of equals, the earlier is taken."""
        scores = queries.embeddings @ self._entries.embeddings.T * self._entries.scales
        scores = scores * queries.scales[:, None] + (queries.ngrams @ self._postings).toarray()
        entries = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        return entries, np.take_along_axis(scores, entries, axis=1)


class TiledBlock:
    """A `Block` that a kernel searches."""

    def __init__(self, entries: Vectors) -> None:
        postings, self._count = entries.ngrams.T.tocsr(), len(entries.scales)
        # The commonest n-grams would be most of a sparse product's work, and are faster held dense.
        frequencies = np.diff(postings.indptr)
        buckets = np.flatnonzero(frequencies > _COMMON * self._count)
        buckets = buckets[np.argsort(-frequencies[buckets], kind="stable")[:_MOST_COMMON]]
        self._places = np.full(len(frequencies), -1, np.int16)
        self._places[buckets] = np.arange(len(buckets))
        common = postings[buckets].toarray().T
        postings.data[np.repeat(self._places >= 0, frequencies)] = 0
        postings.eliminate_zeros()
        lengths = _FOR_ROUNDING * np.sqrt(np.einsum("ij,ij->i", common, common))
        self._entries = SearchTexts(
            _tiles(_paired(entries.embeddings)),
            _tiles(entries.scales[:, None]),
            _tiles(common),
            _tiles(lengths[:, None]),
            _arrays(postings),
        )

    def best(self, queries: Vectors, top: int) -> tuple[np.ndarray, np.ndarray]:
        count, ngrams = len(queries.scales), queries.ngrams
        places = self._places[ngrams.indices]
        kept = np.flatnonzero(places >= 0)
        # As `ngrams[:, buckets]`, without a pass over a million columns.
        common = csr_array(
            (ngrams.data[kept], places[kept], np.searchsorted(kept, ngrams.indptr)), (count, _MOST_COMMON)
        )
        lengths = np.sqrt(common.power(2).sum(axis=1))
        best = np.full((count, min(top, self._count), 2), -np.inf, np.float32)
        # Rows that lay a power of two apart would evict each other from the cache.
        rare = empty(min(count, _QUERIES_AT_ONCE), ENTRY_TILE * (len(self._entries.scales) | 1))
        scores = empty(_QUERIES_AT_ONCE, ENTRY_TILE)
        for part in slices(count, _QUERIES_AT_ONCE):
            embeddings, scales = _paired(queries.embeddings[part]), queries.scales[part]
            some = SearchTexts(
                embeddings, scales, _arrays(common, part.start), lengths[part], _arrays(ngrams, part.start)
            )
            native.call("search.nearest", best[part], some, self._entries, self._count, rare, scores)
        return best[..., 1].astype(np.int64), best[..., 0]


def _paired(embeddings: np.ndarray) -> np.ndarray:
    """Two int16 in the room of each float, with zeros to make the rows and the columns even."""
    return np.pad(embeddings.astype(np.int16), [(0, size % 2) for size in embeddings.shape]).view(np.float32)


def _tiles(rows: np.ndarray) -> np.ndarray:
    """[entries, lines] -> [tiles, lines, ENTRY_TILE]"""
    padded = np.pad(rows, [(0, -len(rows) % ENTRY_TILE), (0, 0)])
    tiles = empty(len(padded) // ENTRY_TILE, rows.shape[1], ENTRY_TILE)
    tiles[:] = padded.reshape(len(tiles), ENTRY_TILE, rows.shape[1]).swapaxes(1, 2)
    return tiles


def _arrays(sparse: csr_array, first_row: int = 0) -> tuple[np.ndarray, ...]:
    """The indices always have one type, so that the kernel is compiled once."""
    places = sparse.indices, sparse.indptr[first_row:]
    return sparse.data, *(each.astype(np.int32, copy=False) for each in places)
