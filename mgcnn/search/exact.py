"""Exact neighbours: every query is scored with every entry."""

import math
from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from mgcnn.search.similarity import EmbeddedTexts, Similarity, as_scores, slices

_BLOCK_ENTRIES = 16_384  # bounds the memory of a search that is told to be exact at any size
_BLOCKS_KEPT = 4
_BLOCK_SCORES = 2_000_000
_COMMON, _MOST_COMMON = 0.05, 512  # the share of texts that a common n-gram is in, and how many count as such


class ExactNeighbours:
    queries_at_once = 4096

    def __init__(self, similarity: Similarity, entries: EmbeddedTexts) -> None:
        self._similarity, self._entries = similarity, entries
        self._kept: dict[int, _Block] = {}

    def cost(self, queries: int, encoding: float) -> float:
        """In microseconds, as fitted to timings. `encoding` is that of one text's n-grams."""
        entries, width = self._entries.embeddings.shape
        kept = min(entries, _BLOCKS_KEPT * _BLOCK_ENTRIES)
        laid_out = kept * (not self._kept) + (entries - kept) * math.ceil(queries / self.queries_at_once)
        return laid_out * encoding + entries * (0.15 + queries * (0.002 + encoding / 800 + width / 42_000))

    def nearest(self, queries: EmbeddedTexts, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Entries and their scores, each [queries, top], best first."""
        embeddings, scales, ngrams = self._similarity.vectors(queries)
        found = np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0))
        for block in self._blocks():
            step = max(_BLOCK_SCORES // len(block.scales), 32)
            common, parts = block.common_columns(ngrams), []
            for part in slices(len(queries), step):
                scores = embeddings[part] @ block.embeddings.T
                scores *= block.scales
                scores *= scales[part, None]
                scores += (ngrams[part] @ block.rare).toarray()
                scores += common[part] @ block.common
                parts.append(_best_columns(scores, top))
            columns, best = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
            found = best_first(
                np.hstack([found[0], block.start + columns]), np.hstack([found[1], as_scores(best)]), top
            )
        return found

    def _blocks(self) -> Iterator["_Block"]:
        for start in range(0, len(self._entries), _BLOCK_ENTRIES):
            block = self._kept.get(start) or _Block(self._similarity, self._entries, start)
            if start < _BLOCKS_KEPT * _BLOCK_ENTRIES:
                self._kept[start] = block
            yield block


class _Block:
    """Some entries, laid out for products."""

    def __init__(self, similarity: Similarity, entries: EmbeddedTexts, start: int) -> None:
        self.start = start
        self.embeddings, self.scales, ngrams = similarity.vectors(entries[start : start + _BLOCK_ENTRIES])
        ngrams = ngrams.T.tocsr()
        # The commonest n-grams would be most of a sparse product's work, and are faster held dense.
        frequencies = similarity.ngrams.frequencies
        buckets = np.flatnonzero(frequencies > _COMMON * similarity.ngrams.texts)
        buckets = buckets[np.argsort(-frequencies[buckets], kind="stable")[:_MOST_COMMON]]
        self._places = np.full(len(frequencies), -1, np.int16)
        self._places[buckets] = np.arange(len(buckets))
        self.common = ngrams[buckets].toarray()
        ngrams.data[np.repeat(self._places >= 0, np.diff(ngrams.indptr))] = 0
        ngrams.eliminate_zeros()
        self.rare = ngrams

    def common_columns(self, ngrams: csr_array) -> csr_array:
        """`ngrams[:, buckets]`, without a pass over a million columns."""
        places = self._places[ngrams.indices]
        kept = np.flatnonzero(places >= 0)
        parts = ngrams.data[kept], places[kept], np.searchsorted(kept, ngrams.indptr)
        return csr_array(parts, shape=(ngrams.shape[0], len(self.common)))


def _best_columns(scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's best, in no order. `scores` is spoilt."""
    top = min(top, scores.shape[1])
    if top > 32:
        columns = np.argpartition(scores, -top, axis=1)[:, -top:]
        return columns, np.take_along_axis(scores, columns, axis=1)
    # A few passes of argmax are much faster than one of argpartition.
    rows = np.arange(len(scores))
    columns, best = np.empty((len(scores), top), np.int64), np.empty((len(scores), top), np.float32)
    for place in range(top):
        columns[:, place] = chosen = scores.argmax(axis=1)
        best[:, place] = scores[rows, chosen]
        scores[rows, chosen] = -np.inf
    return columns, best


def best_first(entries: np.ndarray, scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The `top` of each row in order. Of equal scores, the earlier entry comes first."""
    order = np.lexsort((entries, -scores), axis=1)[:, :top]
    return np.take_along_axis(entries, order, axis=1), np.take_along_axis(scores, order, axis=1)
