"""A table of pairs, and which of its columns hold the two texts, the label and the group."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mgcnn.data.cells import is_prose
from mgcnn.data.columns import ROLES, SIDE_PREFIXES, Columns, Role, is_label_name, likely_texts, shown_columns
from mgcnn.data.header import Wanted
from mgcnn.data.labels import TaskKind, is_value
from mgcnn.data.table import Table, lay_out
from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.tables import open_grids
from mgcnn.files.tables.records import Grid

logger = logging.getLogger(__name__)


@dataclass
class PairTable(Table):
    text_a: int
    text_b: int

    @property
    def columns(self) -> tuple[int, int]:
        return self.text_a, self.text_b

    def names(self) -> list[str]:
        """The header, generated if the file has none."""
        texts = {self.text_a: "text_a", self.text_b: "text_b"}
        return self.header or [texts.get(index, f"column_{index + 1}") for index in range(self.width)]

    def label_column(self, columns: Columns, kind: TaskKind | None) -> int | None:
        index = columns.find("label", self.header, self.width, self.where, kind)
        if index is None and self.header is None and self.width == 3:
            (index,) = {0, 1, 2} - {self.text_a, self.text_b}
            logger.info("%s: took the labels from column %d.", self.where, index + 1)
        if index in self.columns:
            cure = f"Choose another with {columns.setting('label')} NAME."
            raise InputError(f"{self.where}: the label column is also one of the texts. {cure}")
        if index is not None and columns.label is None and sum(map(is_label_name, self.names())) > 1:
            message = "%s: took the labels from %s. For another column, set %s NAME."
            logger.info(message, self.where, quoted(self.names()[index]), columns.setting("label"))
        return index


@contextmanager
def open_pairs(source: str | Path, columns: Columns) -> Iterator[PairTable]:
    """Open a file, standard input (`-`) or a Hugging Face data set (`hf:...`)."""
    with open_grids(source, columns.encoding) as grids:
        yield pair_table(grids, columns)


def pair_table(grids: list[Grid], columns: Columns) -> PairTable:
    table = lay_out(grids, Wanted(columns.given(), columns.setting("text_a")))
    if not table.width:
        raise InputError(f"{table.where}: the file is empty. It needs the columns text_a and text_b.")
    if table.width == 1:
        cure = "Separate the texts with a tab, a comma or a semicolon, under the header text_a,text_b."
        raise InputError(f"{table.where}: found one column, but a pair needs two. {cure}")
    if table.header is None and columns.text_a is None and columns.text_b is None:
        text_a, text_b = _unnamed_texts(table, columns)
    else:
        text_a, text_b = _named_texts(table, columns)
    fields: dict[str, Any] = vars(table) | {"rows": table.whole_rows(text_a, text_b)}
    return PairTable(**fields, text_a=text_a, text_b=text_b)


def _unnamed_texts(table: Table, columns: Columns) -> list[int]:
    given = [columns.find(role, None, table.width, table.where) for role in ROLES[2:]]
    cells = {
        index: [cell for cell in column if cell.strip() not in ("", "-")]
        for index, column in enumerate(zip(*table.sample, strict=True))
        if index not in given
    }
    texts = [index for index, column in cells.items() if 2 * sum(map(is_value, column)) < len(column)]
    if len(texts) > 2:
        texts = [i for i in texts if is_prose(cells[i])]
    if len(texts) != 2:
        raise InputError(
            f"{table.where}: can't tell which columns hold the texts, from {listed(table.sample[0])}. Put "
            "the header text_a, text_b, label above them, or give their positions (from 1) with "
            f"{columns.setting('text_a')} and {columns.setting('text_b')}."
        )
    logger.info("%s: the texts are columns %d and %d.", table.where, texts[0] + 1, texts[1] + 1)
    return texts


def _named_texts(table: Table, columns: Columns) -> list[int]:
    found = {role: columns.find(role, table.header, table.width, table.where) for role in ROLES[:2]}
    texts = [_side_text(table, role) if index is None else index for role, index in found.items()]
    if missing := [role for role, index in zip(found, texts, strict=True) if index is None]:
        settings = (f"{columns.setting(role)} {'NAME' if table.header else 'POSITION'}" for role in missing)
        raise InputError(
            f"{table.where}: found no column for {' and '.join(missing)}. {shown_columns(table.header)}. "
            f"Choose with {' and '.join(settings)}."
        )
    if texts[0] == texts[1]:
        cure = f"Choose another with {columns.setting('text_b')}."
        raise InputError(f"{table.where}: both texts are the same column. {cure}")
    return [index for index in texts if index is not None]


def _side_text(table: Table, role: Role) -> int | None:
    """In the output of `search` or `dedupe --pairs`, the one column of text on this side."""
    header = table.header or []
    side = [index for index, name in enumerate(header) if name.lower().startswith(SIDE_PREFIXES[role])]
    names = [header[index].partition("_")[2] for index in side]
    found = likely_texts(names, [[cells[index] for index in side] for cells in table.sample])
    return side[found[0]] if len(found) == 1 and names != ["id"] else None
