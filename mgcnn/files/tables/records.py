"""What the readers of all formats share."""

import datetime
import json
import logging
import math
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from itertools import chain
from typing import Any, TypeVar

from mgcnn.errors import InputError
from mgcnn.files.display import counted, quoted
from mgcnn.files.lines import MAX_LINE, Line

logger = logging.getLogger(__name__)

SAMPLE_ROWS = 1000  # a file's layout is judged from this many

Record = tuple[int, list[str]]  # the line that it starts on, and its cells

_Item = TypeVar("_Item", Line, Record)


@dataclass
class Grid:
    """A table's rows, before anything is known of what they mean."""

    source: str
    records: Iterator[Record]
    names: list[str] | None = None  # if the format names its columns
    sheet: str = ""
    is_table_file: bool = True  # False for text that isn't named .csv or .tsv, and has no quoted cells
    # Only delimited text has these: its first rows, roughly cut, and its other reading, as one column.
    delimiter: str = ""
    rough_rows: list[list[str]] = field(default_factory=list)
    whole_lines: "Grid | None" = None


class Unusable(str):
    """A cell that can be carried along, but has no text of its own."""

    problem: str


class Nested(Unusable):
    problem = "is a list or an object. Write it as a single string."


def plain_name(name: str) -> str:
    """A header without its case, spacing and punctuation."""
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name[:200]).casefold()))


def cell_text(value: Any) -> str:
    """A typed value as its owner sees it."""
    if isinstance(value, str):
        return value
    if hasattr(value, "tolist"):  # from NumPy or PyTorch. Widening a float32 would add digits.
        value = float(str(value)) if type(value).__name__ in ("float32", "float16") else value.tolist()
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, float) and 1e16 <= abs(value) < 1e30:  # a long id, which `str` gives an exponent
        value = Decimal(repr(value))
    if isinstance(value, Decimal):
        return f"{value:f}"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if isinstance(value, list | tuple | dict):
        return Nested(json.dumps(value, default=cell_text, ensure_ascii=False))
    return str(value)


def is_blank(cells: list[str]) -> bool:
    return not "".join(cells).strip()


def _too_long(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: the line is longer than the limit of 1 MB. "
        "Put each row on a line of its own, and shorten or remove any text of this size."
    )


def limited(lines: Iterable[Line], source: str) -> Iterator[Line]:
    for line in lines:
        if len(line[1]) > MAX_LINE // 4 and len(line[1].encode()) > MAX_LINE:
            raise _too_long(source, line[0])
        yield line


def usable(rows: Iterator[Record], source: str, content: str, *columns: int) -> Iterator[Record]:
    """The rows, up to one that has no value of its own in one of these columns."""
    for line, cells in rows:
        for column in columns:
            if isinstance(cell := cells[column], Unusable):
                raise InputError(f"{source}, line {line}: {content}, {quoted(cell)}, {cell.problem}")
            if len(cell) > MAX_LINE:
                raise _too_long(source, line)
        yield line, cells


def peek(items: Iterable[_Item]) -> tuple[list[_Item], Iterator[_Item]]:
    """A sample of bounded size from the start of a stream, and the whole stream."""
    items = iter(items)
    sample, size = [], 0
    for item in items:
        sample.append(item)
        content = item[1]
        size += len(content) if isinstance(content, str) else len(content) + sum(map(len, content))
        if len(sample) == SAMPLE_ROWS or size > 2 * MAX_LINE:
            break
    return sample, chain(sample, items)


@dataclass
class CountedWarning:
    """Counts an oddity, so as to warn of it once. The message's `{}` becomes a count such as `3 rows`."""

    source: str
    message: str
    count: int = 0
    first: int = 0

    def add(self, line: int) -> None:
        self.count += 1
        self.first = self.first or line

    def report(self) -> None:
        if self.count:
            message = self.message.format(counted(self.count, "row"))
            logger.warning("%s, line %d: %s", self.source, self.first, message)
