"""Excel workbooks."""

import logging
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import islice
from typing import IO, Any

from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.tables.records import HEADER_ROWS, MAX_LINE, Record, cell_text, is_blank, too_long

logger = logging.getLogger(__name__)

MAX_UNPACKED = 1 << 30  # a workbook's texts are held in memory while it is read


def read_xlsx(file: IO[bytes], source: str, is_header: Callable[[list[str]], bool]) -> Iterator[Record]:
    """The rows of the first visible sheet with a header, or else of the first that holds anything."""
    import openpyxl

    with _reading(source):
        if sum(member.file_size for member in zipfile.ZipFile(file).infolist()) > MAX_UNPACKED:
            raise InputError(f"{source}: the workbook unpacks to more than 1 GB. Save the sheet as CSV.")
        with warnings.catch_warnings(action="ignore"):  # about styles and other things that we don't read
            book = openpyxl.load_workbook(file, read_only=True, data_only=True, keep_links=False)
    tops = {
        sheet: top
        for sheet in book.worksheets
        if sheet.sheet_state == "visible" and (top := list(islice(_records(sheet, source), HEADER_ROWS)))
    }
    if not tops:
        return iter(())
    headed = [sheet for sheet, top in tops.items() if any(is_header(cells) for _, cells in top)]
    chosen = (headed or list(tops))[0]
    if others := [sheet.title for sheet in tops if sheet is not chosen]:
        logger.warning(
            "%s: read the sheet %s and not %s. To read another, save it as a file of its own.",
            source,
            quoted(chosen.title),
            listed(others),
        )
    return _records(chosen, source)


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


def _records(sheet: Any, source: str) -> Iterator[Record]:
    from openpyxl.utils.escape import unescape

    with _reading(source):
        sheet.reset_dimensions()  # some writers record the wrong size, and rows would be lost
        for number, row in enumerate(sheet.iter_rows(values_only=True), 1):
            cells = [unescape(cell_text(value)) for value in row]
            if sum(map(len, cells)) > MAX_LINE:
                raise too_long(source, number)
            if not is_blank(cells):
                yield number, cells
