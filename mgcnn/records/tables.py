"""The user's table, from a file or from Python, with every cell kept."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from mgcnn.data.cells import cell_content
from mgcnn.data.columns import find_column
from mgcnn.data.texts import open_texts
from mgcnn.errors import InputError
from mgcnn.files.tables.records import cell_text, plain_name
from mgcnn.files.writing import distinct_names
from mgcnn.search.index import SearchIndex

MOST_COLUMNS = 200  # that are compared
Source = Any  # a path, a DataFrame, a Dataset, a dict of columns, or a list of dicts or of strings


@dataclass
class InputTable:
    name: str  # for messages
    cells: dict[str, list[str]]  # by column
    evidence: dict[str, list[str]]  # the columns that may be compared
    rows: int
    frame: Any = None  # the user's own DataFrame or columns, whose types the results keep
    index: SearchIndex | None = None  # that it came from

    @classmethod
    def read(
        cls,
        source: Source,
        name: str,
        text: Sequence[str] = (),
        encoding: str | None = None,
        optional: bool = False,
    ) -> "InputTable":
        """`text` names the columns to compare. Without it, that is the column `text`, or else every one.

        If they are `optional`, a plain list need not have them.
        """
        if isinstance(source, InputTable):
            return source
        if isinstance(source, str | os.PathLike) and Path(source).expanduser().is_dir():
            source = SearchIndex.load(source)
        if isinstance(source, SearchIndex):
            own = source.text_column or "text"
            return cls(name, source.columns, {own: source.texts}, len(source), index=source)
        if isinstance(source, str | os.PathLike):
            return cls._from_file(os.fspath(source), text, encoding, optional)
        frame, columns = _columns(source, name)
        cells = dict(
            zip(distinct_names(map(str, (key for key, _ in columns))), map(_texts, columns), strict=True)
        )
        if len(sizes := {len(column) for column in cells.values()}) > 1:
            raise InputError(
                f"the columns of {name} have from {min(sizes)} to {max(sizes)} cells. Make them equal."
            )
        header = list(cells)
        text = () if optional and len(header) < 2 else text
        chosen = [header[find_column(choice, header, len(header), name, "text=")] for choice in text]
        chosen = chosen or [column for column in header if plain_name(column) == "text"][:1] or header
        return cls._checked(name, cells, chosen, frame)

    @classmethod
    def _from_file(cls, path: str, text: Sequence[str], encoding: str | None, optional: bool) -> Self:
        with open_texts(path, text, encoding=encoding, optional=optional, every_column=True) as table:
            cells: dict[str, list[str]] = {name: [] for name in distinct_names(table.header)}
            shared: dict[str, str] = {}  # one string for equal cells, of which a long table has many
            for number, (_, row) in enumerate(table.rows):
                for column, cell in zip(cells.values(), row, strict=True):
                    column.append(
                        shared.setdefault(cell, cell) if number < 100_000 else shared.get(cell, cell)
                    )
            return cls._checked(table.source, cells, [list(cells)[place] for place in table.columns], None)

    @classmethod
    def _checked(cls, name: str, cells: dict[str, list[str]], chosen: list[str], frame: Any) -> Self:
        if len(chosen) > MOST_COLUMNS:
            raise InputError(
                f"{name} has {len(chosen):,} columns, and at most {MOST_COLUMNS} can be compared. "
                "Name those that tell its rows apart, with --text."
            )
        rows = max(map(len, cells.values()), default=0)
        return cls(name, cells, {column: cells[column] for column in chosen}, rows, frame)

    def row(self, row: int) -> list[str]:
        return [column[row] for column in self.cells.values()]

    def text(self, row: int, columns: Iterable[str]) -> str:
        return " ".join(filter(None, (cell_content(self.evidence[name][row]) for name in columns)))

    def to_frame(self) -> Any:
        import pandas as pd

        if isinstance(self.frame, pd.DataFrame):
            return self.frame.copy()
        columns = self.cells if self.frame is None else self.frame
        # A column of whole numbers with a gap would turn into floats.
        return pd.DataFrame(
            {
                name: pd.Series(cells, dtype=object if None in cells else None)
                for name, cells in columns.items()
            }
        )


def _columns(source: Source, name: str) -> tuple[Any, list[tuple[Any, Any]]]:
    """What the results are built from, and each column with its name."""
    if hasattr(source, "column_names"):  # a Dataset, or an Arrow table
        source = source.to_pydict() if hasattr(source, "to_pydict") else source.to_dict()
    elif hasattr(source, "isna"):
        frame = (
            source if source.ndim == 2 else source.to_frame("text" if source.name is None else source.name)
        )
        return frame, list(frame.items())
    elif hasattr(source, "to_dicts"):  # Polars
        source = source.to_dicts()
    if isinstance(source, Mapping) and all(map(_is_list, source.values())):
        columns = {key: list(column) for key, column in source.items()}
        return columns, list(columns.items())
    rows = list(source) if _is_list(source) else [source]
    if _is_list(source) and all(row is None or isinstance(row, str | float) for row in rows):
        return _columns({"text": rows}, name)
    if _is_list(source) and all(isinstance(row, Mapping) for row in rows):
        keys = dict.fromkeys(key for row in rows for key in row)
        return _columns({key: [row.get(key) for row in rows] for key in keys}, name)
    raise InputError(
        f"{name} is {source!r:.60}. Pass a path, a DataFrame, a Dataset, or a list of dicts or of strings."
    )


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | bytes | Mapping)


def _texts(named: tuple[Any, Any]) -> list[str]:
    column = named[1]
    if hasattr(column, "isna"):
        return ["" if gap else cell_text(cell) for cell, gap in zip(column.array, column.isna(), strict=True)]
    return list(map(cell_text, column))
