"""Rows side by side, with what differs marked."""

import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from rapidfuzz.distance import Indel

from mgcnn.records.encoding import Records

Marked = list[tuple[str, bool]]  # the pieces of a cell, and whether the other cell lacks each
_LONGEST = 5_000  # characters of a cell that are shown
_Spans = tuple[slice, slice]  # of each cell
_WORD, _TOKEN, _LETTER = re.compile(r"\w+"), re.compile(r"\w+|\W"), re.compile(r"(?s).")
_SLIP = 0.7  # words that are so alike are marked letter by letter


def paired_columns(left: Records, right: Records) -> list[tuple[str | None, str | None, bool]]:
    """Each column with the other table's, and whether they are compared. Those that are come first."""
    compared = [pair for pair in zip(left.columns, right.columns, strict=True) if any(pair)]
    rest = [
        dict.fromkeys(name for name in side.table.cells if name not in side.columns) for side in (left, right)
    ]
    return [(x, y, True) for x, y in compared] + [
        (name if name in rest[0] else None, name if name in rest[1] else None, False)
        for name in rest[0] | rest[1]
    ]


def cell(records: Records, column: str | None, row: int) -> str:
    columns = records.table.evidence if column in records.table.evidence else records.table.cells
    text = columns[column][row] if column is not None and column in columns else ""
    return text if len(text) <= _LONGEST else text[:_LONGEST] + "…"


def side_by_side(left: Records, right: Records, a: int, b: int) -> dict[str, Any]:
    fields = []
    for x, y, is_compared in paired_columns(left, right):
        texts = cell(left, x, a), cell(right, y, b)
        cells = marked(*texts) if is_compared else [[(text, False)] for text in texts]
        fields.append({"name": column_title(x, y), "compared": is_compared, "cells": cells})
    return {"rows": [a, b], "fields": fields}


def column_title(x: str | None, y: str | None) -> str:
    return " / ".join(dict.fromkeys(filter(None, (x, y))))


def marked(a: str, b: str) -> list[Marked]:
    """Case is no difference, and neither is a blank cell."""
    flags = [False] * len(a), [False] * len(b)
    whole = slice(0, len(a)), slice(0, len(b))
    # Words are matched first, or the many spaces would decide what lines up.
    for between_words in _unmatched(a, b, whole, _WORD) if a.strip() and b.strip() else []:
        for x, y in _unmatched(a, b, between_words, _TOKEN):
            is_slip = Indel.normalized_similarity(a[x].casefold(), b[y].casefold()) >= _SLIP
            for spans in _unmatched(a, b, (x, y), _LETTER) if is_slip else [(x, y)]:
                for side, span in zip(flags, spans, strict=True):
                    side[span] = [True] * (span.stop - span.start)
    return [_pieces(a, flags[0]), _pieces(b, flags[1])]


def _unmatched(a: str, b: str, within: _Spans, unit: re.Pattern[str]) -> Iterator[_Spans]:
    """The stretches between the units that both texts have in the same order."""
    (x, y), (i, j) = within, (within[0].start, within[1].start)
    units = list(unit.finditer(a, x.start, x.stop)), list(unit.finditer(b, y.start, y.stop))
    keys_a, keys_b = ([found[0].casefold() for found in side] for side in units)
    for block in Indel.opcodes(keys_a, keys_b).as_matching_blocks():
        for step in range(block.size):
            first, second = units[0][block.a + step], units[1][block.b + step]
            if a[i : first.start()] != b[j : second.start()]:
                yield slice(i, first.start()), slice(j, second.start())
            i, j = first.end(), second.end()
    yield slice(i, x.stop), slice(j, y.stop)


def _pieces(text: str, flags: list[bool]) -> Marked:
    runs = groupby(zip(text, flags, strict=True), lambda letter: letter[1])
    return [("".join(letter for letter, _ in run), flag) for flag, run in runs]
