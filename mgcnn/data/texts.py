"""A list of texts: a file with one a line, or some columns of any table."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from mgcnn.data.columns import Columns, is_id_name, is_label_name, shown_columns
from mgcnn.data.header import is_name, is_prose, starts_with_header
from mgcnn.data.labels import is_value
from mgcnn.data.rows import Rows, lay_out
from mgcnn.errors import InputError
from mgcnn.files.display import listed
from mgcnn.files.lines import Line
from mgcnn.files.tables import open_grid
from mgcnn.files.tables.delimited import DELIMITERS
from mgcnn.files.tables.records import HEADER_ROWS, CountedWarning, Record, plain_name

logger = logging.getLogger(__name__)

_TEXT_NAME = re.compile(
    r"(text|sentence|question|answer|quer(y|ie)|title|name|description|content|body|document|passage"
    r"|utterance|message|comment|phrase|entr(y|ie))s?[ab12]?"
)
_ONE_COLUMN = "\x1f"  # a delimiter that no text holds, so that only quotes are read


@dataclass
class TextList:
    source: str
    header: list[str]  # made up if the file has none
    columns: list[int]
    rows: Iterator[Record]

    def text(self, cells: list[str]) -> str:
        return " ".join(filter(None, (cells[column].strip() for column in self.columns)))


@contextmanager
def open_texts(
    source: str | Path, columns: Sequence[str | int] = (), setting: str = "--text", pairs: bool = False
) -> Iterator[TextList]:
    """Open a file, standard input (`-`) or a data set (`hf:...`). The rows are streamed.

    Args:
        source: One text a line, or a table.
        columns: The columns to join, by name or position from 1. Without them, the one column of text.
        setting: How the user gives `columns`, for a message.
        pairs: Take a table of pairs too, with its two texts as the columns. The user can't give `columns`.
    """
    choice = _Choice([_Column(wanted, flag=setting) for wanted in columns], setting, pairs)
    with open_grid(source, choice.is_header, choice.delimiters) as grid:
        table = lay_out(grid, choice.is_header, choice.choose, lambda headed: 0)
        made_up = [f"column_{index + 1}" for index in range(table.width)]
        if len(table.columns) == 1:
            made_up[table.columns[0]] = "text"
        yield TextList(table.source, table.header or made_up, list(table.columns), _noting_gaps(table))


def _noting_gaps(table: Rows) -> Iterator[Record]:
    """In a single column, an empty text is a blank line. It is no row, which shifts later indices."""
    gaps = CountedWarning(table.source, "skipped {} among the texts, starting here.", noun="blank line")
    expected = None
    for line, cells in table.rows:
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


@dataclass
class _Choice:
    wanted: list[_Column]
    setting: str
    pairs: bool

    def is_header(self, cells: list[str]) -> bool:
        if named := [column for column in self.wanted if column.position("text_a") is None]:
            return any(column.matches("text_a", cells) for column in named)
        if any(map(is_value, cells)) or not all(map(is_name, cells)):
            return False
        return any(map(_is_text_name, cells)) or Columns().is_header(cells)

    def delimiters(self, sample: list[Line]) -> str:
        """Commas are text, unless they divide nearly every line alike, and not as prose does."""
        lines = [text for _, text in sample if text.strip()]
        if not lines or lines[0].lower().lstrip('"').startswith("sep="):
            return DELIMITERS
        if self.is_header([lines[0].strip().strip('"')]) and not any(mark in lines[0] for mark in DELIMITERS):
            return _ONE_COLUMN
        for delimiter in DELIMITERS:
            with suppress(csv.Error):
                if self._divides(lines, delimiter):
                    return DELIMITERS
        return ""

    def _divides(self, lines: list[str], delimiter: str) -> bool:
        quote = None if delimiter == "\t" else '"'
        rows = list(csv.reader(lines, delimiter=delimiter, quotechar=quote, skipinitialspace=True))
        for index, cells in enumerate(rows[:HEADER_ROWS]):
            if len(cells) > 1 and self.is_header(cells):
                below = [len(row) for row in rows[index + 1 :]]
                if index == 0 or 2 * below.count(len(cells)) > len(below):
                    return True
        width, count = Counter(map(len, rows)).most_common(1)[0]
        if width == 1 or count < 0.9 * len(rows) or not any(any(row[1:]) and row[0] for row in rows):
            return False
        if delimiter == "\t" or any(column.position("text_a") != 0 for column in self.wanted):
            return True
        # In prose a space follows, or the comma is part of a number.
        as_table = re.compile(rf"{re.escape(delimiter)}(?![^\S\r\n]|\d{{3}}\b)")
        return len(rows) > 1 and all(
            as_table.search(line) for line in lines[:HEADER_ROWS] if delimiter in line
        )

    def choose(
        self, header: list[str] | None, rows: list[list[str]], where: str
    ) -> tuple[list[str] | None, list[int]]:
        if header is None and not rows:
            return None, [0]
        if header is None and len(rows[0]) > 1 and _starts_with_header(rows):
            header, rows = [name.strip() for name in rows[0]], rows[1:]
            logger.info("%s: took this line as the header: %s.", where, listed(header))
        width = len(rows[0] if header is None else header)
        if self.wanted:
            return header, [column.find("text_a", header, width, where) or 0 for column in self.wanted]
        if self.pairs and header and Columns().is_header(header):
            return header, [Columns().matches("text_a", header)[0], Columns().matches("text_b", header)[0]]
        found = _text_columns(header or [""] * width, rows)
        if len(found) == 1 or (self.pairs and len(found) == 2 and header is None):
            if width > 1:
                logger.info(
                    "%s: took the texts from column %s.", where, " and ".join(str(i + 1) for i in found)
                )
            return header, found
        cure = f"Choose with {self.setting} NAME or POSITION, and repeat that to join several."
        if self.pairs:
            cure = f"For {self.setting}, call it text, or call a pair's columns text_a and text_b."
        if header is None:
            cure += " If each line is one text, put the header text above them."
        raise InputError(f"{where}: can't tell which column holds the text. {shown_columns(header)}. {cure}")


def _starts_with_header(rows: list[list[str]]) -> bool:
    """Where the first row alone leaves it open, short names over a column of prose are a header."""
    if (headed := starts_with_header(rows)) is not None:
        return headed
    return not re.search(r"\d", "".join(rows[0])) and any(map(is_prose, zip(*rows[1:], strict=False)))


def _is_text_name(name: str) -> bool:
    return bool(_TEXT_NAME.fullmatch(plain_name(name))) and not name.strip().endswith(("?", "!", "."))


def _text_columns(names: list[str], rows: list[list[str]]) -> list[int]:
    """The columns that might be the text, by the first kind of evidence that there is."""
    indices = range(len(names))
    cells = [[row[index] for row in rows if row[index].strip()] for index in indices]
    possible = [i for i in indices if not (is_id_name(names[i]) or is_label_name(names[i]))]
    return (
        [i for i in indices if plain_name(names[i]) == "text" or len(names) == 1]
        or [i for i in possible if _is_text_name(names[i]) or is_prose(cells[i])]
        or [i for i in possible if not all(map(is_value, cells[i]))]
    )
