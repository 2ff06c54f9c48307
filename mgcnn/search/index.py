"""Searching plain strings."""

from __future__ import annotations

import logging
import math
import os
from collections.abc import Iterable
from functools import cached_property
from numbers import Integral, Real
from pathlib import Path
from typing import Self

import numpy as np

from mgcnn.errors import InputError
from mgcnn.files.display import counted
from mgcnn.inference.matcher import Matcher, Ranked
from mgcnn.progress import progress_bar
from mgcnn.search.approximate import ApproximateNeighbours
from mgcnn.search.embedders import Embedder, TableEmbedder, TransformerEmbedder
from mgcnn.search.exact import ExactNeighbours, best_first
from mgcnn.search.folder import IndexContents, load_index, save_index
from mgcnn.search.rescoring import SHORTLIST, Rescorer
from mgcnn.search.rows import NO_ENTRY, Columns, IndexedRows, checked_texts
from mgcnn.search.similarity import Similarity, slices
from mgcnn.vocabulary.transformer import DEFAULT_ENCODER

logger = logging.getLogger(__name__)

EXACT_ENTRIES = 15_000  # up to here, exact search is also the fastest
_TOO_FEW_TO_CLUSTER = 1000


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
        vectors: str | Path | None = DEFAULT_ENCODER,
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
        self._rescorer, self._exact = None if matcher is None else Rescorer(matcher, distinct), exact
        if vectors is None:
            similarity = Similarity.fit(Embedder(), distinct, 1)
        else:
            embedder = (TransformerEmbedder if transformer else TableEmbedder).fit(vectors, distinct, device)
            similarity = Similarity.fit(embedder, distinct, letters)
        self._data = IndexContents(rows, similarity, similarity.embed(distinct, "Reading the texts"))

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
        index._rescorer = None if matcher is None else Rescorer(matcher, index._data.entries.texts)
        return index

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write the folder whole or not at all. A matcher has a folder of its own: give it to `load`."""
        if self._rescorer is not None:
            logger.warning("The matcher is not saved with the index. Give it to Index.load as matcher=.")
        _ = self._neighbours  # built now, so that no later search waits for it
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
        data.entries += data.similarity.embed(rows.distinct()[len(data.entries) :], "Reading the texts")
        data.rows = rows
        if data.approximate is not None:
            data.approximate.extend(data.entries)
        vars(self).pop("_neighbours", None)

    def search(
        self, queries: Iterable[str], top: int = 5, min_score: float | None = None
    ) -> list[list[Ranked]]:
        """For each query, its best rows, best first. An empty query finds none."""
        listed = checked_texts(queries, "queries")
        if min_score is not None:
            _require_number("min_score", min_score, -1, 1)
        if empty := sum(not query.strip() for query in listed):
            logger.warning("%s of the queries had no text, and found nothing.", counted(empty, "row"))
        rows, scores = self._nearest(listed, top, self._rescorer)
        texts, least = self.texts, -math.inf if min_score is None else min_score
        return [
            [Ranked(row, texts[row], score) for row, score in zip(*hits, strict=True) if score >= least]
            if query.strip()
            else []
            for query, *hits in zip(listed, rows.tolist(), scores.tolist(), strict=True)
        ]

    def nearest(self, queries: Iterable[str], top: int) -> tuple[np.ndarray, np.ndarray]:
        """Rows and scores as two arrays [queries, top], without the matcher. A short list gives fewer."""
        return self._nearest(checked_texts(queries, "queries"), top, None)

    def _nearest(
        self, queries: list[str], top: int, rescorer: Rescorer | None
    ) -> tuple[np.ndarray, np.ndarray]:
        require_count("top", top)
        data = self._data
        wanted = min(top if rescorer is None else max(top, SHORTLIST), len(data.entries))
        entries, scores = np.empty((len(queries), wanted), np.int64), np.empty((len(queries), wanted))
        if not entries.size:
            return entries, scores
        step = min(self._neighbours.queries_at_once, data.similarity.embedder.chunk)
        with progress_bar("Searching", len(queries), "queries") as progress:
            for part in slices(len(queries), step):
                found, values = self._neighbours.nearest(data.similarity.embed(queries[part]), wanted)
                if rescorer is not None:
                    candidates = [data.entries[shortlist].texts for shortlist in found]
                    values = rescorer.shortlists(queries[part], candidates, values)
                    found, values = best_first(found, values, wanted)
                entries[part], scores[part] = _copies_first(found, values, data.rows.copies(queries[part]))
                progress.update(len(found))
        return data.rows.expand(entries, scores, top)

    @cached_property
    def _neighbours(self) -> ExactNeighbours | ApproximateNeighbours:
        data = self._data
        most_exact = {None: EXACT_ENTRIES, True: math.inf, False: _TOO_FEW_TO_CLUSTER}[self._exact]
        if len(data.entries) <= most_exact:
            return ExactNeighbours(data.similarity, data.entries)
        data.approximate = data.approximate or ApproximateNeighbours.fit(data.similarity, data.entries)
        return data.approximate


def _copies_first(
    entries: np.ndarray, scores: np.ndarray, copies: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each query's copy takes its own place in the ranking, or else the last, and scores 1."""
    rows = np.flatnonzero(copies != NO_ENTRY)
    is_copy = entries[rows] == copies[rows, None]
    places = np.where(is_copy.any(axis=1), is_copy.argmax(axis=1), -1)
    entries[rows, places], scores[rows, places] = copies[rows], 1
    return best_first(entries, scores, entries.shape[1])


def _require_number(name: str, value: object, low: float, high: float) -> None:
    if not isinstance(value, Real) or not low <= float(value) <= high:
        raise InputError(f"{name} is {value!r}. Give a number from {low:g} to {high:g}.")


def require_count(name: str, value: object) -> None:
    if not isinstance(value, Integral) or int(value) < 1:
        raise InputError(f"{name} is {value!r}. Give a whole number from 1 up.")
