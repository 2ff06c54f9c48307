"""Writing a user's text back out so that it stays text, in a spreadsheet and in a terminal."""

import csv
import json
import re
from collections.abc import Iterable
from typing import TextIO

from mgcnn.files.display import printable
from mgcnn.files.tables.records import plain_name

_SIGNS = "[-=+@＝＋－＠]"
_FORMULA = re.compile(rf"(?!\s*[+-][.,]?\d[\d.,]*(e[+-]?\d+)?\s*$)\s*{_SIGNS}.", re.DOTALL | re.IGNORECASE)


def json_line(values: object) -> str:
    """JSON with readable accents. What `printable` spells out is a JSON escape too."""
    return printable(json.dumps(values, ensure_ascii=False))


def unused_name(name: str, header: list[str]) -> str:
    """A name for a column of results that none of the user's columns has."""
    taken = set(map(plain_name, header))
    while plain_name(name) in taken:
        name = f"predicted_{name}"
    return name


class DelimitedWriter:
    def __init__(self, output: TextIO, delimiter: str) -> None:
        self._writer = csv.writer(output, delimiter=delimiter, lineterminator="\n")
        # Quotes protect no text from a spreadsheet that splits at another delimiter than the file's own.
        others = ",;|\t\n".replace(delimiter, "")
        self._part = re.compile(rf'([{others}][{others}"\s]*+)({_SIGNS}?)')

    def write(self, cells: Iterable[object]) -> None:
        self._writer.writerow([self._inert(cell) if isinstance(cell, str) else cell for cell in cells])

    def _inert(self, cell: str) -> str:
        if not cell.isprintable():
            cell = printable(cell.replace("\r\n", "\n"), keep="\n\t")
        cell = self._part.sub(lambda part: f"{part[1]}'{part[2]}" if part[2] else part[0], cell)
        return "'" + cell if _FORMULA.match(cell) else cell
