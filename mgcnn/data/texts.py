"""A list of texts: a file with one a line, or some columns of any table."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mgcnn.data.cells import cell_content, is_name
from mgcnn.data.columns import Columns, likely_texts, shown_columns
from mgcnn.data.header import HEADER_ROWS, Wanted, naming_row, too_far_down
from mgcnn.data.table import Table, lay_out
from mgcnn.errors import InputError
from mgcnn.files.tables import open_grids
from mgcnn.files.tables.records import CountedWarning, DelimitedText, Grid, Record, plain_name

logger = logging.getLogger(__name__)


@dataclass
class TextTable:
    source: str
    header: list[str]  # made up if the file has none
    columns: list[int]
    rows: Iterator[Record]
    has_wanted: bool  # the columns are those that were asked for

    def text(self, cells: list[str]) -> str:
        return " ".join(filter(None, (cell_content(cells[column]) for column in self.columns)))


@contextmanager
def open_texts(
    source: str | Path,
    columns: Sequence[str | int] = (),
    setting: str = "--text",
    pairs: bool = False,
    *,
    encoding: str | None = None,
    optional: bool = False,
) -> Iterator[TextTable]:
    """Open a file, standard input (`-`) or a data set (`hf:...`). The rows are streamed.

    Args:
        source: One text a line, or a table.
        columns: The columns to join, by name or position from 1. Without them, the one column of text.
        setting: How the user gives `columns`, for a message.
        pairs: Take a table of pairs too, with its two texts as the columns. The user can't give `columns`.
        encoding: The file's, if the user gave it.
        optional: A file with just one column, or with one called text, need not have `columns`.
    """
    wanted = Wanted(columns, setting)
    with open_grids(source, encoding) as grids:
        if (text := grids[0].text) and not _is_table(text, wanted, grids[0].source):
            grids = [
                Grid(grids[0].source, text.uncut, text=DelimitedText("", [], text.uncut, text.is_table_file))
            ]
            if optional and len(text.sample) == 1:
                wanted = Wanted((), setting)  # a lone query is no header
        table = lay_out(grids, wanted)
        names = table.header or [""] * max(table.width, 1)
        if (
            optional
            and not wanted.is_named_in(names)
            and (table.width < 2 or "text" in map(plain_name, names))
        ):
            wanted = Wanted((), setting)
        chosen = _text_columns(table, wanted, pairs) if table.width else [0]
        made_up = ["text" if [index] == chosen else f"column_{index + 1}" for index in range(len(names))]
        rows = _noting_gaps(table, chosen)
        yield TextTable(table.source, table.header or made_up, chosen, rows, bool(wanted.columns))


def _is_table(text: DelimitedText, wanted: Wanted, source: str) -> bool:
    """Commas are text, unless a header names the columns, or they cut most lines, and not as prose does."""
    rows = [cells for _, cells in text.sample]
    if not rows or [cell.strip().casefold() for cell in rows[0]] == ["text"]:
        return False
    if (top := naming_row(rows, wanted)) is not None:
        alike = [len(cells) == len(rows[top]) for cells in rows[top + 1 :]]
        if (
            len(rows[top]) == 1
            or 2 * sum(alike) > len(alike)
            or (top == 0 and (text.is_table_file or not alike))
        ):
            return len(rows[top]) > 1
    is_even = len(rows[0]) > 1 and len(set(map(len, rows))) == 1
    if max(wanted.positions, default=0) > 1 or (
        text.is_table_file and is_even and all(map(is_name, rows[0]))
    ):
        return True
    start = next((index for index, cells in enumerate(rows) if _cuts_cells(cells, text)), None)
    if start is None:
        return False
    cuts = [_cuts_cells(cells, text) or not cells[-1] for cells in rows[start:]]
    # Below other lines, which may be a title, it takes more rows to make a table.
    fewest = 3 if start else 1 if text.delimiter == "\t" else 2
    is_table = 2 * sum(cuts) > len(cuts) >= fewest
    if is_table and start >= HEADER_ROWS:
        raise too_far_down(source, text.sample[start][0])
    return is_table


def _cuts_cells(cells: list[str], text: DelimitedText) -> bool:
    """In prose a space follows a comma, or it is part of a number. A tab may indent a line."""
    if text.delimiter == "\t":
        return len(cells) > 1 and (bool(cells[0].strip()) or sum(map(bool, cells)) > 1)
    in_number = r"\d{3}\b" if text.is_table_file else r"\d"
    return any(
        not (text.delimiter == "," and left[-1:].isdigit() and re.match(in_number, right))
        for left, right in pairwise(cells)
        if right.strip() and (not right.startswith(" ") or left.strip().isdecimal())
    )


def _noting_gaps(table: Table, columns: list[int]) -> Iterator[Record]:
    """In a single column, an empty text is a blank line. It is no row, which shifts later indices."""
    gaps = CountedWarning(table.source, "skipped {} among the texts, starting here.", noun="blank line")
    expected = None
    for line, cells in table.with_texts(*columns):
        if table.width == 1:
            for blank in range(expected or line, line):
                gaps.add(blank)
            expected = line + 1 + cells[0].count("\n")
        yield line, cells
    gaps.report()


@dataclass(frozen=True)
class _Column(Columns):
    """One column that the user asked for, in the place of `text_a`."""

    flag: str = ""

    def setting(self, role: str) -> str:
        return self.flag


def _text_columns(table: Table, wanted: Wanted, pairs: bool) -> list[int]:
    header, width, where, setting = table.header, table.width, table.where, wanted.setting
    if wanted.columns:
        return [
            _Column(name, flag=setting).find("text_a", header, width, where) or 0 for name in wanted.columns
        ]
    if pairs and all(sides := [Columns().matches(role, header or []) for role in ("text_a", "text_b")]):
        return [side[0] for side in sides]
    found = likely_texts(header or [""] * width, table.sample)
    if len(found) == 1 or (pairs and len(found) == 2 and header is None):
        if width > 1:
            logger.info("%s: took the texts from column %s.", where, " and ".join(str(i + 1) for i in found))
        return found
    cure = f"Choose with {setting} NAME or POSITION, and repeat that to join several."
    if pairs:
        cure = f"For {setting}, call it text, or call a pair's columns text_a and text_b."
    if header is None:
        cure += " If each line is one text, put the header text above them."
    raise InputError(f"{where}: can't tell which column holds the text. {shown_columns(header)}. {cure}")
