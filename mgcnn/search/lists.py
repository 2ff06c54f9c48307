"""A file's texts, read whole, with the columns beside them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mgcnn.data.texts import TextTable, open_texts
from mgcnn.files.writing import distinct_names


class TextFile(NamedTuple):
    texts: list[str]
    columns: dict[str, list[str]]


def read_list(source: str | Path, columns: Sequence[str] = (), encoding: str | None = None) -> TextFile:
    with open_texts(source, columns, encoding=encoding) as table:
        return read_whole(table)


def read_whole(table: TextTable) -> TextFile:
    found = TextFile([], {name: [] for name in distinct_names(table.header)})
    for _, cells in table.rows:
        text = table.text(cells)
        found.texts.append(text)
        for column, cell in zip(found.columns.values(), cells, strict=True):
            column.append(text if cell == text else cell)  # one string, not two equal ones
    return found
