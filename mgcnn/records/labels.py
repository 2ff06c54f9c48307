"""The user's answers on pairs of rows, and the file that holds them."""

import logging
import os
from collections import defaultdict, deque
from collections.abc import Iterator, Mapping
from typing import Any

from mgcnn.data.header import Wanted
from mgcnn.data.identity import text_key
from mgcnn.data.labels import class_key, polarity
from mgcnn.data.table import lay_out
from mgcnn.errors import InputError
from mgcnn.files.display import counted, listed, quoted
from mgcnn.files.tables import open_grids
from mgcnn.files.tables.records import plain_name
from mgcnn.records.encoding import Records
from mgcnn.records.tables import InputTable

logger = logging.getLogger(__name__)

Pair = tuple[int, int]
Labels = dict[Pair, bool | None]  # None: asked, and the user is unsure
COLUMNS = "left", "right", "label", "text_a", "text_b"
_NAMES = {"leftid": "left", "rightid": "right", "texta": "text_a", "textb": "text_b"}
_UNSURE = "unsure", "?", "-"


def read_labels(source: Any, left: Records, right: Records, encoding: str | None = None) -> Labels:
    """From a file, a table, (left, right, label) triples or a dict by pair. Blank labels are skipped."""
    labels: Labels = {}
    places: dict[Pair, str] = {}
    finders, lost = (_RowFinder(left), _RowFinder(right)), []
    for where, cells in _rows(source, encoding):
        if not (label := class_key(cells["label"])):
            continue
        value = None if label in _UNSURE else polarity(label)
        if value is None and label not in _UNSURE:
            raise InputError(
                f"{where}: {quoted(cells['label'])} is no label. Write 1, 0 or unsure, or leave it blank."
            )
        a = finders[0].row(cells["left"], cells.get("text_a", ""), where)
        b = finders[1].row(cells["right"], cells.get("text_b", ""), where, a if left is right else None)
        if a is None or b is None:
            lost.append(where)
            continue
        if left is right and a == b and value is False:
            raise InputError(
                f"{where}: row {a} can't differ from itself. Mend the numbers, which count from 0."
            )
        pair = (min(a, b), max(a, b)) if left is right else (a, b)
        if {labels.get(pair), value} == {True, False}:
            raise InputError(f"{where}: the same pair has the other label at {places[pair]}. Remove one.")
        if value is not None or pair not in labels:
            labels[pair], places[pair] = value, where
    if len(lost) > len(labels):
        raise InputError(
            f"{lost[0]}: no row has this text, as with most of these labels. Give the table and the "
            "--text that they were made with, or delete text_a and text_b to go by the rows' numbers."
        )
    if lost:
        logger.warning(
            "%s: no row has this text any more. Left out %s.", lost[0], counted(len(lost), "label")
        )
    return labels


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
        return next((other for other in self._by_text.get(_key(text), []) if other != taken), None)


def _key(text: str) -> str:
    return text_key(text.replace("'", ""))  # which guards a formula in a CSV file


def _rows(source: Any, encoding: str | None) -> Iterator[tuple[str, dict[str, str]]]:
    if isinstance(source, str | os.PathLike):
        with open_grids(os.fspath(source), encoding) as grids:
            table = lay_out(grids, Wanted(["label"], "--labels"))
            names = _checked_names(table.header or [], table.where) if table.width else []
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
