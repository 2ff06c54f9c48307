"""The one rule that finds a table's header. It skips no row that could be data, and stops when in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import median_low

from mgcnn.data.cells import is_name, is_prose
from mgcnn.data.columns import is_text_name, is_usual_name
from mgcnn.data.labels import class_key, is_value, placeholders
from mgcnn.errors import InputError
from mgcnn.files.display import listed
from mgcnn.files.tables.records import Record, plain_name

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


def find_header(sample: list[Record], wanted: Wanted, source: str, is_table_file: bool) -> int | None:
    """The header's index among the first rows that aren't blank, or None if all rows are data."""
    rows = [cells for _, cells in sample]
    extents = list(map(extent, rows))
    width = median_low(extents[len(rows) // 2 :])
    named = naming_row(rows, wanted)
    if width == 1 and named is None:
        return 0 if _heads_list(rows, wanted, is_table_file) else None
    # Only rows that are narrower than the table can be a title.
    first = next(index for index, size in enumerate(extents) if size >= width)
    if (start := first if named is None else named) >= HEADER_ROWS and max(extents[:start]) < extents[start]:
        raise too_far_down(source, sample[start][0])
    if named:
        if max(extents[:named]) < min(extents[named], width):
            return named
        if _is_header(rows, wanted) is not True or sum(map(is_usual_name, rows[named])) > 1:
            raise InputError(
                f"{source}, line {sample[named][0]}: {listed(rows[named], 6)} could be a header, or a row of "
                "data. If it is the header, delete the rows above it. If not, put a header on the first "
                f"line, and name a column with {wanted.setting} NAME."
            )
    for index in dict.fromkeys([0 if named == 0 else first, 0]):
        if verdict := _is_header(rows[index:], wanted):
            return index
        if verdict is None and not wanted.positions:
            raise InputError(
                f"{source}, line {sample[index][0]}: can't tell whether {listed(rows[index], 6)} is a "
                f"header. If it is, name a column with {wanted.setting} NAME. If not, put a header above it."
            )
    return None


def too_far_down(source: str, line: int) -> InputError:
    return InputError(
        f"{source}, line {line}: a table starts here, but its header must be among the first {HEADER_ROWS} "
        "rows. Delete the rows above it. If they are data, put a header above them."
    )


def _heads_list(rows: list[list[str]], wanted: Wanted, is_table_file: bool) -> bool:
    """In a single column any word could be a text, such as the query "name", so little counts as a header."""
    name = rows[0][0]
    if extent(rows[0]) > 1:
        return bool(_is_header(rows, wanted))
    if is_table_file:
        return is_name(name) and is_text_name(name)
    return name.strip().casefold() == "text" and len(rows) > 1


def _is_header(rows: list[list[str]], wanted: Wanted) -> bool | None:
    """Whether the first row is a header, by how it differs from the rest. None: can't tell."""
    first, rest = [cell.strip() for cell in rows[0]], [cells for cells in rows[1:] if cells != rows[0]]
    if wanted.is_named_in(first) or "texta" in map(plain_name, first):
        return True
    if len(first) > 1 and first == list(map(str, range(len(first)))):
        return True  # pandas, on a frame without names
    like_data = unlike_data = False
    for index, cell in enumerate(first):
        below = [row[index].strip() for row in rest if row[index:] and row[index].strip()]
        numbers = set(below) - placeholders(below)
        is_word = not any(map(str.isdigit, cell[:-1])) and not (is_value(cell) or placeholders([cell, "1"]))
        if is_word and numbers and all(map(is_value, numbers)):
            return True
        if not cell or not is_name(cell):
            like_data |= bool(cell) and (is_value(cell) or not below or not all(map(is_name, below)))
        elif is_value(cell) or class_key(cell) in map(class_key, below):
            like_data |= is_value(cell) or not is_usual_name(cell)
        else:
            unlike_data |= is_prose(below) or 2 * sum(map(is_name, below)) < len(below)
    if any(map(is_usual_name, first)):
        return None if like_data else True
    return False if like_data else unlike_data or None
