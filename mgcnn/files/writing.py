"""Writing a user's text back out so that it stays text, in a spreadsheet and in a terminal."""

import csv
import json
import re
from collections.abc import Iterable
from typing import TextIO

from mgcnn.data.labels import number
from mgcnn.files.display import printable
from mgcnn.files.tables.columns import plain_name

_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠].", re.DOTALL)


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

    def write(self, cells: Iterable[object]) -> None:
        self._writer.writerow([_inert(cell) if isinstance(cell, str) else cell for cell in cells])


def _inert(cell: str) -> str:
    if not cell.isprintable():
        cell = printable(cell.replace("\r\n", "\n"), keep="\n\t")
    return "'" + cell if _FORMULA.match(cell) and number(cell) is None else cell
