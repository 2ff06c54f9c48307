"""From a file's bare rows to a table: a header, and a stream of rows of equal width."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import dropwhile
from statistics import median_low

from mgcnn.data.columns import is_label_name, is_usual_name
from mgcnn.data.header import Wanted, find_header
from mgcnn.errors import InputError
from mgcnn.files.display import listed, printable, quoted
from mgcnn.files.tables.records import CountedWarning, Grid, Record, is_blank, peek, plain_name, usable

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
    most_cells: int | None  # in delimited text, where a stray delimiter would shift a row's cells

    def whole_rows(self, *texts: int) -> Iterator[Record]:
        """Rows of the table's width, which have the columns `texts`."""
        return usable(self._resized_rows(max(texts)), self.source, "a text", *texts)

    def _resized_rows(self, last_text: int) -> Iterator[Record]:
        source, width, most = self.source, self.width, self.most_cells
        short = CountedWarning(source, "{} had too few fields, starting here. Took the last ones as blank.")
        for line, cells in self.rows:
            if len(cells) > width and (_extent(cells) > width or len(cells) > (most or len(cells))):
                cure = "Put quotes around a cell that holds the delimiter, or name" if most else "Name"
                problem = f"too many fields: {len(cells)}, where the table has {width}"
                raise InputError(f"{source}, line {line}: {problem}. {cure} the extra column in the header.")
            if most and len(cells) <= last_text:
                raise InputError(
                    f"{source}, line {line}: too few fields: {len(cells)}, where the table has {width}. Mend "
                    f'or remove {listed(cells)}. A text with a line break needs quotes ("...").'
                )
            if most and len(cells) < width:
                short.add(line)
            yield line, cells if len(cells) == width else _resized(cells, width)
        short.report()


def lay_out(grids: list[Grid], wanted: Wanted) -> Table:
    grid = _chosen_sheet(grids, wanted) if len(grids) > 1 else grids[0]
    source = grid.source
    sample, records = peek(_without_layout(grid) if grid.names is None else grid.records)
    if grid.names is not None or not sample:
        return Table(source, source, grid.names, len(grid.names or []), [r for _, r in sample], records, None)
    top = find_header(sample, wanted, grid)
    line, first = sample[top or 0]
    where, below = f"{source}, line {line}", [row for _, row in sample[0 if top is None else top + 1 :]]
    if top:
        logger.info("%s: this is the header. Skipped the title, from %s.", where, listed(sample[0][1], 3))
    elif top is None and (len(first) > 1 or (len(below) > 1 and is_usual_name(first[0]))):
        logger.info("%s: took %s as data, and not as a header.", where, listed(first, 3))
    elif top == 0 and not wanted.is_named_in(first) and not any(map(is_usual_name, first)):
        logger.info("%s: took %s as the header.", where, listed(first))
    usual = median_low(map(len, below or [first]))
    if not grid.delimiter or (top is None and grid.delimiter == "\t" and wanted.positions):
        width = max(map(_extent, [first, *below]))
    elif top is None:
        width = max(min(2, usual), *(_extent(cells[:usual]) for cells in below))
    else:
        width = max(_extent(first), min(usual, len(first)))
    header = None if top is None else [name.strip() for name in _resized(first, width)]
    rows = dropwhile(lambda record: record[0] < line + (top is not None), records)
    body = _without_headers(rows, header, source) if header and width > 1 else rows
    most = max(usual, width) if grid.delimiter else None
    return Table(source, where, header, width, [_resized(cells, width) for cells in below], body, most)


def _chosen_sheet(grids: list[Grid], wanted: Wanted) -> Grid:
    """The one sheet that has the wanted columns, or else names its own and is wider than any notes."""
    ranks = {}
    for grid in grids:
        sample, grid.records = peek(grid.records)
        if rows := [cells for _, cells in sample]:
            is_headed = any(sum(map(is_usual_name, cells)) > 1 for cells in rows) or is_usual_name(rows[0][0])
            width = max(len(cells) - cells.count("") for cells in rows)
            ranks[grid.sheet] = any(map(wanted.is_named_in, rows)), is_headed, width
    chosen = max(grids, key=lambda grid: ranks.get(grid.sheet, ()))
    is_named, is_headed, width = ranks.pop(chosen.sheet, (False, False, 0))
    if any(rank[0] if is_named else rank[1] == is_headed or rank[2] >= width for rank in ranks.values()):
        cure = f"Name one, as in {printable(f'{chosen.source}:{chosen.sheet}')}."
        raise InputError(f"{chosen.source} has the sheets {listed([chosen.sheet, *ranks])}. {cure}")
    if ranks:
        logger.info("%s: read the sheet %s, not %s.", chosen.source, quoted(chosen.sheet), listed([*ranks]))
    return chosen


def _without_layout(grid: Grid) -> Iterator[Record]:
    """Without blank rows, and without the rules of a table that is drawn with pipes."""
    for place, (line, cells) in enumerate(record for record in grid.records if not is_blank(record[1])):
        if not (grid.delimiter == "|" and place < 4 and all(map(_RULE.fullmatch, filter(None, cells)))):
            yield line, cells


def _without_headers(rows: Iterator[Record], header: list[str], source: str) -> Iterator[Record]:
    """Files that were joined each bring their header. One that differs from the first is refused."""
    repeated, own = CountedWarning(source, "skipped {} repeating the header."), list(map(plain_name, header))
    for line, cells in rows:
        if len(cells[0]) <= 100 and (plain_name(cells[0]) in own or is_usual_name(cells[0])):
            names = list(map(plain_name, _resized(cells, len(own))))
            if names == own and any(names):
                repeated.add(line)
                continue
            is_other = all(map(is_usual_name, cells)) and any(map(is_label_name, cells))
            if len(own) > 2 and any(names) and (sorted(names) == sorted(own) or is_other):
                cure = "Give the joined files the same columns in the same order, and remove this line."
                raise InputError(f"{source}, line {line}: a second header, {listed(cells)}, differs. {cure}")
        yield line, cells
    repeated.report()


def _extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return max((place for place, cell in enumerate(cells, 1) if cell.strip()), default=0)


def _resized(cells: list[str], width: int) -> list[str]:
    return cells[:width] + [""] * (width - len(cells))
