"""The rows of an index, and which of them are copies of one text."""

import logging
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from mgcnn.data.identity import text_key
from mgcnn.errors import InputError
from mgcnn.files.display import counted

logger = logging.getLogger(__name__)

EMPTY = -1


@dataclass(frozen=True)
class Rows:
    """An entry is a distinct text. Entries are numbered in the order of their first rows."""

    texts: list[str] = field(default_factory=list)
    entries: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))  # each row's, or EMPTY
    columns: dict[str, list[str]] = field(default_factory=dict)  # the user's own, such as ids

    def extended(self, texts: list[str], columns: Mapping[str, Sequence[str]] | None) -> "Rows":
        columns = columns or {"text": texts}
        for name, cells in columns.items():
            if len(cells) != len(texts):
                raise InputError(f"the column {name!r} has {len(cells):,} cells for {len(texts):,} texts.")
        numbers = {text_key(text): entry for entry, text in enumerate(self.distinct())}
        count, entries = len(self._starts) - 1, np.full(len(texts), EMPTY)
        for row, text in enumerate(texts):
            if key := text_key(text):
                entries[row] = entry = numbers.setdefault(key, count)
                count += entry == count
        if empty := np.count_nonzero(entries == EMPTY):
            logger.warning("%s had no text, and will match nothing.", counted(int(empty), "row"))
        joined = {
            name: [
                *self.columns.get(name, [""] * len(self.texts)),
                *map(str, columns.get(name, [""] * len(texts))),
            ]
            for name in {**self.columns, **columns}
        }
        return Rows(self.texts + texts, np.concatenate([self.entries, entries]), joined)

    def distinct(self) -> list[str]:
        """Each entry's text, as its first row spells it."""
        return [self.texts[row] for row in self._by_entry[self._starts[:-1]].tolist()]

    def of(self, entry: int) -> list[int]:
        return self._by_entry[self._starts[entry] : self._starts[entry + 1]].tolist()

    def with_copies(self) -> list[int]:
        """The entries that have several rows."""
        return np.flatnonzero(np.diff(self._starts) > 1).tolist()

    def expand(self, entries: np.ndarray, scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
        """From each query's best entries to its `top` best rows, or all that have text if they are fewer."""
        top = min(top, int(self._starts[-1] - self._starts[0]))
        sizes = self._starts[entries + 1] - self._starts[entries]
        taken = np.diff(np.minimum(sizes.cumsum(axis=1), top), axis=1, prepend=0).ravel()
        within = np.arange(taken.sum()) - np.repeat(taken.cumsum() - taken, taken)
        rows = self._by_entry[np.repeat(self._starts[entries.ravel()], taken) + within]
        return rows.reshape(len(entries), top), np.repeat(scores.ravel(), taken).reshape(len(entries), top)

    @cached_property
    def _by_entry(self) -> np.ndarray:
        return np.argsort(self.entries, kind="stable")

    @cached_property
    def _starts(self) -> np.ndarray:
        """Where each entry's rows start in `_by_entry`, and where the last one's end."""
        return np.bincount(self.entries - EMPTY, minlength=1).cumsum()


def checked_texts(texts: Iterable[str], name: str) -> list[str]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise InputError(f"the {name} are {texts!r:.60}. Pass a list of strings.")
    if isinstance(texts, Mapping) or hasattr(texts, "columns"):  # whose items would be the columns' names
        raise InputError(f"the {name} are a whole table. Pass its column of text.")
    listed = list(texts)
    for index, text in enumerate(listed):
        if not isinstance(text, str):
            raise InputError(
                f'item {index} of the {name} is {text!r:.60}, not a string. Write "" for no text.'
            )
    return listed
