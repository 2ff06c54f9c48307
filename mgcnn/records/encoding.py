"""Rows as arrays: each field's distinct values, with their words and n-grams weighted by rarity."""

import re
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from mgcnn.records.fields import Field
from mgcnn.records.tables import InputTable
from mgcnn.search.ngrams import BUCKETS, CharNgrams
from mgcnn.search.similarity import slices

_AT_ONCE = 50_000
BLANK = 0  # the id of the empty value, which sorts first
_NUMBER = re.compile(r"(?<![\w.])-?\d+(?:[.,/:]\d+)*|\d+(?:[.,/:]\d+)*")
_CODE = re.compile(r"(?<!\S)(?=\S*\d)\S{5,}")


@dataclass
class Records:
    """A table's distinct rows in sorted order, so that the order of its rows can change no result."""

    table: InputTable
    columns: list[str | None]  # of each field
    values: list[np.ndarray]  # for each field, its distinct values, sorted
    ids: np.ndarray  # [records, fields], into `values`
    of_row: np.ndarray  # each row's record

    @classmethod
    def of(cls, table: InputTable, fields: Sequence[Field], side: int) -> Self:
        columns = [field.right if side else field.left for field in fields]
        values, ids = [], np.zeros((table.rows, len(fields)), np.int32)
        for place, (field, name) in enumerate(zip(fields, columns, strict=True)):
            column = [] if name is None else table.evidence.get(name, [])
            distinct = list(set(column))
            plain = field.values(distinct, side)
            numbers = {value: number for number, value in enumerate(sorted({"", *plain}))}
            if column:
                of_cell = dict(zip(distinct, map(numbers.get, plain), strict=True))
                ids[:, place] = np.fromiter(map(of_cell.get, column), np.int32, table.rows)
            values.append(np.array(list(numbers), object))
        ids, of_row = np.unique(ids, axis=0, return_inverse=True)
        return cls(table, columns, values, ids, of_row)

    def __len__(self) -> int:
        return len(self.ids)

    def text(self, row: int) -> str:
        """The row's compared cells, as the user wrote them."""
        return self.table.text(row, (name for name in self.columns if name in self.table.evidence))

    @cached_property
    def joined(self) -> np.ndarray:
        """Each record's values in one string."""
        columns = [values[ids] for values, ids in zip(self.values, self.ids.T, strict=True)]
        return np.array([" ".join(filter(None, row)) for row in zip(*columns, strict=True)], object)

    @cached_property
    def spellings(self) -> list[str]:
        """For each record, the text of one of its rows, for a model to read."""
        found: dict[int, str] = {}
        for row, record in enumerate(self.of_row.tolist()):
            text = self.text(row)
            found[record] = min(found.get(record, text), text)
        return [found[record] for record in range(len(self))]

    @cached_property
    def first_rows(self) -> np.ndarray:
        return np.unique(self.of_row, return_index=True)[1]

    @cached_property
    def is_telling(self) -> np.ndarray:
        """Whether enough of a record is filled in for its copy to be the same thing beyond doubt."""
        filled = (self.ids != BLANK).sum(axis=1)
        return 2 * filled > sum(name is not None for name in self.columns)


def _bucket(term: str) -> int:
    """Saved linkers hold counts by bucket, so the hash is part of their format."""
    return zlib.crc32(term.encode(errors="replace")) % BUCKETS


def _hashed(terms: Sequence[Sequence[str]]) -> csr_array:
    """[texts, BUCKETS], with a 1 for each of a text's terms."""
    starts = np.cumsum([0, *map(len, terms)], dtype=np.int32)
    hashes = map(_bucket, chain.from_iterable(terms))
    marks = csr_array(
        (np.ones(starts[-1], np.float32), np.fromiter(hashes, np.int32), starts), (len(terms), BUCKETS)
    )
    marks.sum_duplicates()
    marks.data[:] = 1
    return marks


def _terms(texts: Sequence[str] | np.ndarray, split: Callable[[str], list[str]]) -> csr_array:
    parts = [_hashed([*map(split, texts[part])]) for part in slices(len(texts), _AT_ONCE) or [slice(0)]]
    return vstack(parts, format="csr")


def _whole(value: str) -> list[str]:
    return [value]


@dataclass
class Rarity:
    """How many records hold each value, word and n-gram of one field."""

    records: int
    values: np.ndarray  # [BUCKETS]
    words: np.ndarray  # [BUCKETS]
    ngrams: CharNgrams | None

    @classmethod
    def fit(cls, values: np.ndarray, counts: np.ndarray, with_ngrams: bool) -> Self:
        counts = counts.astype(np.float32)
        return cls(
            int(counts.sum()),
            counts @ _terms(values, _whole),
            counts @ _terms(values, str.split),
            CharNgrams.fit(values.tolist()) if with_ngrams else None,
        )

    def count(self, word: str) -> int:
        return int(self.words[_bucket(word)])

    @property
    def sizes(self) -> tuple[int, int | None]:
        return self.records, None if self.ngrams is None else self.ngrams.texts

    def counts(self) -> np.ndarray:
        """The buckets in use, and below them the counts of values, words and n-grams."""
        ngrams = np.zeros(BUCKETS) if self.ngrams is None else self.ngrams.frequencies
        counts = np.stack([np.arange(BUCKETS), self.values, self.words, ngrams]).astype(np.int32)
        return counts[:, counts[1:].any(axis=0)]

    @classmethod
    def from_counts(cls, counts: np.ndarray, records: int, texts: int | None) -> Self:
        values, words, ngrams = (
            np.bincount(counts[0], row, BUCKETS).astype(np.float32) for row in counts[1:]
        )
        return cls(records, values, words, None if texts is None else CharNgrams(ngrams, texts))

    def surprise(self, counts: np.ndarray) -> np.ndarray:
        """In nats, that a random record holds what so many do."""
        return np.log((self.records + 1) / np.maximum(counts, 1), dtype=np.float32)


@dataclass
class Encoded:
    """The distinct values of one field. Each form of them is made when a comparison first asks."""

    values: np.ndarray
    rarity: Rarity

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.fromiter(map(len, self.values), np.int32, len(self.values))

    @cached_property
    def surprise(self) -> np.ndarray:
        return self.rarity.surprise(_terms(self.values, _whole) @ self.rarity.values)

    @cached_property
    def words(self) -> csr_array:
        return self._weighted(_terms(self.values, str.split))

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.diff(self.words.indptr)

    @cached_property
    def codes(self) -> csr_array:
        return self._weighted(_terms(self.values, _CODE.findall))

    @cached_property
    def only_codes(self) -> "Encoded":
        return Encoded(
            np.array([" ".join(dict.fromkeys(_CODE.findall(v))) for v in self.values], object), self.rarity
        )

    @cached_property
    def numbers(self) -> csr_array:
        return _terms(self.values, _NUMBER.findall)

    def ngrams(self, ids: np.ndarray) -> csr_array:
        """Those of a long table would fill the memory, so they are worked out each time."""
        assert self.rarity.ngrams is not None
        if len(self.values) <= 2 * _AT_ONCE:
            return self._ngrams[ids]
        distinct, places = np.unique(ids, return_inverse=True)
        return self.rarity.ngrams.encode(self.values[distinct].tolist())[places]

    @cached_property
    def _ngrams(self) -> csr_array:
        assert self.rarity.ngrams is not None
        return self.rarity.ngrams.encode(self.values.tolist())

    @cached_property
    def amounts(self) -> np.ndarray:
        is_amount = re.compile(r"-?\d{1,30}(\.\d+)?", re.ASCII).fullmatch
        return np.array([float(value) if is_amount(value) else np.nan for value in self.values])

    def _weighted(self, marks: csr_array) -> csr_array:
        marks.data = self.rarity.surprise(self.rarity.words[marks.indices])
        return marks
