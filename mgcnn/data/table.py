"""A table of pairs: its header, its two texts' columns, and a stream of rows of equal width."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from mgcnn.data.columns import ROLES, Columns, is_label_name, shown_columns
from mgcnn.data.header import label_like, starts_with_header
from mgcnn.data.labels import TaskKind, is_value
from mgcnn.data.rows import Rows, lay_out
from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.tables import open_grid
from mgcnn.files.tables.records import Grid

logger = logging.getLogger(__name__)


class Table(Rows):
    @property
    def text_a(self) -> int:
        return self.columns[0]

    @property
    def text_b(self) -> int:
        return self.columns[1]

    def names(self) -> list[str]:
        """The header, made up if the file has none."""
        texts = {self.text_a: "text_a", self.text_b: "text_b"}
        return self.header or [texts.get(index, f"column_{index + 1}") for index in range(self.width)]

    def label_column(self, columns: Columns, kind: TaskKind | None) -> int | None:
        index = columns.find("label", self.header, self.width, self.where, kind)
        if index is None and self.header is None and self.width == 3:
            (index,) = {0, 1, 2} - {self.text_a, self.text_b}
            logger.info("%s: took the labels from column %d.", self.where, index + 1)
        if index is None:
            return None
        if index in self.columns:
            raise InputError(
                f"{self.where}: the label column is also one of the texts. "
                f"Choose another with {columns.setting('label')} NAME."
            )
        if self.header and columns.label is None and sum(map(is_label_name, self.header)) > 1:
            logger.info(
                "%s: took the labels from %s. For another column, set %s NAME.",
                self.where,
                quoted(self.header[index]),
                columns.setting("label"),
            )
        return index

    def group_column(self, columns: Columns) -> int | None:
        return columns.find("group", self.header, self.width, self.where)


@contextmanager
def open_table(source: str | Path, columns: Columns) -> Iterator[Table]:
    """Open a file, standard input (`-`) or a Hugging Face data set (`hf:...`)."""
    with open_grid(source, columns.is_header) as grid:
        yield pair_table(grid, columns)


def pair_table(grid: Grid, columns: Columns) -> Table:
    def last_position(headed: bool) -> int:
        positions = [columns.position(role) for role in ROLES]
        return 0 if None in positions[: 2 + headed] else 1 + max(position or 0 for position in positions)

    return Table(**vars(lay_out(grid, columns.is_header, partial(_choose_texts, columns), last_position)))


def _choose_texts(
    columns: Columns, header: list[str] | None, rows: list[list[str]], where: str
) -> tuple[list[str] | None, tuple[int, int]]:
    if header is not None:
        return header, _text_columns(columns, header, len(header), where)
    if not rows:
        raise InputError(f"{where}: the file is empty. It needs two columns of text, text_a and text_b.")
    if len(rows[0]) == 1:
        raise InputError(
            f"{where}: found one column ({quoted(rows[0][0].strip())}), but a pair needs two. "
            "Separate the texts with a tab, a comma or a semicolon, under the header text_a,text_b."
        )
    first, width = rows[0], len(rows[0])
    headed = starts_with_header(rows)
    if any(getattr(columns, role) is not None and columns.position(role) is None for role in ROLES):
        headed = True  # the user named a column
    if headed:
        header = [name.strip() for name in first]
        found = _text_columns(columns, header, width, where)
        logger.info("%s: took this line as the header: %s.", where, listed(header))
        return header, found

    if columns.text_a is None and columns.text_b is None:
        given = [columns.find(role, None, width, where) for role in ROLES[2:]]
        texts = [index for index in range(width) if index not in given]
        if len(texts) > 2:
            labels = label_like([[cells[index] for index in texts] for cells in rows])
            texts = [index for place, index in enumerate(texts) if place not in labels]
        # Of several columns of numbers any could be the label, but that matters only if one is needed.
        if headed is None or len(texts) != 2 or (width == 2 and _has_labels(rows)):
            raise InputError(
                f"{where}: can't tell which columns hold the texts, from {listed(first)}. Put the header "
                f"text_a, text_b, label above them, or give their names or positions (from 1) with "
                f"{columns.setting('text_a')} and {columns.setting('text_b')}."
            )
        text_a, text_b = texts
    else:
        text_a, text_b = _text_columns(columns, None, width, where)
    logger.info("%s: no header; the texts are columns %d and %d.", where, text_a + 1, text_b + 1)
    return None, (text_a, text_b)


def _has_labels(rows: list[list[str]]) -> bool:
    return any(all(is_value(cell) for cell in column) for column in zip(*rows, strict=True))


def _text_columns(columns: Columns, header: list[str] | None, width: int, where: str) -> tuple[int, int]:
    roles = ROLES[:2]
    text_a, text_b = found = [columns.find(role, header, width, where) for role in roles]
    if text_a is None or text_b is None:
        missing = [role for role, index in zip(roles, found, strict=True) if index is None]
        settings = " and ".join(
            f"{columns.setting(role)} {'NAME' if header else 'POSITION'}" for role in missing
        )
        raise InputError(
            f"{where}: found no column for {' and '.join(missing)}. {shown_columns(header)}. "
            f"Choose with {settings}."
        )
    if text_a == text_b:
        raise InputError(
            f"{where}: both texts are column {text_a + 1}. Choose another with {columns.setting('text_b')}."
        )
    return text_a, text_b
