"""The rows of an index, and which of them are copies of one text."""

import logging
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mgcnn.data.passages import require_within_limit
from mgcnn.errors import InputError
from mgcnn.files.display import counted, listed
from mgcnn.files.tables.records import cell_text
from mgcnn.search.normalisation import copy_key

logger = logging.getLogger(__name__)

NO_ENTRY = -1
Columns = Mapping[str, Iterable[object]]  # or a DataFrame


@dataclass(frozen=True)
class IndexedRows:
    """An entry is a distinct text. Entries are numbered in the order of their first rows."""

    texts: list[str] = field(default_factory=list)
    entries: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # each row's, or NO_ENTRY
    columns: dict[str, list[str]] = field(default_factory=dict)  # the user's own, such as ids

    def extended(self, texts: list[str], columns: Columns | None) -> "IndexedRows":
        joined = self._joined_columns(texts, _checked_columns(columns, len(texts)))
        numbers = {"": NO_ENTRY} | {copy_key(text): entry for entry, text in enumerate(self.distinct())}
        entries = np.array([numbers.setdefault(copy_key(text), len(numbers) - 1) for text in texts], np.int64)
        if empty := np.count_nonzero(entries == NO_ENTRY):
            logger.warning("%s had no text, and will match nothing.", counted(int(empty), "row"))
        return IndexedRows(self.texts + texts, np.concatenate([self.entries, entries]), joined)

    def distinct(self) -> list[str]:
        """Each entry's text, as its first row spells it."""
        return [self.texts[row] for row in self._by_entry[self._starts[:-1]].tolist()]

    def text_column(self) -> str | None:
        """The column that holds the texts, unless they were joined from several."""
        for name, cells in self.columns.items():
            if self.texts and all(a.strip() == b.strip() for a, b in zip(cells, self.texts, strict=True)):
                return name
        return None

    def copies(self, texts: list[str]) -> np.ndarray:
        """The entry that each text is a copy of, or NO_ENTRY."""
        return np.array([self._numbers.get(copy_key(text), NO_ENTRY) for text in texts], np.int64)

    def of(self, entry: int) -> list[int]:
        return self._by_entry[self._starts[entry] : self._starts[entry + 1]].tolist()

    def expand(self, entries: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Each query's `top` best rows, or all that have text, and where in `entries` each one's entry is."""
        top = min(top, int(self._starts[-1] - self._starts[0]))
        sizes = self._starts[entries + 1] - self._starts[entries]
        taken = np.diff(np.minimum(sizes.cumsum(axis=1), top), axis=1, prepend=0).ravel()
        within = np.arange(taken.sum()) - np.repeat(taken.cumsum() - taken, taken)
        rows = self._by_entry[np.repeat(self._starts[entries.ravel()], taken) + within]
        places = np.repeat(np.indices(entries.shape)[1], taken)
        return rows.reshape(len(entries), top), places.reshape(len(entries), top)

    def _joined_columns(self, texts: list[str], new: dict[str, list[str]]) -> dict[str, list[str]]:
        """Names that differ only in case or spacing are one column."""
        spare = {copy_key(name): name for name in self.columns if name not in new}
        new = {name if name in self.columns else spare.pop(copy_key(name), name): new[name] for name in new}
        if (own := self.text_column()) and own not in new:
            new[own] = texts  # whatever the new rows call their text
        if texts and (lacking := [name for name in self.columns if name not in new]):
            logger.warning("The new rows have no column %s, so those cells are blank.", listed(lacking))
        new = new or {"text": texts}
        return {
            name: self.columns.get(name, [""] * len(self.texts)) + new.get(name, [""] * len(texts))
            for name in self.columns | new
        }

    @cached_property
    def _numbers(self) -> dict[str, int]:
        return {copy_key(text): entry for entry, text in enumerate(self.distinct())}

    @cached_property
    def _by_entry(self) -> np.ndarray:
        return np.argsort(self.entries, kind="stable")

    @cached_property
    def _starts(self) -> np.ndarray:
        """Where each entry's rows start in `_by_entry`, and where the last one's end."""
        return np.bincount(self.entries - NO_ENTRY, minlength=1).cumsum()


def checked_texts(texts: Iterable[str], name: str) -> list[str]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(f"the {name} are {texts!r:.60}. Pass a list of strings.")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # whose items would be the columns' names
        raise InputError(f"the {name} are a whole table. Pass its column of text.")
    items = _without_missing(texts)
    for index, text in enumerate(items):
        if not isinstance(text, str):
            raise InputError(
                f'item {index} of the {name} is {text!r:.60}, not a string. Write "" for no text.'
            )
    require_within_limit(items, name)
    return items


def _checked_columns(columns: Columns | None, rows: int) -> dict[str, list[str]]:
    if columns is None:
        return {}
    if not hasattr(columns, "items") or getattr(columns, "ndim", 2) != 2:
        raise InputError(f"the columns are a {type(columns).__name__}. Pass a DataFrame or a dict of lists.")
    checked: dict[str, list[str]] = {}
    for label, column in columns.items():
        name = str(label)
        while name in checked:  # a DataFrame may repeat a name
            name += "_"
        checked[name] = list(map(cell_text, _without_missing(column)))
        if len(checked[name]) != rows:
            raise InputError(f"the column {name!r} has {len(checked[name]):,} cells for {rows:,} texts.")
    return checked


def _without_missing(column: Any) -> list[Any]:
    """Its items, with "" for those that pandas counts as missing."""
    if hasattr(column, "isna"):
        return ["" if missing else cell for cell, missing in zip(column.array, column.isna(), strict=True)]
    return list(column)
