"""Excel workbooks."""

import re
import warnings
import zipfile
from collections.abc import Callable, Iterator
from functools import cache
from typing import IO, Any

from mgcnn.errors import InputError, explained
from mgcnn.files.display import listed
from mgcnn.files.tables.number_formats import displayed
from mgcnn.files.tables.records import Grid, Record, Unusable, is_blank

MAX_UNPACKED = 1 << 30  # a workbook's texts are held in memory while it is read
_CURE = 'Save the table as CSV, or with the type "Excel Workbook (.xlsx)".'
_DAMAGED = "{}: this is a damaged workbook, or another zip file. " + _CURE

# How a workbook spells the characters that XML lacks, and the underscore of a text that looks like one.
_ESCAPE = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_", re.IGNORECASE)


class _Formula(Unusable):
    problem = "is a formula with no saved value. Open the workbook in a spreadsheet program, and save it."


def read_xlsx(file: IO[bytes], source: str, chosen: str) -> list[Grid]:
    """The chosen sheet or else the visible ones, with each cell as a spreadsheet program shows it."""
    import openpyxl

    @cache
    def book(*, values: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):  # about styles and other things that we don't read
            return openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)

    with explained(_DAMAGED.format(source)):
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
            raise InputError(f"{source}: the workbook unpacks to more than 1 GB. Save the sheet as CSV.")
        states = {sheet.title: sheet.sheet_state for sheet in book(values=True).worksheets}
    if not states:
        raise InputError(f"{source}: found no sheet, as in a Strict Open XML workbook. {_CURE}")
    if chosen and chosen not in states:
        raise InputError(f"{source}: there is no such sheet. The sheets are {listed(list(states))}.")
    sheets = [chosen] if chosen else [title for title in states if states[title] == "visible"] or list(states)
    return [Grid(source, _records(book, sheet, source), sheet=sheet) for sheet in sheets]


def _records(book: Callable[..., Any], title: str, source: str) -> Iterator[Record]:
    from openpyxl.cell.read_only import EMPTY_CELL

    def rows(*, values: bool) -> Iterator[tuple[int, Any]]:
        sheet = book(values=values)[title]
        sheet.reset_dimensions()  # some writers record the wrong size, and rows would be lost
        yield from enumerate(sheet.iter_rows(), 1)

    formulas = rows(values=False)  # a second pass, made only as far as a cell without a value needs it
    with explained(_DAMAGED.format(source)):
        for number, row in rows(values=True):
            cells = list(map(_text, row))
            valueless = [c is not EMPTY_CELL and c.value is None and c.data_type == "n" for c in row]
            if any(valueless):
                for index, cell in enumerate(next(same for at, same in formulas if at == number)):
                    if valueless[index] and cell.data_type == "f":
                        cells[index] = _Formula(getattr(cell.value, "text", cell.value))
            if not is_blank(cells):
                yield number, cells


def _text(cell: Any) -> str:
    if (value := cell.value) is None:
        return ""
    if isinstance(value, str):
        value = _ESCAPE.sub(lambda code: chr(int(code[1], 16)), value)
    # openpyxl's copy of the built-in accounting format lacks its semicolons.
    return displayed(value, cell.number_format.replace("_)_(", "_);_(").replace("\\)_(", "\\);_("))
