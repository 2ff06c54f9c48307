"""Pairs of records as numbers: each field's measures, those of the whole row, and what models make of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, Literal, Self

import numpy as np
from scipy.sparse import csr_array

from mgcnn.progress import progress_bar
from mgcnn.records.encoding import Encoded, Rarity, Records
from mgcnn.records.fields import Field
from mgcnn.records.measures import ValuePairs
from mgcnn.search.embedders import Embedder
from mgcnn.search.rescoring import Rescorer
from mgcnn.search.similarity import EmbeddedTexts, Similarity, slices

ROW = -1  # in place of a field's number: the whole row
PAIRS_AT_ONCE = 100_000
_OF_WORDS = "words", "all_words", "rare_words", "no_other_words", "codes", "all_codes"
_OF_TEXT = "equal", "agreement", "spelling", "ngrams", "numbers", "unchanged", *_OF_WORDS
_MEASURES = {
    "prose": _OF_TEXT,
    "name": _OF_TEXT,
    "code": ("equal", "agreement", "spelling", "within"),
    "date": ("equal", "agreement", "spelling"),
    "number": ("equal", "agreement", "nearness"),
}
_COMMON_WORD = 3  # records
_MATCHER_SOFTNESS = 3.0

Task = Literal["link", "dedupe"]


@dataclass
class Comparisons:
    """[pairs, measures], from 0 to 1. A measure is NaN where it has nothing to compare, as with a blank."""

    names: dict[tuple[int, str], int]  # the column of each field's measure
    values: np.ndarray

    def __len__(self) -> int:
        return len(self.values)

    def __call__(self, field: int, measure: str, blank: float = np.nan) -> np.ndarray:
        if (field, measure) not in self.names:
            return np.full(len(self), blank, np.float32)
        column = self.values[:, self.names[field, measure]].astype(np.float32)
        return np.where(np.isnan(column), np.float32(blank), column)

    def take(self, pairs: np.ndarray | slice) -> "Comparisons":
        return Comparisons(self.names, self.values[pairs])


@dataclass
class Side:
    """One table, ready to be compared."""

    records: Records
    fields: list[Encoded]
    row: Encoded
    similarity: Similarity
    finder: Any = None  # of candidates among these rows, kept once it is built

    def __len__(self) -> int:
        return len(self.records)

    @cached_property
    def embedded(self) -> EmbeddedTexts:
        texts = self.records.spellings if self.similarity.embedder.width else self.row.values.tolist()
        return self.similarity.embed(texts, "Reading the rows")


@dataclass
class Comparer:
    task: Task
    fields: list[Field]
    rarities: list[Rarity]  # of each field, and then of the whole row
    embedder: Embedder
    ngram_share: float
    rescorer: Rescorer | None = None

    @classmethod
    def fit(
        cls,
        fields: list[Field],
        tables: list[Records],
        embedder: Embedder,
        ngram_share: float,
        rescorer: Rescorer | None,
    ) -> Self:
        rarities = []
        for place, field in enumerate(fields):
            values = np.concatenate([table.values[place] for table in tables])
            counts = [np.bincount(t.ids[:, place], minlength=len(t.values[place])) for t in tables]
            rarities.append(Rarity.fit(values, np.concatenate(counts), field.is_text and len(fields) > 1))
        rows = np.concatenate([table.joined for table in tables])
        rarities.append(Rarity.fit(rows, np.ones(len(rows)), with_ngrams=True))
        return cls(
            "link" if len(tables) == 2 else "dedupe", fields, rarities, embedder, ngram_share, rescorer
        )

    @property
    def is_list(self) -> bool:
        """One column is compared as a text, whatever it holds."""
        return len(self.fields) == 1

    @cached_property
    def shared(self) -> list[int]:
        """The fields that are compared one by one."""
        return [place for place, field in enumerate(self.fields) if field.is_shared and not self.is_list]

    @cached_property
    def names(self) -> dict[tuple[int, str], int]:
        names = [
            (place, measure)
            for place in self.shared
            for measure in (*_MEASURES[self.fields[place].kind], "elsewhere")
        ]
        names += [(ROW, measure) for measure in self._row_measures]
        names += [(ROW, "meaning"), (ROW, "readable")] * bool(self.embedder.width)
        names += [(ROW, "matcher")] * (self.rescorer is not None)
        return {name: column for column, name in enumerate(names)}

    def side(self, records: Records) -> Side:
        fields = [Encoded(*parts) for parts in zip(records.values, self.rarities, strict=False)]
        row = self.rarities[ROW]
        assert row.ngrams is not None
        similarity = Similarity(self.embedder, row.ngrams, self.ngram_share)
        return Side(records, fields, Encoded(records.joined, row), similarity)

    def compare(
        self, left: Side, right: Side, a: np.ndarray, b: np.ndarray, description: str | None = None
    ) -> Comparisons:
        """A pair whose `a` is negative has no record there, and stays blank."""
        values = np.full((len(a), len(self.names)), np.nan, np.float16)
        with progress_bar(description, len(a), "pairs") as progress:
            for part in slices(len(a), PAIRS_AT_ONCE):
                if len(places := part.start + np.flatnonzero(a[part] >= 0)):
                    values[places] = self._filled(values[places], left, right, a[places], b[places])
                progress.update(part.stop - part.start)
        return Comparisons(self.names, values)

    @property
    def _row_measures(self) -> tuple[str, ...]:
        if self.is_list:
            return *_MEASURES["prose"], "typo"
        # Within one table the fields say more, and the rows' n-grams would be half the work.
        return ("equal", "ngrams", "code_ngrams", *_OF_WORDS) if self.task == "link" else _OF_WORDS

    def _filled(
        self, values: np.ndarray, left: Side, right: Side, a: np.ndarray, b: np.ndarray
    ) -> np.ndarray:
        rows = left.row.words[a], right.row.words[b]
        for words in rows:
            words.data[:] = 1
        for place in self.shared:
            x, y = left.fields[place], right.fields[place]
            ids = left.records.ids[a, place], right.records.ids[b, place]
            self._measure(values, place, _MEASURES[self.fields[place].kind], x, y, *ids)
            # A value may have slid into another column, or changed places with its value.
            found = _share_in(x.words[ids[0]], rows[1]), _share_in(y.words[ids[1]], rows[0])
            either = np.fmax if self.fields[place].kind == "code" else np.fmin  # a title often holds its code
            values[:, self.names[place, "elsewhere"]] = either(*found)
        self._measure(values, ROW, self._row_measures, left.row, right.row, a, b)
        if self.embedder.width:
            for part in slices(len(a), 8192):
                u, v = (
                    e.embeddings[i[part]].astype(np.float32)
                    for e, i in ((left.embedded, a), (right.embedded, b))
                )
                lengths = np.maximum(np.linalg.norm(u, axis=1) * np.linalg.norm(v, axis=1), 1)
                values[part, self.names[ROW, "meaning"]] = np.einsum("ij,ij->i", u, v) / lengths
            values[:, self.names[ROW, "readable"]] = np.sqrt(
                left.embedded.shares[a] * right.embedded.shares[b]
            )
        if self.rescorer is not None:
            texts = [
                [side.records.spellings[i] for i in ids.tolist()] for side, ids in ((left, a), (right, b))
            ]
            odds = self.rescorer.pair_odds(texts[0], texts[1], both_ways=self.task == "dedupe")
            values[:, self.names[ROW, "matcher"]] = (
                0.5 + self.rescorer.trust * np.tanh(odds / _MATCHER_SOFTNESS) / 2
            )
        return values

    def _measure(
        self,
        values: np.ndarray,
        place: int,
        measures: tuple[str, ...],
        x: Encoded,
        y: Encoded,
        a: np.ndarray,
        b: np.ndarray,
    ) -> None:
        """Many pairs of records hold the same pair of values, which is measured once."""
        filled = np.flatnonzero((x.lengths[a] > 0) & (y.lengths[b] > 0))
        keys, places = np.unique(a[filled].astype(np.int64) << 32 | b[filled], return_inverse=True)
        if len(keys):
            pairs = ValuePairs(x, y, keys >> 32, keys & 0xFFFFFFFF, self._is_word, place == ROW)
            first = self.names[place, measures[0]]
            found = np.stack([getattr(pairs, measure) for measure in measures], axis=1).astype(np.float16)
            values[filled, first : first + len(measures)] = found[places]

    @cached_property
    def _is_word(self) -> Callable[[str], bool]:
        @cache
        def is_word(word: str) -> bool:
            return (
                self.rarities[ROW].count(word) >= _COMMON_WORD or self.embedder.token_counts([word])[0] == 1
            )

        return is_word


def _share_in(words: csr_array, row: csr_array) -> np.ndarray:
    total = words.sum(axis=1)
    return np.divide((words * row).sum(axis=1), total, out=np.full(len(total), np.nan), where=total > 0)
