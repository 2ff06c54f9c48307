"""A file's texts, read whole, with the columns beside them."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from mgcnn.data.texts import open_texts


class TextFile(NamedTuple):
    texts: list[str]
    columns: dict[str, list[str]]


def read_list(source: str | Path, columns: Sequence[str] = (), setting: str = "--text") -> TextFile:
    with open_texts(source, columns, setting) as table:
        found = TextFile([], {})
        for name in table.header:
            while name in found.columns:  # a header may repeat a name
                name += "_"
            found.columns[name] = []
        for _, cells in table.rows:
            text = table.text(cells)
            found.texts.append(text)
            for column, cell in zip(found.columns.values(), cells, strict=True):
                column.append(text if cell == text else cell)  # one string, not two equal ones
    return found
