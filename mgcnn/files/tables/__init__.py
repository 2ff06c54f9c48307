"""One streaming reader for every kind of table that users bring. It gives rows, and judges none of them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from mgcnn.files import hub
from mgcnn.files.lines import Line, read_lines
from mgcnn.files.streams import open_bytes, split_sheet
from mgcnn.files.tables.arrow import read_dataset, read_parquet
from mgcnn.files.tables.delimited import read_delimited
from mgcnn.files.tables.json_objects import is_json, read_json
from mgcnn.files.tables.records import Grid, limited, peek
from mgcnn.files.tables.spreadsheets import read_xlsx


@contextmanager
def open_grids(source: str | Path, encoding: str | None = None) -> Iterator[list[Grid]]:
    """Open a file, standard input (`-`) or a data set (`hf:...`). A workbook has a grid for each sheet."""
    if hub.is_hub_source(name := str(source)):
        cure = "Check its name and your connection, or download it and name the file."
        yield [read_dataset(hub.load_hub_dataset(*hub.parse_hub_source(name), cure=cure), name)]
        return
    path, sheet = split_sheet(name)
    with open_bytes(path) as stream:
        name = name if sheet else stream.source
        is_parquet = stream.peek().startswith(b"PAR1\x15")
        if is_parquet or stream.peek().startswith(b"PK\x03\x04"):
            with stream.random_access() as file:
                yield [read_parquet(file, name)] if is_parquet else read_xlsx(file, name, sheet)
        else:
            sample, lines = peek(read_lines(stream, encoding))
            if is_json(sample):
                # Any line may bring a new key, so a file is read twice. A pipe can't be.
                again = str(source) != "-" and Path(source).expanduser().is_file()
                yield [read_json(lines, stream_lines(source, encoding) if again else sample, name)]
            else:
                yield [read_delimited(limited(lines, name), name)]


def stream_lines(source: str | Path, encoding: str | None = None) -> Iterator[Line]:
    """The lines of a plain text file, with the same encodings and limits as a table."""
    with open_bytes(source) as stream:
        yield from limited(read_lines(stream, encoding), stream.source)
