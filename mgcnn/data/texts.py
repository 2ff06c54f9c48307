"""A list of texts: a file with one a line, or some columns of any table."""

import logging
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from mgcnn.data.cells import cell_content
from mgcnn.data.columns import Columns, find_column, likely_texts, shown_columns
from mgcnn.data.header import Wanted, is_header, naming_row
from mgcnn.data.table import Table, lay_out
from mgcnn.errors import InputError
from mgcnn.files.tables import open_grids
from mgcnn.files.tables.records import Grid, Record, plain_name

logger = logging.getLogger(__name__)


@dataclass
class TextTable:
    source: str
    header: list[str]  # generated if the file has none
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
    every_column: bool = False,
) -> Iterator[TextTable]:
    """Open a file, standard input (`-`) or a data set (`hf:...`). The rows are streamed.

    Args:
        source: One text a line, or a table.
        columns: The columns to join, by name or position from 1. Without them, the one column of text.
        setting: How the user gives `columns`, for a message.
        pairs: Take a table of pairs too, with its two texts as the columns. The user can't give `columns`.
        encoding: The file's, if the user gave it.
        optional: A file with just one column, or with one called text, need not have `columns`.
        every_column: Without `columns`, take them all, unless one is called text.
    """
    wanted = Wanted(columns, setting)
    with open_grids(source, encoding) as grids:
        if grids[0].whole_lines and not _is_table(grids[0], wanted):
            rows = grids[0].rough_rows
            if optional and not (len(rows) > 1 and wanted.is_named_in(rows[0])):
                wanted = Wanted((), setting)  # the query "name" is no header
            grids = [grids[0].whole_lines]
        table = lay_out(grids, wanted)
        names = table.header or [""] * max(table.width, 1)
        is_clear = table.width < 2 or "text" in map(plain_name, names)
        if optional and is_clear and not wanted.is_named_in(names):
            wanted = Wanted((), setting)
        is_whole = every_column and not wanted.columns and not is_clear
        chosen = _text_columns(table, wanted, pairs) if table.width and not is_whole else [0]
        default_header = [
            "text" if [index] == chosen else f"column_{index + 1}" for index in range(len(names))
        ]
        body = table.whole_rows(*chosen)
        if is_whole:
            chosen, default_header[0] = list(range(len(names))), "column_1"
        yield TextTable(table.source, table.header or default_header, chosen, body, bool(wanted.columns))


def _is_table(grid: Grid, wanted: Wanted) -> bool:
    """Commas are text, unless they cut most lines, and either do so below a header or not as prose does."""
    rows = grid.rough_rows
    if not rows or [cell.strip().casefold() for cell in rows[0]] == ["text"]:
        return False
    is_headed = grid.is_table_file and len(rows[0]) > 1 and is_header(rows, wanted, surely=True)
    for top in (None, 0 if is_headed else naming_row(rows, wanted)):
        cuts = [_is_cut(cells, grid) if top is None else len(cells) > 1 for cells in rows]
        start = top if top is not None else cuts.index(True) if any(cuts) else 0
        # Below other lines, which may be a title, it takes more rows to make a table.
        fewest = 3 if start else 1 if is_headed or grid.delimiter == "\t" else 2
        if cuts[start] and 2 * sum(cuts[start:]) > len(rows) - start >= fewest:
            return True
    return False


def _is_cut(cells: list[str], grid: Grid) -> bool:
    """In prose a space follows a comma, or it is part of a number. A tab may indent a line."""
    if grid.delimiter == "\t":
        return len(cells) > 1 and (bool(cells[0].strip()) or sum(map(bool, cells)) > 1)
    in_number = r"\d{3}\b" if grid.is_table_file else r"\d"
    return any(
        not (grid.delimiter == "," and left[-1:].isdigit() and re.match(in_number, right))
        for left, right in pairwise(cells)
        if not right.startswith(" ") or left.strip().isdecimal()
    )


def _text_columns(table: Table, wanted: Wanted, pairs: bool) -> list[int]:
    header, width, where, setting = table.header, table.width, table.where, wanted.setting
    if wanted.columns:
        return [find_column(choice, header, width, where, setting) for choice in wanted.columns]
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
