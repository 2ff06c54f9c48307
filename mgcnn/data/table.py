"""From a file's bare rows to a table: a header, and a stream of rows of equal width."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import dropwhile
from statistics import median_low

from mgcnn.data.columns import is_usual_name
from mgcnn.data.header import Wanted, extent, find_header, naming_row
from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.lines import MAX_LINE
from mgcnn.files.tables.records import (
    CountedWarning,
    Grid,
    Record,
    Unusable,
    is_blank,
    peek,
    plain_name,
    too_long,
)

logger = logging.getLogger(__name__)

_RULE = re.compile(r"\s*+[:+=-]{2,}+\s*+")  # as below the header of a Markdown table


@dataclass
class Table:
    source: str
    where: str  # the place of the header, or of the first row
    header: list[str] | None
    width: int
    sample: list[list[str]]  # the first rows
    rows: Iterator[Record]

    def with_texts(self, *columns: int) -> Iterator[Record]:
        for line, cells in usable(self.rows, self.source, "a text", *columns):
            if isinstance(cells[max(columns)], _Missing):
                raise InputError(
                    f"{self.source}, line {line}: too few fields, where {self.width} are expected. Mend or "
                    f'remove {_shown(cells)}. A text with a line break needs quotes ("...").'
                )
            yield line, cells


class _Missing(str):
    """A blank cell that its row ended before."""


def lay_out(grids: list[Grid], wanted: Wanted) -> Table:
    grid = _chosen_sheet(grids, wanted)
    source, text = grid.source, grid.text
    if grid.names is not None:
        sample, records = peek(grid.records)
        return Table(source, source, grid.names, len(grid.names), [cells for _, cells in sample], records)
    sample, records = peek(_without_layout(grid))
    if not sample:
        return Table(source, source, None, 0, [], records)
    top = find_header(sample, wanted, source, is_table_file=not text or text.is_table_file)
    line, first = sample[top or 0]
    where, below = f"{source}, line {line}", sample if top is None else sample[top + 1 :]
    if top:
        logger.info("%s: this is the header. Skipped the title, from %s.", where, _shown(sample[0][1]))
    elif top is None and len(sample) > len(first) == 1 and is_usual_name(first[0]):
        logger.warning("%s: took %s as a text. If it is a header, write text instead.", where, _shown(first))
    usual = median_low(len(cells) for _, cells in below) if below else len(first)
    # Only in text can a stray delimiter shift cells, and a tab in a text is rare.
    if not text or (top is None and text.delimiter == "\t" and wanted.positions):
        width = max(extent(cells) for _, cells in sample[top:])
    elif top is None:
        width = max(min(2, usual), *(extent(cells[:usual]) for _, cells in sample))
    else:
        width = max(extent(first), min(usual, len(first)))
    header = None if top is None else [name.strip() for name in _resized(first, width)]
    body = dropwhile(lambda record: record[0] < line + (top is not None), records)
    sample, rows = peek(_whole_rows(body, source, header, width, max(usual, width) if text else None))
    return Table(source, where, header, width, [cells for _, cells in sample], rows)


def usable(rows: Iterator[Record], source: str, content: str, *columns: int) -> Iterator[Record]:
    """The rows, up to one that has no value of its own in one of these columns."""
    for line, cells in rows:
        for column in columns:
            if isinstance(cell := cells[column], Unusable):
                raise InputError(f"{source}, line {line}: {content}, {quoted(cell)}, {cell.problem}")
            if len(cell) > MAX_LINE:
                raise too_long(source, line)
        yield line, cells


def _chosen_sheet(grids: list[Grid], wanted: Wanted) -> Grid:
    """The first sheet that names its columns, or else the first that holds anything."""
    if len(grids) == 1:
        return grids[0]
    filled, headed = [], []
    for grid in grids:
        sample, records = peek(grid.records)
        if sample:
            filled.append(replace(grid, records=records))
            rows = [cells for _, cells in sample]
            if (top := naming_row(rows, wanted)) is not None or plain_name(rows[0][0]) == "text":
                headed.append((not wanted.is_named_in(rows[top or 0]), len(filled) - 1))
    chosen = filled[min(headed)[1] if headed else 0] if filled else grids[0]
    if others := [str(grid.sheet) for grid in filled if grid is not chosen]:
        logger.warning(
            "%s: read the sheet %s and not %s. To read another, save it as a file of its own.",
            chosen.source,
            quoted(str(chosen.sheet)),
            listed(others),
        )
    return chosen


def _without_layout(grid: Grid) -> Iterator[Record]:
    """Without blank rows, and without the rules of a table that is drawn with pipes."""
    is_drawn = grid.text is not None and grid.text.delimiter == "|"
    for place, (line, cells) in enumerate(record for record in grid.records if not is_blank(record[1])):
        if not (is_drawn and place < 4 and all(_RULE.fullmatch(cell) for cell in cells if cell.strip())):
            yield line, cells


def _whole_rows(
    records: Iterator[Record], source: str, header: list[str] | None, width: int, most: int | None
) -> Iterator[Record]:
    """Rows of the table's width. In text, they may have up to `most` cells if the surplus is blank."""
    short = CountedWarning(
        source, f"{{}} had fewer than {width} fields, starting here. Took the rest as blank."
    )
    repeated = CountedWarning(source, "skipped {} repeating the header, starting here.")
    names = [plain_name(name) for name in header or []]
    for line, cells in records:
        if len(cells) > width and (extent(cells) > width or len(cells) > (most or len(cells))):
            cure = 'Put quotes ("...") around any cell that holds the delimiter, or name' if most else "Name"
            raise InputError(
                f"{source}, line {line}: too many fields: {len(cells)}, where the table has {width}. "
                f"{cure} the extra column in the header."
            )
        if (
            width > 1
            and max(map(len, cells)) <= 200
            and _repeats_header(cells, names, f"{source}, line {line}")
        ):
            repeated.add(line)
            continue
        if len(cells) < width and most:
            short.add(line)
            cells = cells + [_Missing()] * (width - len(cells))
        yield line, cells if len(cells) == width else _resized(cells, width)
    short.report()
    repeated.report()


def _repeats_header(cells: list[str], header: list[str], where: str) -> bool:
    """Files that were joined each bring their header. One that differs is refused."""
    first = plain_name(cells[0])
    if first not in header and not (len(header) > 2 and is_usual_name(cells[0])):
        return False
    names = list(map(plain_name, _resized(cells, len(header))))
    if names == header:
        return any(names)
    if len(header) > 2 and (sorted(names) == sorted(header) or all(map(is_usual_name, cells))):
        raise InputError(
            f"{where}: a second header, {listed(cells)}, differs from the first. Give the joined files the "
            "same columns in the same order, and remove this line."
        )
    return False


def _shown(cells: list[str]) -> str:
    return quoted(" ".join(cells).strip())


def _resized(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))
