"""A table of pairs: its header, its two texts' columns, and a stream of rows of equal width."""

import logging
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import dropwhile
from pathlib import Path

from mgcnn.data.columns import ROLES, Columns, is_label_name, shown_columns
from mgcnn.data.header import find_header, label_like, repeats_header, starts_with_header
from mgcnn.data.labels import TaskKind, is_value
from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.tables import open_grid
from mgcnn.files.tables.records import CountedWarning, Grid, Record, Unusable, is_blank, peek

logger = logging.getLogger(__name__)

_FILLER = re.compile(r"\s*+([:+=]*+-[\s:+=]*+-[\s:+=-]*+)?")  # nothing, or a rule such as Markdown's


@dataclass
class Table:
    source: str
    where: str  # the place of the header, or of the first row
    header: list[str] | None
    width: int
    text_a: int
    text_b: int
    rows: Iterator[Record]

    def names(self) -> list[str]:
        """The header, made up if the file has none."""
        texts = {self.text_a: "text_a", self.text_b: "text_b"}
        return self.header or [texts.get(index, f"column_{index + 1}") for index in range(self.width)]

    def label_column(self, columns: Columns, kind: TaskKind | None) -> int:
        index = columns.find("label", self.header, self.width, self.where, kind)
        if index is None and self.header is None and self.width == 3:
            (index,) = {0, 1, 2} - {self.text_a, self.text_b}
            logger.info("%s: took the labels from column %d.", self.where, index + 1)
        if index is None:
            raise InputError(
                f"{self.where}: found no label column. {shown_columns(self.header)}. "
                f"Add a column called label, or name one with {columns.setting('label')} NAME or POSITION."
            )
        if index in (self.text_a, self.text_b):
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
    if (header := grid.names) is None:
        table = _laid_out(grid, columns)
    else:
        texts = _text_columns(columns, header, len(header), grid.source)
        table = Table(grid.source, grid.source, header, len(header), *texts, grid.records)
    if grid.aligned:
        table.rows = usable(table.rows, table.source, "a text", table.text_a, table.text_b)
    return table


def usable(rows: Iterator[Record], source: str, content: str, *columns: int) -> Iterator[Record]:
    """The rows, up to one that has no value of its own in one of these columns."""
    for line, cells in rows:
        for column in columns:
            if isinstance(cell := cells[column], Unusable):
                raise InputError(f"{source}, line {line}: {content}, {quoted(cell)}, {cell.problem}")
        yield line, cells


def _is_filler(cells: list[str]) -> bool:
    return bool(_FILLER.fullmatch("".join(cells)))


def _laid_out(grid: Grid, columns: Columns) -> Table:
    """A table from bare rows, among which may be a header."""
    source, aligned = grid.source, grid.aligned
    sample, records = peek(dropwhile(lambda record: _is_filler(record[1]), grid.records))
    sample = [record for record in sample if not _is_filler(record[1])]
    if not sample:
        raise InputError(f"{source}: the file is empty. It needs two columns of text, text_a and text_b.")
    named = find_header(sample, columns)
    top = _first_wide_row(sample, source) if named is None else named
    start, first = sample[top]
    where = f"{source}, line {start}"
    if top:
        logger.info(
            "%s: the table starts here. Skipped the lines above, from %s.", where, _shown(sample[0][1])
        )

    below = [cells for _, cells in sample[top + 1 :]]
    usual = Counter(map(len, below)).most_common(1)[0][0] if below else len(first)
    placed = None not in map(columns.position, ROLES[:2] if named is None else ROLES[:3])
    if placed and named is None and not aligned:
        first = first[: max(usual, *(1 + (columns.position(role) or 0) for role in ROLES))]
    if aligned:
        width = max(map(_filled_width, [first, *below]))
    elif named is None:
        # A delimiter at the end of each line makes no column.
        width = max(2, *(_filled_width(cells[: len(first)]) for cells in [first, *below]))
    else:
        width = max(_filled_width(first), min(usual, len(first)))
    first = _resized(first, width)
    if named is None:
        whole = [_resized(cells, width) for cells in below if aligned or len(cells) >= width]
        header, (text_a, text_b) = _unnamed_layout([first, *whole], columns, where)
    else:
        header = [name.strip() for name in first]
        text_a, text_b = _text_columns(columns, header, width, where)

    body = dropwhile(lambda record: record[0] < start + (header is not None), records)
    table = Table(source, where, header, width, text_a, text_b, body)
    table.rows = _whole_rows(body, table, max(usual, width), aligned=aligned, placed=placed)
    return table


def _shown(cells: list[str]) -> str:
    return quoted(" ".join(cells).strip())


def _resized(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _filled_width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def _first_wide_row(sample: list[Record], source: str) -> int:
    for index, (_, cells) in enumerate(sample):
        if len(cells) > 1 and (sum(bool(cell.strip()) for cell in cells) > 1 or len(cells) == 2):
            return index
    line, cells = sample[0]
    raise InputError(
        f"{source}, line {line}: found one column ({_shown(cells)}), but a pair needs two. "
        "Separate the texts with a tab, a comma or a semicolon, under the header text_a,text_b."
    )


def _unnamed_layout(
    rows: list[list[str]], columns: Columns, where: str
) -> tuple[list[str] | None, tuple[int, int]]:
    """The header and the texts' columns, for a file in which no row names both texts."""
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


def _whole_rows(
    records: Iterator[Record], table: Table, most: int, *, aligned: bool, placed: bool
) -> Iterator[Record]:
    """Rows of the table's width. They may have up to `most` cells if the surplus is blank, or any number if
    the user `placed` the columns by position."""
    source, width, texts = table.source, table.width, (table.text_a, table.text_b)
    warnings = short, surplus, empty, repeated = [
        CountedWarning(source, message)
        for message in (
            f"{{}} had fewer than {width} fields, starting here. Took the last ones as blank.",
            f"ignored the fields after the first {width} in {{}}, starting here.",
            "skipped {} with nothing but delimiters or a rule, starting here.",
            "skipped {} repeating the header, starting here.",
        )
    ]
    for line, cells in records:
        if _is_filler(cells):
            if len(cells) > 1 or not is_blank(cells):
                empty.add(line)
            continue
        if (same_order := repeats_header(cells, table.header, texts)) is not None:
            if not same_order:
                raise InputError(
                    f"{source}, line {line}: a second header, {listed(cells)}, has the columns in another "
                    "order. Give the joined files the same columns, and remove this line."
                )
            repeated.add(line)
            continue
        if len(cells) != width and not aligned:
            if placed and not is_blank(cells[width:]):
                surplus.add(line)
            elif not is_blank(cells[width:]) or (len(cells) > most and not placed):
                raise InputError(
                    f"{source}, line {line}: too many fields: {len(cells)}, where {width} are expected. "
                    'Put quotes ("...") around any text or number that holds the delimiter.'
                )
            elif len(cells) <= max(texts):
                raise InputError(
                    f"{source}, line {line}: too few fields: {len(cells)}, where {width} are expected. "
                    f'Mend or remove {_shown(cells)}. A text with a line break needs quotes ("...").'
                )
            elif len(cells) < width:
                short.add(line)
        yield line, cells if len(cells) == width else _resized(cells, width)
    for warning in warnings:
        warning.report()
