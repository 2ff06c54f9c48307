"""Each record's likeliest partners, found in time that grows only as the tables do."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from mgcnn.progress import progress_bar
from mgcnn.records.comparisons import Side
from mgcnn.records.measures import spelling
from mgcnn.search.approximate import ApproximateNeighbours
from mgcnn.search.exact import ExactNeighbours
from mgcnn.search.ngrams import BUCKETS
from mgcnn.search.similarity import slices

NONE = -1
_ORDERS = 24
_WINDOW = 3  # records on each side of a place in one order
_MOST_EXACT = 6000
_NEAREST = 3  # are compared however far they are
_CLOSE, _CLOSE_SPELLING = 0.6, 0.7


def find_candidates(left: Side, right: Side, top: int, exact: bool) -> np.ndarray:
    """[right records, top]: records of `left`, and NONE where there are too few."""
    found = np.full((len(right), top), NONE, np.int32)
    if not found.size or not len(left):
        return found
    top = min(top, len(left))
    finder = left.finder = left.finder or _finder(left, exact)
    with progress_bar("Finding candidates", len(right), "rows") as progress:
        for part in slices(len(right), finder.queries_at_once):
            if isinstance(finder, SortedNeighbourhoods):
                found[part, :top] = finder.nearest(right.row.words[part], top)
            elif isinstance(finder, ApproximateNeighbours):
                entries, scores = finder.likely_duplicates(right.embedded[part], top)
                found[part, :top] = _promising(left, part, entries, scores) if left is right else entries
            else:
                entries, scores = finder.nearest(right.embedded[part], top)
                found[part, :top] = np.where(scores > 0, entries, NONE)
            progress.update(part.stop - part.start)
    return found


def _promising(side: Side, part: slice, entries: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of each text's neighbours: the nearest few, the close ones, and those that may differ by a typo.

    The longer a list, the more texts resemble each other by chance, and those are the dearest to compare.
    """
    is_far = (scores < _CLOSE) & (np.arange(entries.shape[1]) > _NEAREST) & (entries != NONE)
    rows, places = np.nonzero(is_far)
    spelled = spelling(side.row, side.row, part.start + rows, entries[rows, places])
    is_far[rows, places] = spelled < _CLOSE_SPELLING
    return np.where(is_far, NONE, entries)


def _finder(left: Side, exact: bool) -> Any:
    if exact or len(left) <= _MOST_EXACT:
        return ExactNeighbours(left.similarity, left.embedded)
    if len(left.fields) == 1:  # one text has too few words to go by, if one is misspelled
        return ApproximateNeighbours.fit(left.similarity, left.embedded, for_duplicates=True)
    return SortedNeighbourhoods(left.row.words)


class SortedNeighbourhoods:
    """The records in several orders, each by three of their words, which are drawn by weighted MinHash.

    Records that share rare words lie close in some order. A word that most share crowds no window.
    """

    queries_at_once = 2048

    def __init__(self, words: csr_array) -> None:
        self._words, keys = _unit_rows(words), _keys(words)
        self._orders = np.argsort(keys, axis=1, kind="stable").astype(np.int32)
        keys.sort(axis=1)
        self._keys = keys

    def nearest(self, words: csr_array, top: int) -> np.ndarray:
        """[queries, top]: the records near each query with the highest cosine, and else NONE."""
        keys, words = _keys(words), _unit_rows(words)
        near = np.sort(np.hstack([self._window(order, keys[order]) for order in range(_ORDERS)]))
        near[:, 1:][near[:, 1:] == near[:, :-1]] = NONE
        rows, places = np.nonzero(near != NONE)
        cosines = np.full(near.shape, -1, np.float32)
        cosines[rows, places] = (words[rows] * self._words[near[rows, places]]).sum(axis=1)
        return np.take_along_axis(near, np.argsort(-cosines, axis=1, kind="stable")[:, :top], axis=1)

    def _window(self, order: int, keys: np.ndarray) -> np.ndarray:
        own = self._keys[order]
        places = (np.searchsorted(own, keys)[:, None] + np.arange(-_WINDOW, _WINDOW + 1)).clip(
            0, len(own) - 1
        )
        shares_a_word = own[places] >> 42 == keys[:, None] >> 42
        return np.where(shares_a_word, self._orders[order, places], NONE)


def _unit_rows(vectors: csr_array) -> csr_array:
    lengths = np.repeat(np.sqrt((vectors * vectors).sum(axis=1)), np.diff(vectors.indptr))
    return csr_array(
        (vectors.data / np.maximum(lengths, 1e-6), vectors.indices, vectors.indptr), vectors.shape
    )


def _keys(words: csr_array) -> np.ndarray:
    """[orders, records]: 21 bits for each of three words."""
    filled = np.flatnonzero(np.diff(words.indptr))
    drawn = np.zeros((_ORDERS, words.shape[0]), np.uint32)
    weights, terms = words.data**2 + 1e-3, words.indices.astype(np.uint64)
    for order in range(_ORDERS):
        mixed = (terms + np.uint64(order * BUCKETS + 1)) * np.uint64(0x9E3779B97F4A7C15)
        mixed = (mixed ^ mixed >> 29) * np.uint64(0xBF58476D1CE4E5B9) >> 41
        waits = -np.log((mixed.astype(np.float32) + 0.5) / (1 << 23)) / weights
        # Positive floats sort as their bits do, so the least wait carries its word along.
        least = np.minimum.reduceat(
            waits.view(np.uint32).astype(np.uint64) << 20 | terms, words.indptr[filled]
        )
        drawn[order, filled] = least % BUCKETS + 1
    keys = np.zeros(drawn.shape, np.int64)
    for order, key in enumerate(keys):
        for step in range(3):
            key <<= 21
            key |= drawn[(order + step) % _ORDERS]
    return keys
