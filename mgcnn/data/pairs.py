"""Labelled pairs of texts, in memory."""

import hashlib
import json
import logging
import os
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mgcnn.data.cells import cell_content
from mgcnn.data.columns import Columns
from mgcnn.data.labelled import labelled_rows, tuple_names
from mgcnn.data.labels import TaskKind, ambiguous_numbers, placeholders
from mgcnn.data.pair_table import PairTable, open_pairs, pair_table
from mgcnn.errors import InputError
from mgcnn.files.display import counted, listed, quoted
from mgcnn.files.tables.objects import read_objects
from mgcnn.files.tables.records import cell_text, peek

__all__ = ["Columns", "Pairs", "read_pairs"]

logger = logging.getLogger(__name__)

_USUAL_COLUMNS = Columns()


@dataclass
class Pairs:
    text_a: list[str]
    text_b: list[str]
    labels: list[str]  # as spelled in the file
    groups: list[str] | None = None
    source: str = "<memory>"
    lines: list[int] | None = None

    def __post_init__(self) -> None:
        """Labels and groups that come from Python are read as a file would spell them."""
        self.labels = list(map(cell_text, self.labels))
        self.groups = None if self.groups is None else list(map(cell_text, self.groups))

    def __len__(self) -> int:
        return len(self.text_a)

    def select(self, rows: Sequence[int] | np.ndarray) -> "Pairs":
        return Pairs(
            text_a=[self.text_a[row] for row in rows],
            text_b=[self.text_b[row] for row in rows],
            labels=[self.labels[row] for row in rows],
            groups=None if self.groups is None else [self.groups[row] for row in rows],
            source=self.source,
            lines=None if self.lines is None else [self.lines[row] for row in rows],
        )

    def group_ids(self) -> np.ndarray:
        """Number the groups from 0 as they appear. Without groups, rows that share `text_a` make one."""
        ids: dict[str, int] = {}
        names = self.text_a if self.groups is None else self.groups
        return np.array([ids.setdefault(name, len(ids)) for name in names], dtype=np.int64)

    def fingerprint(self) -> str:
        """A digest of the rows, whatever file or format they came from."""
        digest = hashlib.sha256()
        for column in (self.text_a, self.text_b, self.labels, self.groups or []):
            for start in range(0, len(column), 4096):
                digest.update(json.dumps(column[start : start + 4096]).encode())
        return digest.hexdigest()[:16]

    def where(self, row: int) -> str:
        """A row's place, for a message."""
        place = f"row {row + 1}" if self.lines is None else f"line {self.lines[row]}"
        return f"{self.source}, {place}"


def read_pairs(
    source: Any,
    columns: Columns = _USUAL_COLUMNS,
    kind: TaskKind | None = None,
    *,
    positives: bool = False,
    name: str = "the data",
) -> Pairs:
    """Read labelled pairs, or triplets, each of which makes a group of pairs.

    Args:
        source: A file, standard input (`-`), a data set (`hf:...`), a `DataFrame`, a `Dataset`, or a list of
            tuples or dicts.
        columns: Which column holds what, where the names don't tell.
        kind: Picks the label column of a file that holds both classes and scores.
        positives: For a binary or ranking task, take rows without a label column as matching pairs.
        name: What messages call data that is in memory.
    """
    positives = positives and kind in ("binary", "ranking")
    if isinstance(source, Pairs):
        return source
    if not isinstance(source, str | os.PathLike):
        grid = read_objects(source, name)
        if grid.names is None:
            sample, grid.records = peek(grid.records)
            grid.names = tuple_names([cells for _, cells in sample])
        return _collect(pair_table([grid], columns), columns, kind, positives)
    with open_pairs(os.fspath(source), columns) as table:
        return _collect(table, columns, kind, positives)


def _collect(table: PairTable, columns: Columns, kind: TaskKind | None, positives: bool) -> Pairs:
    pairs = Pairs([], [], [], source=table.source)
    lines, groups = [], []
    spellings: dict[str, str] = {}  # one string a class, not one a row
    for line, text_a, text_b, label, group in labelled_rows(table, columns, kind, positives):
        pairs.text_a.append(cell_content(text_a))
        pairs.text_b.append(cell_content(text_b))
        pairs.labels.append(spellings.setdefault(label, label.strip()))
        lines.append(line)
        groups.append(group.strip())
    pairs.lines = lines
    pairs.groups = groups if any(groups) else None
    pairs = _usable(pairs, columns.no_label)
    if ambiguous := ambiguous_numbers(pairs.labels):
        row = next(row for row, label in enumerate(pairs.labels) if label in ambiguous)
        raise InputError(
            f"{pairs.where(row)}: the mark in the label {quoted(pairs.labels[row])} could be a decimal mark "
            "or divide thousands. Write numbers with a decimal point and no other mark, as in 1250 or 1.25."
        )
    if pairs.groups is not None and "" in pairs.groups:
        _group_by_text(pairs.groups, pairs, kind)
    return pairs


def _usable(pairs: Pairs, no_label: str | int | None) -> Pairs:
    absent = placeholders(pairs.labels, no_label)
    kept, unlabelled, empty = [], [], []
    for row, (text_a, text_b, label) in enumerate(zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True)):
        if label in absent:
            unlabelled.append(row)
        elif text_a and text_b:
            kept.append(row)
        else:
            empty.append(row)
    if unlabelled:
        logger.warning(
            "%s: skipped %s, starting here (labelled %s).",
            pairs.where(unlabelled[0]),
            counted(len(unlabelled), "unlabelled row"),
            listed(sorted(absent)),
        )
    if empty:
        logger.warning(
            "%s: skipped %s with an empty text, starting here.",
            pairs.where(empty[0]),
            counted(len(empty), "row"),
        )
    if not kept:
        raise InputError(
            f"{pairs.source}: no row has two texts and a label. Training and measuring need labelled pairs; "
            "`mgcnn score` takes unlabelled ones."
        )
    return pairs if len(kept) == len(pairs) else pairs.select(kept)


def _group_by_text(groups: list[str], pairs: Pairs, kind: TaskKind | None) -> None:
    """Give the rows with a blank group the groups that they would have in a file without that column."""
    blank = [row for row, group in enumerate(groups) if not group]
    if kind == "ranking":
        raise InputError(
            f"{pairs.where(blank[0])}: the group is blank, in {counted(len(blank), 'row')} in all. Fill it "
            "in on every row, or remove the column to group the rows by their first text."
        )
    logger.warning(
        "%s: grouped %s with a blank group by the first text, starting here.",
        pairs.where(blank[0]),
        counted(len(blank), "row"),
    )
    for row in blank:
        groups[row] = pairs.text_a[row]
