"""Rows side by side, with what differs marked."""

import re
from itertools import groupby
from typing import Any

from rapidfuzz.distance import Indel

from mgcnn.records.encoding import Records

Marked = list[tuple[str, bool]]  # the pieces of a cell, and whether the other cell lacks each
_LONGEST = 5_000  # characters of a cell that are shown
_TOKEN = re.compile(r"\w+|\W")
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
    flags: list[list[bool]] = [[], []]
    words = _TOKEN.findall(a), _TOKEN.findall(b)
    for is_equal, blocks in groupby(_opcodes(*words), lambda block: block.tag == "equal"):
        run = list(blocks)
        x = "".join(words[0][run[0].src_start : run[-1].src_end])
        y = "".join(words[1][run[0].dest_start : run[-1].dest_end])
        if not is_equal and Indel.normalized_similarity(x.casefold(), y.casefold()) >= _SLIP:
            for block in _opcodes(list(x), list(y)):
                flags[0] += [block.tag != "equal"] * (block.src_end - block.src_start)
                flags[1] += [block.tag != "equal"] * (block.dest_end - block.dest_start)
        else:
            differs = not is_equal and bool(a.strip() and b.strip())
            flags[0] += [differs] * len(x)
            flags[1] += [differs] * len(y)
    return [_pieces(a, flags[0]), _pieces(b, flags[1])]


def _opcodes(a: list[str], b: list[str]) -> Any:
    return Indel.opcodes([part.casefold() for part in a], [part.casefold() for part in b])


def _pieces(text: str, flags: list[bool]) -> Marked:
    runs = groupby(zip(text, flags, strict=True), lambda letter: letter[1])
    return [("".join(letter for letter, _ in run), flag) for flag, run in runs]
