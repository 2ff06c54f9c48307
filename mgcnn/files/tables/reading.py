"""Choosing a reader for a source."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mgcnn.files import hub
from mgcnn.files.streams import open_bytes, read_lines
from mgcnn.files.tables.arrow import read_dataset, read_parquet
from mgcnn.files.tables.columns import Columns
from mgcnn.files.tables.delimited import read_delimited
from mgcnn.files.tables.json_lines import is_json, read_json_lines
from mgcnn.files.tables.records import Line, peek
from mgcnn.files.tables.spreadsheets import read_xlsx
from mgcnn.files.tables.table import Table, grid_table, named_table


@contextmanager
def open_table(source: str | Path, columns: Columns) -> Iterator[Table]:
    """Open a file, standard input (`-`) or a Hugging Face data set (`hf:...`)."""
    if hub.is_hub_source(str(source)):
        cure = "Check its name and your connection, or download it and name the file."
        dataset = hub.load_hub_dataset(*hub.parse_hub_source(str(source)), cure=cure)
        yield dataset_table(dataset, str(source), columns)
        return
    with open_bytes(source) as data:
        name = data.source
        if data.head.startswith(b"PAR1\x15"):
            with data.seekable() as file:
                yield named_table(name, *read_parquet(file, name), columns)
        elif data.head.startswith(b"PK\x03\x04"):
            with data.seekable() as file:
                yield grid_table(name, read_xlsx(file, name, columns.is_header), columns, aligned=True)
        else:
            sample, lines = peek(read_lines(data))
            if is_json(sample):
                yield named_table(name, *read_json_lines(lines, name), columns)
            else:
                yield grid_table(name, read_delimited(lines, name, columns.is_header), columns, aligned=False)


def dataset_table(dataset: Any, source: str, columns: Columns) -> Table:
    return named_table(source, *read_dataset(dataset, source), columns)


@contextmanager
def open_lines(source: str | Path) -> Iterator[Iterator[Line]]:
    """Open a plain text file, with the same encodings and limits as a table."""
    with open_bytes(source) as data:
        yield read_lines(data)
