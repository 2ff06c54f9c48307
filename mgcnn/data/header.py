"""The one rule that finds a table's header. It skips no row that could be data, and stops when in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from mgcnn.data.cells import is_name, is_prose
from mgcnn.data.columns import is_text_name, is_usual_name
from mgcnn.data.labels import number, placeholders
from mgcnn.errors import InputError
from mgcnn.files.display import listed
from mgcnn.files.tables.records import Grid, Record, plain_name

HEADER_ROWS = 30  # the header is among this many


@dataclass(frozen=True)
class Wanted:
    """The columns that the user gave, by name or by position from 1."""

    columns: Sequence[str | int]
    setting: str  # how to give one, for a message

    @property
    def positions(self) -> list[int]:
        return [int(column) for column in self.columns if str(column).isdecimal()]

    def is_named_in(self, cells: list[str]) -> bool:
        names = {plain_name(str(column)) or column for column in self.columns if not str(column).isdecimal()}
        return any((plain_name(cell) or cell.strip()) in names for cell in cells)


def extent(cells: list[str]) -> int:
    """The number of cells up to the last that is filled."""
    return next((len(cells) - skipped for skipped, cell in enumerate(reversed(cells)) if cell.strip()), 0)


def naming_row(rows: list[list[str]], wanted: Wanted) -> int | None:
    """The first row with a name that the user gave, or else the row of names with the most usual ones."""
    if (named := next((i for i, cells in enumerate(rows) if wanted.is_named_in(cells)), None)) is not None:
        return named
    filled = [[cell for cell in cells if cell.strip()] for cells in rows]
    counts = [sum(map(is_usual_name, row)) * (len(row) > 1 and all(map(is_name, row))) for row in filled]
    return counts.index(max(counts)) if any(counts) else None


def find_header(sample: list[Record], wanted: Wanted, grid: Grid) -> int | None:
    """The header's index among the first rows that aren't blank, or None if all rows are data."""
    rows = [cells for _, cells in sample]
    extents, named = list(map(extent, rows)), naming_row(rows, wanted)
    if named is None and extents[0] == max(extents[-2:]) == 1 == median_low(extents):
        # In a single column any word could be a text, such as the query "name", so little makes a header.
        name = rows[0][0].strip()
        is_usual = grid.is_table_file and is_name(name) and is_text_name(name)
        return 0 if is_usual or (name.casefold() == "text" and len(rows) > 1) else None

    def doubt(index: int, message: str) -> InputError:
        return InputError(f"{grid.source}, line {sample[index][0]}: {listed(rows[index], 6)} {message}")

    # Only rows that are narrower than the table can be a title.
    width = max(median_low(extents), min(extents[-2:]))
    top = next(index for index, size in enumerate(extents) if size >= width) if named is None else named
    cure = f"name a column with {wanted.setting} NAME"
    if top and max(extents[:top]) >= min(extents[top], width):
        if not _is_header(rows, wanted) or sum(map(is_usual_name, rows[top])) > 1:
            raise doubt(top, f"could be a header. If it is, delete the rows above it. If not, {cure}.")
        return 0
    if top >= HEADER_ROWS:
        raise doubt(
            top, f"starts a table, but not in the first {HEADER_ROWS} rows. Delete the rows above it."
        )
    verdict = _is_header(rows[top:], wanted)
    if verdict is None and not wanted.positions:
        raise doubt(top, f"could be a header or data. If it is a header, {cure}. If not, put one above it.")
    return top if verdict else 0 if top and _is_header(rows, wanted) else None


def _is_header(rows: list[list[str]], wanted: Wanted) -> bool | None:
    """Whether the first row is a header, by how it differs from the rest. None: can't tell."""
    first, rest = [cell.strip() for cell in rows[0]], [cells for cells in rows[1:] if cells != rows[0]]
    is_from_pandas = len(first) > 1 and first == list(map(str, range(len(first))))
    if wanted.is_named_in(first) or "texta" in map(plain_name, first) or is_from_pandas:
        return True
    below = [[row[i].strip() for row in rest if row[i:] and row[i].strip()] for i in range(len(first))]
    columns = [(cell, cells) for cell, cells in zip(first, below, strict=True) if cell]
    for cell, cells in columns:
        if is_name(cell) and not placeholders([cell, "1"]) and cells and None not in map(number, cells):
            return True  # a word above numbers
    like_data = any(
        not is_name(cell) or (cell in cells and not is_usual_name(cell)) for cell, cells in columns
    )
    if any(map(is_usual_name, first)):
        return None if like_data else True
    above_texts = any(is_prose(cells) or 2 * sum(map(is_name, cells)) < len(cells) for cells in below)
    return False if like_data else above_texts or None
