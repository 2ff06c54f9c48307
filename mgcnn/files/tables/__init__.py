"""One streaming reader for every kind of table that users bring. It goes by content, never by file name."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from mgcnn.files import hub
from mgcnn.files.lines import MAX_LINE, Line, read_lines
from mgcnn.files.streams import open_bytes
from mgcnn.files.tables.arrow import read_dataset, read_parquet
from mgcnn.files.tables.delimited import DELIMITERS, read_delimited
from mgcnn.files.tables.json_lines import is_json, read_json_lines
from mgcnn.files.tables.records import Grid, peek, too_long
from mgcnn.files.tables.spreadsheets import read_xlsx


@contextmanager
def open_grid(
    source: str | Path,
    is_header: Callable[[list[str]], bool],
    delimiters: Callable[[list[Line]], str] = lambda sample: DELIMITERS,
) -> Iterator[Grid]:
    """Open a file, standard input (`-`) or a data set (`hf:...`).

    A header shows which sheet or delimiter to take. `delimiters` gives those that the first lines allow, or
    none to take each line whole.
    """
    if hub.is_hub_source(name := str(source)):
        cure = "Check its name and your connection, or download it and name the file."
        yield read_dataset(hub.load_hub_dataset(*hub.parse_hub_source(name), cure=cure), name)
        return
    with open_bytes(source) as stream:
        name = stream.source
        if stream.peek().startswith(b"PAR1\x15"):
            with stream.random_access() as file:
                yield read_parquet(file, name)
        elif stream.peek().startswith(b"PK\x03\x04"):
            with stream.random_access() as file:
                yield Grid(name, read_xlsx(file, name, is_header))
        else:
            sample, lines = peek(read_lines(stream))
            if is_json(sample, name):
                yield read_json_lines(_limited(lines, name), name)
            elif allowed := delimiters(sample):
                yield Grid(
                    name, read_delimited(_limited(lines, name), name, is_header, allowed), aligned=False
                )
            else:
                filled = ((number, [text.strip()]) for number, text in _limited(lines, name) if text.strip())
                yield Grid(name, filled, ["text"])


@contextmanager
def open_lines(source: str | Path) -> Iterator[Iterator[Line]]:
    """Open a plain text file, with the same encodings and limits as a table."""
    with open_bytes(source) as stream:
        yield _limited(read_lines(stream), stream.source)


def _limited(lines: Iterator[Line], source: str) -> Iterator[Line]:
    for line in lines:
        if len(line[1]) > MAX_LINE // 4 and len(line[1].encode()) > MAX_LINE:
            raise too_long(source, line[0])
        yield line
