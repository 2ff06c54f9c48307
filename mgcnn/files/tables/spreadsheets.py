"""Excel workbooks."""

import logging
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import islice
from typing import IO, Any

from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.lines import MAX_LINE
from mgcnn.files.tables.records import HEADER_ROWS, Record, Unusable, cell_text, is_blank, too_long

logger = logging.getLogger(__name__)

MAX_UNPACKED = 1 << 30  # a workbook's texts are held in memory while it is read


class _Formula(Unusable):
    problem = "is a formula with no saved value. Open the workbook in a spreadsheet program, and save it."


def read_xlsx(file: IO[bytes], source: str, is_header: Callable[[list[str]], bool]) -> Iterator[Record]:
    """The rows of the first visible sheet with a header, or else of the first that holds anything."""
    import openpyxl

    @cache
    def book(*, values: bool) -> Any:
        with warnings.catch_warnings(action="ignore"):  # about styles and other things that we don't read
            return openpyxl.load_workbook(file, read_only=True, data_only=values, keep_links=False)

    with _reading(source):
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
            raise InputError(f"{source}: the workbook unpacks to more than 1 GB. Save the sheet as CSV.")
        sheets = [sheet.title for sheet in book(values=True).worksheets if sheet.sheet_state == "visible"]
    tops = {
        sheet: top for sheet in sheets if (top := list(islice(_records(book, sheet, source), HEADER_ROWS)))
    }
    if not tops:
        return iter(())
    headed = [sheet for sheet, top in tops.items() if any(is_header(cells) for _, cells in top)]
    chosen = (headed or list(tops))[0]
    if others := [sheet for sheet in tops if sheet != chosen]:
        logger.warning(
            "%s: read the sheet %s and not %s. To read another, save it as a file of its own.",
            source,
            quoted(chosen),
            listed(others),
        )
    return _records(book, chosen, source)


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # openpyxl lets the errors of its zip and XML parsers through
        raise InputError(
            f"{source}: this is a damaged workbook, or a zip file of another kind. "
            "Unpack it, or save the table as CSV or xlsx."
        ) from error


def _records(book: Callable[..., Any], title: str, source: str) -> Iterator[Record]:
    from openpyxl.cell.read_only import EMPTY_CELL
    from openpyxl.utils.escape import unescape

    def rows(*, values: bool) -> Iterator[tuple[int, Any]]:
        sheet = book(values=values)[title]
        sheet.reset_dimensions()  # some writers record the wrong size, and rows would be lost
        yield from enumerate(sheet.iter_rows(), 1)

    formulas = rows(values=False)  # a second pass, made only as far as a cell without a value needs it
    with _reading(source):
        for number, row in rows(values=True):
            cells = [unescape(cell_text(cell.value)) for cell in row]
            if any(
                valueless := [c is not EMPTY_CELL and c.value is None and c.data_type == "n" for c in row]
            ):
                for index, cell in enumerate(next(same for at, same in formulas if at == number)):
                    if valueless[index] and cell.data_type == "f":
                        cells[index] = _Formula(getattr(cell.value, "text", cell.value))
            if sum(map(len, cells)) > MAX_LINE:
                raise too_long(source, number)
            if not is_blank(cells):
                yield number, cells
