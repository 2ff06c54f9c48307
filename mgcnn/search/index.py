"""Searching plain strings."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Iterable
from functools import cached_property
from itertools import chain, compress
from numbers import Integral, Real
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from mgcnn.errors import InputError
from mgcnn.files.display import counted
from mgcnn.inference.matcher import Matcher, Ranked
from mgcnn.progress import progress_bar
from mgcnn.search.embedders import AUTOMATIC, Embedder, fit_embedder
from mgcnn.search.exact import best_first
from mgcnn.search.folder import IndexContents, load_index, save_index
from mgcnn.search.neighbours import Neighbours
from mgcnn.search.passages import Passages
from mgcnn.search.rescoring import SHORTLIST, Rescorer
from mgcnn.search.rows import NO_ENTRY, Columns, IndexedRows, checked_texts
from mgcnn.search.similarity import Similarity, slices

logger = logging.getLogger(__name__)


class Hit(Ranked):
    """A row that was found. It still unpacks as (index, text, score)."""

    part: str | None = None

    @property
    def passage(self) -> str:
        """The part of a long text that matched best, or all of a short one."""
        return self.part or self.text


class _Found(NamedTuple):
    """For each query, its best entries."""

    passages: np.ndarray  # [queries, top]: the best of each entry
    scores: np.ndarray


class SearchIndex:
    """A list of texts to search and deduplicate, by embeddings and character n-grams. It needs no labels.

    Args:
        texts: The entries. An empty one keeps its place, and matches nothing.
        transformer: Have the transformer read every text, which is better and much slower.
        matcher: A trained model that rescores the best candidates.
        vectors: The Hugging Face model, or its folder, that embeds texts. None compares n-grams alone.
        letters: The n-grams' share of a score, from 0 to 1. By default it suits itself to the texts.
        exact: Score every entry even in a long list, or (False) only likely ones even in a short one.
        columns: The table that the texts came from, as a DataFrame or a dict of columns.
        device: Where the transformer runs, such as cpu or cuda:0.
    """

    def __init__(
        self,
        texts: Iterable[str],
        *,
        transformer: bool = False,
        matcher: Matcher | None = None,
        vectors: str | Path | None = AUTOMATIC,
        letters: float | None = None,
        exact: bool | None = None,
        columns: Columns | None = None,
        device: str = "cpu",
    ) -> None:
        if vectors is None and (transformer or letters not in (None, 1)):
            raise InputError(
                "with no vectors, only letters are compared. Leave out --transformer and --letters."
            )
        if letters is not None:
            _require_number("letters", letters, 0, 1)
        rows = IndexedRows().extended(checked_texts(texts, "texts"), columns)
        distinct = rows.distinct()
        passages = Passages.of(distinct)
        distinct = passages.texts(distinct)
        self._rescorer, self._exact = None if matcher is None else Rescorer(matcher, distinct), exact
        if vectors is None:
            similarity = Similarity.fit(Embedder(), distinct, 1)
        else:
            embedder = fit_embedder(vectors, transformer, distinct, device)
            similarity = Similarity.fit(embedder, distinct, letters)
        self._data = IndexContents(
            rows, similarity, passages, similarity.embed(distinct, "Reading the texts")
        )

    @classmethod
    def load(
        cls,
        folder: str | os.PathLike[str],
        *,
        matcher: Matcher | None = None,
        exact: bool | None = None,
        device: str = "cpu",
    ) -> Self:
        index = cls.__new__(cls)
        index._data, index._exact = load_index(folder, device), exact
        index._rescorer = None if matcher is None else Rescorer(matcher, index._data.embedded.texts)
        return index

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the folder whole or not at all. A matcher has a folder of its own: give it to `load`."""
        if self._rescorer is not None:
            logger.warning("The matcher is not saved with the index. Give it to Index.load as matcher=.")
        self._neighbours.prepare()
        save_index(self._data, Path(folder))

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def texts(self) -> list[str]:
        return self._data.rows.texts

    @property
    def columns(self) -> dict[str, list[str]]:
        return self._data.rows.columns

    @property
    def text_columns(self) -> list[str]:
        """The `--text` that the texts were read with, which `mgcnn index --add` uses again."""
        return self._data.text_columns

    @property
    def text_column(self) -> str | None:
        """The one of `columns` that holds the texts, if there is one."""
        return self._data.rows.text_column()

    @property
    def has_long_texts(self) -> bool:
        return not self._data.passages.are_whole

    @property
    def letters(self) -> float:
        return self._data.similarity.ngram_share

    @property
    def embedder(self) -> Embedder:
        return self._data.similarity.embedder

    @property
    def transformer(self) -> bool:
        return self.embedder.kind == "transformer"

    def add(self, texts: Iterable[str], columns: Columns | None = None) -> None:
        """Append entries. What was fitted to the first ones is kept, so no earlier score changes."""
        data = self._data
        rows = data.rows.extended(checked_texts(texts, "texts"), columns)
        new = rows.distinct()[len(data.passages.counts) :]
        passages = Passages.of(new)
        data.embedded += data.similarity.embed(passages.texts(new), "Reading the texts")
        data.rows, data.passages = rows, data.passages + passages
        if data.approximate is not None:
            data.approximate.extend(data.embedded)
        vars(self).pop("_neighbours", None)

    def search(self, queries: Iterable[str], top: int = 5, min_score: float | None = None) -> list[list[Hit]]:
        """For each query, its best rows, best first. An empty query finds none."""
        listed = checked_texts(queries, "queries")
        if min_score is not None:
            _require_number("min_score", min_score, -1, 1)
        if empty := sum(not query.strip() for query in listed):
            logger.warning("%s of the queries had no text, and found nothing.", counted(empty, "row"))
        found = self._nearest(listed, top, self._rescorer)
        rows, places = self._rows(found, top)
        scores, texts = np.take_along_axis(found.scores, places, axis=1), self.texts
        hits = [
            [Hit(row, texts[row], score) for row, score in zip(*best, strict=True)]
            for best in zip(rows.tolist(), scores.tolist(), strict=True)
        ]
        if self.has_long_texts:
            passages = np.take_along_axis(found.passages, places, axis=1).ravel()
            is_long = self._data.passages.counts[self._data.passages.spans[passages, 0]] > 1
            for hit, passage in compress(zip(chain.from_iterable(hits), passages, strict=True), is_long):
                hit.part = self._data.embedded.texts[passage]
        least = -math.inf if min_score is None else min_score
        return [
            [hit for hit in best if hit.score >= least] if query.strip() else []
            for query, best in zip(listed, hits, strict=True)
        ]

    def nearest(self, queries: Iterable[str], top: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores as two arrays [queries, top], without the matcher. A short list gives fewer."""
        found = self._nearest(checked_texts(queries, "queries"), top, None)
        rows, places = self._rows(found, top)
        return rows, np.take_along_axis(found.scores, places, axis=1)

    def _rows(self, found: _Found, top: int) -> tuple[np.ndarray, np.ndarray]:
        return self._data.rows.expand(self._data.passages.spans[found.passages, 0], top)

    def _nearest(self, queries: list[str], top: int, rescorer: Rescorer | None) -> _Found:
        require_count("top", top)
        data = self._data
        wanted = min(top if rescorer is None else max(top, SHORTLIST), len(data.passages.counts))
        best = _Found(np.empty((len(queries), wanted), np.int64), np.empty((len(queries), wanted)))
        if not best.scores.size:
            return best
        finder = self._neighbours.choose(len(Passages.of(queries)), wanted)
        with progress_bar("Searching", len(queries), "queries") as progress:
            for part in slices(len(queries), min(finder.queries_at_once, data.similarity.embedder.chunk)):
                asked = Passages.of(queries[part])
                embedded = data.similarity.embed(asked.texts(queries[part]))
                found, sources, scores = data.passages.nearest(finder, asked, embedded, wanted)
                if rescorer is not None:
                    pairs = zip(
                        embedded[sources.ravel()].texts, data.embedded[found.ravel()].texts, strict=True
                    )
                    found, scores = best_first(found, rescorer.shortlists(list(pairs), scores), wanted)
                best.passages[part], best.scores[part] = self._copies_first(queries[part], found, scores)
                progress.update(len(found))
        return best

    def _copies_first(
        self, queries: list[str], found: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each query's copy takes its own place in the ranking, or else the last, and scores 1."""
        copies, passages = self._data.rows.copies(queries), self._data.passages
        rows = np.flatnonzero(copies != NO_ENTRY)
        is_copy = passages.spans[found[rows], 0] == copies[rows, None]
        places = np.where(is_copy.any(axis=1), is_copy.argmax(axis=1), -1)
        found[rows, places], scores[rows, places] = passages.firsts[copies[rows]], 1
        return best_first(found, scores, found.shape[1])

    @cached_property
    def _neighbours(self) -> Neighbours:
        return Neighbours(self._data, self._exact)


def _require_number(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} is {value!r}. Give a number from {low:g} to {high:g}.")


def require_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} is {value!r}. Give a whole number from 1 up.")
