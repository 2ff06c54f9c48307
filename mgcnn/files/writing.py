"""Writing a user's text back out so that it stays text, in a spreadsheet and in a terminal."""

import csv
import json
import re
from collections.abc import Iterable
from types import SimpleNamespace
from typing import TextIO

from mgcnn.files.display import printable
from mgcnn.files.tables.records import plain_name

_BLANKS, _SIGN = r"[\s\0-\x20]*+", "[-+@＋－＠]"
# After a sign, these make a formula of what would be an amount, a phone number or an item of a list:
# a function's call, or a link to a program or a sheet.
_CALL = (
    r"""(?:[a-z]\d*+\((?!e?s\))|(?-i:[A-Z])\s++\(\d++[,;]|[a-z]\s++\(\s*+(?:"|\$?[a-z]{1,3}\$?\d)"""
    r"""|[a-z'"]\s*+\|(?!\s++\w)|![\w'$])"""
)
_ADDRESS = r"[\d.()/*+$-]*+[a-z]{1,3}\$?\d++(?![.,]\d|\w)"
# At a cell's start, so do a name (though not a currency's), a string and a sum.
_OPERAND = r"""(?![a-z]{2,3} ?\d++[.,]|[a-z]{2,3} \d|[a-z]{1,2}\$ ?\d)(?:[^\W\d]|")"""
_SUM = r"[\s\d.,()%-]++[+*^&=<>]\s*+[\w(]"
_STARTS_FORMULA = re.compile(
    rf"(?is){_BLANKS}(?:[=＝].|{_SIGN}++(?:{_ADDRESS}|{_OPERAND}|{_SUM}|.*?{_CALL}))"
)
_INNER_FORMULA = rf"(?i:[=＝]++(?={_BLANKS}[^\s>])|{_SIGN}(?={_ADDRESS}|[^,;|\t\r\n]*?{_CALL}))"


def json_line(values: object) -> str:
    """JSON with readable accents. What `printable` spells out is a JSON escape too."""
    return printable(json.dumps(values, ensure_ascii=False))


def unused_name(name: str, header: list[str]) -> str:
    """A name for a column of results that none of the user's columns has."""
    taken = set(map(plain_name, header))
    while plain_name(name) in taken:
        name = f"predicted_{name}"
    return name


def distinct_names(header: Iterable[str]) -> list[str]:
    """A header may repeat a name, which a dict, a JSON object or a Parquet file can't."""
    names: dict[str, None] = {}
    for place, name in enumerate(header, 1):
        while name in names:
            name += f"_{place}"
        names[name] = None
    return list(names)


class DelimitedWriter:
    """Writes cells as they are, but for a `'` before what a spreadsheet would run, which `guarded` counts."""

    def __init__(self, output: TextIO, delimiter: str) -> None:
        # The csv module quotes a lone "\r" only if its own rows end in one.
        rows = SimpleNamespace(write=lambda row: output.write(row[:-2] + "\n"))
        self._writer = csv.writer(rows, delimiter=delimiter)
        self._is_terminal, self.guarded = output.isatty(), 0
        # Quotes protect no text from a spreadsheet that splits at another delimiter than the file's own.
        others = ",;|\t\r\n".replace(delimiter, "")
        self._inner = re.compile(rf'([{others}][{others}"\s]*+)({_INNER_FORMULA})?')

    def write(self, cells: Iterable[object]) -> None:
        self._writer.writerow([self._inert(cell) if isinstance(cell, str) else cell for cell in cells])

    def _inert(self, cell: str) -> str:
        inert = self._inner.sub(lambda part: f"{part[1]}'{part[2]}" if part[2] else part[0], cell)
        if _STARTS_FORMULA.match(cell):
            inert = "'" + inert
        self.guarded += len(inert) > len(cell)
        return printable(inert.replace("\r\n", "\n"), keep="\n\t") if self._is_terminal else inert
