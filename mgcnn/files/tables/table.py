"""A table of pairs: its header, its two texts' columns, and a stream of rows of equal width."""

import logging
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile

from mgcnn.data.labels import TaskKind, is_value
from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.tables.columns import Columns, Role, is_label_name
from mgcnn.files.tables.header import find_header, label_like, starts_with_header
from mgcnn.files.tables.records import CountedWarning, Nested, Record, is_blank, peek

logger = logging.getLogger(__name__)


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
            has = f"The columns are {listed(self.header)}" if self.header else "The file has no header"
            raise InputError(
                f"{self.where}: found no label column. {has}. "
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


def named_table(source: str, header: list[str], records: Iterator[Record], columns: Columns) -> Table:
    """A table from a format that names its own columns."""
    text_a, text_b = _text_columns(columns, header, len(header), source)

    def rows() -> Iterator[Record]:
        for line, cells in records:
            if isinstance(cells[text_a], Nested) or isinstance(cells[text_b], Nested):
                raise InputError(
                    f"{source}, line {line}: a text is a list or an object. Write it as a single string."
                )
            yield line, cells

    return Table(source, source, header, len(header), text_a, text_b, rows())


def grid_table(source: str, records: Iterator[Record], columns: Columns, *, aligned: bool) -> Table:
    """A table from bare rows. They are `aligned` if no cell can have slipped into the wrong column."""
    sample, records = peek(dropwhile(lambda record: is_blank(record[1]), records))
    sample = [record for record in sample if not is_blank(record[1])]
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
    rows: Iterator[Record]
    if aligned:
        rows = ((line, _resized(cells, width)) for line, cells in body)
    else:
        rows = _whole_rows(body, source, header, width, max(usual, width), max(text_a, text_b) + 1)
    return Table(source, where, header, width, text_a, text_b, rows)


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
    roles: tuple[Role, ...] = ("text_a", "text_b", "label", "group")
    if any(getattr(columns, role) is not None and columns.position(role) is None for role in roles):
        headed = True  # the user named a column
    if headed:
        header = [name.strip() for name in first]
        found = _text_columns(columns, header, width, where)
        logger.info("%s: took this line as the header: %s.", where, listed(header))
        return header, found

    if columns.text_a is None and columns.text_b is None:
        label = columns.find("label", None, width, where)
        labels = [label] if label is not None else label_like(rows) if width > 2 else []
        texts = [index for index in range(width) if index not in labels]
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
    roles: tuple[Role, Role] = ("text_a", "text_b")
    text_a, text_b = found = [columns.find(role, header, width, where) for role in roles]
    if text_a is None or text_b is None:
        missing = [role for role, index in zip(roles, found, strict=True) if index is None]
        settings = " and ".join(
            f"{columns.setting(role)} {'NAME' if header else 'POSITION'}" for role in missing
        )
        has = f"The columns are {listed(header)}" if header else "The file has no header"
        raise InputError(
            f"{where}: found no column for {' and '.join(missing)}. {has}. Choose with {settings}."
        )
    if text_a == text_b:
        raise InputError(
            f"{where}: both texts are column {text_a + 1}. Choose another with {columns.setting('text_b')}."
        )
    return text_a, text_b


def _whole_rows(
    records: Iterator[Record], source: str, header: list[str] | None, width: int, most: int, least: int
) -> Iterator[Record]:
    """Rows of `width` cells. Up to `most` are allowed if the surplus is blank, and down to `least`."""
    short = CountedWarning(
        source, f"{{}} had fewer than {width} fields, starting here. Took the last ones as blank."
    )
    empty = CountedWarning(source, "skipped {} with nothing but delimiters, starting here.")
    repeated = CountedWarning(source, "skipped {} repeating the header, starting here.")
    for line, cells in records:
        # In a file of just the two texts, a lone delimiter is how a pair of empty texts is written.
        if not (cells and cells[0].strip()) and is_blank(cells) and not len(cells) == width == 2:
            if len(cells) > 1:
                empty.add(line)
            continue
        if len(cells) != width:
            if len(cells) > most or not is_blank(cells[width:]):
                raise InputError(
                    f"{source}, line {line}: too many fields: {len(cells)}, where {width} are expected. "
                    'Put quotes ("...") around any text or number that holds the delimiter.'
                )
            if len(cells) < least:
                raise InputError(
                    f"{source}, line {line}: too few fields: {len(cells)}, where {width} are expected. "
                    f'Mend or remove {_shown(cells)}. A text with a line break needs quotes ("...").'
                )
            if len(cells) < width:
                short.add(line)
            cells = _resized(cells, width)
        if cells == header:
            repeated.add(line)
        else:
            yield line, cells
    for tally in (short, empty, repeated):
        tally.report()
