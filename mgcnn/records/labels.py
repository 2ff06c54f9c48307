"""The user's answers on pairs of rows, and the file that holds them."""

import logging
import os
from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from mgcnn.data.header import Wanted
from mgcnn.data.identity import text_key
from mgcnn.data.labels import class_key, polarity
from mgcnn.data.table import Table, lay_out
from mgcnn.errors import InputError
from mgcnn.files.display import counted, listed, quoted
from mgcnn.files.tables import open_grids
from mgcnn.files.tables.records import plain_name
from mgcnn.records.encoding import Records
from mgcnn.records.fields import may_be_key
from mgcnn.records.tables import InputTable

logger = logging.getLogger(__name__)

Pair = tuple[int, int]
Labels = dict[Pair, bool | None]  # None: asked, and the user is unsure
COLUMNS = "left", "right", "label", "text_a", "text_b"
_NAMES = {"leftid": "left", "rightid": "right", "texta": "text_a", "textb": "text_b"}
_UNSURE = "unsure", "?", "-"


class Answer(NamedTuple):
    rows: Pair | None  # as the line orders them. None: the table no longer has one
    label: bool | None


class AnswerReader:
    """Reads one line of a labels file at a time."""

    def __init__(self, left: Records, right: Records) -> None:
        self._finders, self._is_one_table = (_RowFinder(left), _RowFinder(right)), left is right

    def read(self, where: str, cells: Mapping[str, str]) -> Answer | None:
        """None if the label is blank."""
        if not (label := class_key(cells["label"])):
            return None
        value = None if label in _UNSURE else polarity(label)
        if value is None and label not in _UNSURE:
            raise InputError(
                f"{where}: {quoted(cells['label'])} is no label. Write 1, 0 or unsure, or leave it blank."
            )
        rows = self.rows(where, cells)
        if self._is_one_table and rows and rows[0] == rows[1] and value is False:
            raise InputError(
                f"{where}: row {rows[0]} can't differ from itself. Mend the numbers, which count from 0."
            )
        return Answer(rows, value)

    def rows(self, where: str, cells: Mapping[str, str]) -> Pair | None:
        a = self._finders[0].row(cells["left"], cells.get("text_a", ""), where)
        b = self._finders[1].row(
            cells["right"], cells.get("text_b", ""), where, a if self._is_one_table else None
        )
        return None if a is None or b is None else (a, b)

    def pair(self, a: int, b: int) -> Pair:
        """The key of two rows in `Labels`."""
        return (min(a, b), max(a, b)) if self._is_one_table else (a, b)


class LabelRows(list[tuple[str, dict[str, str]]]):
    """Each row's place and cells, before anything is known of the tables."""


def label_rows(source: Any, encoding: str | None) -> LabelRows:
    return source if isinstance(source, LabelRows) else LabelRows(_rows(source, encoding))


def read_labels(source: Any, left: Records, right: Records, encoding: str | None = None) -> Labels:
    """From a file, a table, (left, right, label) triples or a dict by pair. Blank labels are skipped."""
    labels: Labels = {}
    places: dict[Pair, str] = {}
    reader, lost = AnswerReader(left, right), []
    for where, cells in label_rows(source, encoding):
        if (answer := reader.read(where, cells)) is None:
            continue
        if answer.rows is None:
            lost.append(where)
            continue
        pair, value = reader.pair(*answer.rows), answer.label
        if {labels.get(pair), value} == {True, False}:
            raise InputError(f"{where}: the same pair has the other label at {places[pair]}. Remove one.")
        if value is not None or pair not in labels:
            labels[pair], places[pair] = value, where
    report_lost(lost, len(labels))
    return labels


def report_lost(lost: list[str], found: int) -> None:
    """`lost` are the places of the labels that found no rows."""
    if len(lost) > found:
        raise InputError(
            f"{lost[0]}: no row has this text, as with most of these labels. Give the table and the "
            "--text that they were made with, or delete text_a and text_b to go by the rows' numbers."
        )
    if lost:
        logger.warning(
            "%s: no row has this text any more. Left out %s.", lost[0], counted(len(lost), "label")
        )


@contextmanager
def open_labels(path: str | os.PathLike[str], encoding: str | None) -> Iterator[tuple[Table, list[str]]]:
    """A labels file, and its columns' plain names."""
    # `label` writes UTF-8, whatever the encoding of the tables.
    with open_grids(os.fspath(path), None if encoding and _is_utf8(Path(path)) else encoding) as grids:
        table = lay_out(grids, Wanted(["label"], "--labels"))
        yield table, _checked_names(table.header or [], table.where) if table.width else []


def _is_utf8(path: Path) -> bool:
    try:
        return path.expanduser().is_file() and "\0" not in path.expanduser().read_text("utf-8")
    except (OSError, UnicodeError):
        return False


def contradictions(labels: Labels) -> Iterator[list[Pair]]:
    """Within one table: each pair that is labelled different, and then the pairs that make it the same."""
    same = defaultdict(list)
    for (a, b), label in labels.items():
        if label:
            same[a].append(b)
            same[b].append(a)
    parents: dict[int, int] = {}
    roots = {}
    for root in same:
        queue = deque([root] if root not in roots else [])
        while queue:
            roots[row := queue.popleft()] = root
            for other in same[row]:
                if other != root and other not in parents:
                    parents[other] = row
                    queue.append(other)

    def to_root(row: int) -> set[Pair]:
        steps = set()
        while row in parents:
            steps.add((min(row, parents[row]), max(row, parents[row])))
            row = parents[row]
        return steps

    for (a, b), label in labels.items():
        if label is False and roots.get(a, -1) == roots.get(b):
            yield [(a, b), *sorted(to_root(a) ^ to_root(b))]


class _RowFinder:
    """A label's row is the one of its number, unless its text shows that the table has changed since."""

    def __init__(self, records: Records) -> None:
        self._records, self._by_text = records, defaultdict[str, list[int]](list)

    def row(self, number: str, text: str, where: str, taken: int | None = None) -> int | None:
        table, number = self._records.table, class_key(number)
        row = int(number) if number.isdecimal() and len(number) < 12 and int(number) < table.rows else None
        if not text.strip():
            if row is None:
                raise InputError(
                    f"{where}: {table.name} has no row {quoted(number)}. Give 0 to {table.rows - 1}."
                )
            return row
        if row is not None and row != taken and _key(self._records.text(row)) == _key(text):
            return row
        for other in range(0 if self._by_text else table.rows):
            self._by_text[_key(self._records.text(other))].append(other)
        found = self._by_text.get(_key(text)) or self._but_for_keys.rows(text)
        return next(
            (other for other in sorted(found, key=lambda other: other != row) if other != taken), None
        )

    @cached_property
    def _but_for_keys(self) -> "_KeylessFinder":
        return _KeylessFinder(self._records)


class _KeylessFinder:
    """One added row can turn an id into a compared column or back, which changes the text of every row."""

    def __init__(self, records: Records) -> None:
        self._table, evidence = records.table, records.table.evidence
        self._keys = [name for name, cells in evidence.items() if may_be_key(name, cells)]
        self._others = [name for name in records.columns if name in evidence and name not in self._keys]
        self._key_words = {
            word for name in self._keys for cell in evidence[name] for word in _key(cell).split()
        }
        self._rows = defaultdict[str, list[int]](list)
        for row in range(self._table.rows if self._keys else 0):
            self._rows[self._keyless(self._table.text(row, self._others))].append(row)

    def rows(self, text: str) -> list[int]:
        """Those that have this text, with some of their keys or with none."""
        words = Counter(_key(text).split())
        return [row for row in self._rows.get(self._keyless(text), []) if self._has(row, words)]

    def _has(self, row: int, words: Counter[str]) -> bool:
        found, *keys = (
            Counter(_key(self._table.text(row, names)).split())
            for names in (self._others, *([name] for name in self._keys))
        )
        for key in keys:
            if found + key <= words:
                found += key
        return found == words

    def _keyless(self, text: str) -> str:
        return " ".join(word for word in _key(text).split() if word not in self._key_words)


def _key(text: str) -> str:
    return text_key(text.replace("'", ""))  # which guards a formula in a CSV file


def _rows(source: Any, encoding: str | None) -> Iterator[tuple[str, dict[str, str]]]:
    if isinstance(source, str | os.PathLike):
        with open_labels(source, encoding) as (table, names):
            for line, cells in table.whole_rows(0):
                yield f"{table.source}, line {line}", dict(zip(names, cells, strict=True))
        return
    if isinstance(source, Mapping) and all(isinstance(key, tuple) for key in source):
        source = [(*pair, "unsure" if label is None else label) for pair, label in source.items()]
    if isinstance(source, list | tuple):
        source = [
            row if isinstance(row, Mapping) else dict(zip(COLUMNS, row, strict=False)) for row in source
        ]
    given = InputTable.read(source, "labels")
    names = _checked_names(list(given.cells), "labels") if given.rows else []
    for row, values in enumerate(zip(*given.cells.values(), strict=True)):
        yield f"labels, row {row}", dict(zip(names, values, strict=True))


def _checked_names(header: list[str], where: str) -> list[str]:
    names = [_NAMES.get(name, name) for name in map(plain_name, header)]
    if missing := [name for name in COLUMNS[:3] if name not in names]:
        raise InputError(
            f"{where}: there is no column {listed(missing)}. Start the file with left,right,label."
        )
    return names
