"""A table of results as a file, which is written whole or not at all."""

import codecs
import logging
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, TextIO

from mgcnn.errors import InputError
from mgcnn.files.display import counted
from mgcnn.files.folders import draft_beside
from mgcnn.files.writing import DelimitedWriter, distinct_names, json_line

logger = logging.getLogger(__name__)

FORMATS = ("csv", "tsv", "xlsx", "parquet", "jsonl")
_SHEET_ROWS, _SHEET_COLUMNS, _CELL_CHARACTERS = 1_048_576, 16_384, 32_767
# What XML lacks, and a text that looks like the escape for it. Only with lxml does openpyxl keep a "\r".
_NEEDS_ESCAPE = re.compile(r"(?i)[\0-\x08\v\f\x0e-\x1f\ufffe\uffff]|_(?=x(00[01][0-9A-F]|005F|FFF[EF])_)")


@dataclass
class Results:
    """The user's cells are strings. `types` names the columns of numbers and truths, which may hold None."""

    header: Sequence[str]
    rows: Iterable[Sequence[Any]]
    types: Mapping[str, type] = field(default_factory=dict)


def write_text(results: Results, output: TextIO, form: str) -> None:
    if form == "jsonl":
        names = distinct_names(results.header)
        output.writelines(json_line(dict(zip(names, row, strict=True))) + "\n" for row in results.rows)
        return
    writer = DelimitedWriter(output, "\t" if form == "tsv" else ",")
    for row in chain([results.header], results.rows):
        writer.write(str(cell).lower() if isinstance(cell, bool) else cell for cell in row)
    if writer.guarded:
        logger.warning(
            "Put a ' before what a spreadsheet would run as a formula, in %s. "
            "With --output FILE.xlsx, .parquet or .jsonl, every cell stays as it is.",
            counted(writer.guarded, "cell"),
        )


def write_file(results: Results, path: Path) -> None:
    """The format is the file's ending."""
    target, form = path.expanduser().resolve(), path.suffix[1:].lower()
    try:
        with draft_beside(target) as folder:
            with (draft := folder / target.name).open("wb") as file:
                if target.exists():
                    shutil.copymode(target, draft)
                if form == "xlsx":
                    _write_xlsx(results, file, path)
                elif form == "parquet":
                    _write_parquet(results, file)
                else:
                    write_text(results, codecs.getwriter("utf-8")(file), form)  # type: ignore[arg-type]
                file.flush()
                os.fsync(file.fileno())
            draft.replace(target)
    except OSError as error:
        raise InputError(
            f"can't write {path} ({error.strerror or error}). Free some space, or choose another --output."
        ) from error


def _write_parquet(results: Results, file: IO[bytes]) -> None:
    import pyarrow as pa
    import pyarrow.parquet as pq

    types = {float: pa.float64(), int: pa.int64(), bool: pa.bool_(), str: pa.string()}
    schema = pa.schema((name, types[results.types.get(name, str)]) for name in distinct_names(results.header))
    rows = iter(results.rows)
    with pq.ParquetWriter(file, schema) as writer:
        while batch := list(islice(rows, 16_384)):
            writer.write_table(pa.table(list(map(list, zip(*batch, strict=True))), schema=schema))


def _write_xlsx(results: Results, file: IO[bytes], path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    def text_cell(text: str, row: int) -> Any:
        escaped = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
        if len(escaped.encode("utf-16-le")) > 2 * _CELL_CHARACTERS:
            raise InputError(f"{path}, row {row}: a cell can hold {_CELL_CHARACTERS:,} characters. {cure}")
        cell = WriteOnlyCell(sheet, escaped)
        cell.data_type, cell.number_format = "s", "@"  # text, also after it is edited
        return cell if text else None

    book, cure = Workbook(write_only=True), "Write CSV, Parquet or JSON Lines, which have no limit."
    sheet = book.create_sheet("Results")
    try:
        for number, row in enumerate(chain([results.header], results.rows), 1):
            if number > _SHEET_ROWS or len(row) > _SHEET_COLUMNS:
                raise InputError(
                    f"{path}: a sheet has {_SHEET_ROWS:,} rows of {_SHEET_COLUMNS:,} cells. {cure}"
                )
            sheet.append([text_cell(cell, number) if isinstance(cell, str) else cell for cell in row])
    finally:
        book.save(file)  # which also removes openpyxl's own temporary file
