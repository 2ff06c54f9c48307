"""From a file's bare rows to a table: where it starts, how wide it is, and which rows belong to it."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from mgcnn.data.header import find_header, repeats_header
from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.tables.records import HEADER_ROWS, CountedWarning, Grid, Record, Unusable, is_blank, peek

logger = logging.getLogger(__name__)

_FILLER = re.compile(r"\s*+([:+=]*+-[\s:+=]*+-[\s:+=-]*+)?")  # nothing, or a rule such as Markdown's

# Given the header if one was recognised, the first rows below it and their place: the header, and the
# columns of text. Without a recognised header, it may take the first of the rows as one.
ChooseTexts = Callable[[list[str] | None, list[list[str]], str], tuple[list[str] | None, Sequence[int]]]


@dataclass
class Rows:
    source: str
    where: str  # the place of the header, or of the first row
    header: list[str] | None
    width: int
    columns: Sequence[int]  # of the texts
    rows: Iterator[Record]


def lay_out(
    grid: Grid,
    is_header: Callable[[list[str]], bool],
    choose: ChooseTexts,
    last_position: Callable[[bool], int],
) -> Rows:
    """`last_position(headed)` is the last column that the user gave, if all are given by position, or 0."""
    source, aligned = grid.source, grid.aligned
    if grid.names is not None:
        sample, records = peek(grid.records)
        _, texts = choose(grid.names, [cells for _, cells in sample], source)
        return Rows(
            source, source, grid.names, len(grid.names), texts, usable(records, source, "a text", *texts)
        )

    sample, records = peek(dropwhile(lambda record: _is_filler(record[1]), grid.records))
    sample = [record for record in sample if not _is_filler(record[1])]
    if not sample:
        _, texts = choose(None, [], source)
        return Rows(source, source, None, len(texts), texts, iter(()))
    named = find_header(sample, is_header)
    top = _first_wide_row(sample) if named is None else named
    start, first = sample[top]
    where = f"{source}, line {start}"
    if top:
        logger.info(
            "%s: the table starts here. Skipped the lines above, from %s.", where, _shown(sample[0][1])
        )

    below = [cells for _, cells in sample[top + 1 :]]
    usual = Counter(map(len, below)).most_common(1)[0][0] if below else len(first)
    placed = last_position(named is not None)
    if placed and named is None and not aligned:
        first = first[: max(usual, placed)]
    if aligned:
        width = max(map(_filled_width, [first, *below]))
    elif named is None:
        # A delimiter at the end of each line makes no column.
        width = max(min(2, len(first)), *(_filled_width(cells[: len(first)]) for cells in [first, *below]))
    else:
        width = max(_filled_width(first), min(usual, len(first)))
    first = _resized(first, width)
    whole = [_resized(cells, width) for cells in below if aligned or len(cells) >= width]
    if named is None:
        header, texts = choose(None, [first, *whole], where)
    else:
        header, texts = choose([name.strip() for name in first], whole, where)

    body = dropwhile(lambda record: record[0] < start + (header is not None), records)
    table = Rows(source, where, header, width, texts, body)
    rows = _whole_rows(body, table, max(usual, width), aligned=aligned, placed=bool(placed))
    table.rows = usable(rows, source, "a text", *texts) if aligned else rows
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


def _shown(cells: list[str]) -> str:
    return quoted(" ".join(cells).strip())


def _resized(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))


def _filled_width(cells: list[str]) -> int:
    return max((index + 1 for index, cell in enumerate(cells) if cell.strip()), default=0)


def _first_wide_row(sample: list[Record]) -> int:
    """Narrower rows above it are a title, unless there are so many that the table has one column."""
    for index, (_, cells) in enumerate(sample[:HEADER_ROWS]):
        if len(cells) > 1 and (sum(bool(cell.strip()) for cell in cells) > 1 or len(cells) == 2):
            # A note beside one row of a single column doesn't make the rows above it a title.
            below = [_filled_width(cells) for _, cells in sample[index + 1 :]]
            return 0 if 2 * below.count(1) > len(below) else index
    return 0


def _whole_rows(
    records: Iterator[Record], table: Rows, most: int, *, aligned: bool, placed: bool
) -> Iterator[Record]:
    """Rows of the table's width. They may have up to `most` cells if the surplus is blank, or any number if
    the user `placed` the columns by position."""
    source, width, texts = table.source, table.width, table.columns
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
