"""The one rule that finds a table's header. It skips no row that could be data, and stops when in doubt."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import median_low

from mgcnn.data.cells import is_name, kind_of
from mgcnn.data.columns import is_label_name, is_usual_name
from mgcnn.data.labels import placeholders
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


def naming_row(rows: list[list[str]], wanted: Wanted) -> int | None:
    """The first row with a name that the user gave, or else the one with most usual names, if two."""
    if (named := next((i for i, cells in enumerate(rows) if wanted.is_named_in(cells)), None)) is not None:
        return named
    counts = [sum(map(is_usual_name, row)) * all(map(is_name, _filled(row))) for row in rows]
    return counts.index(max(counts)) if max(counts, default=0) > 1 else None


def find_header(sample: list[Record], wanted: Wanted, grid: Grid) -> int | None:
    """The header's index among the first rows that aren't blank, or None if all rows are data."""
    rows = [cells for _, cells in sample]
    sizes, named = [len(_filled(cells)) for cells in rows], naming_row(rows, wanted)
    width = max(median_low(sizes), min(sizes[-2:]))
    if named is None and sizes[0] == width == 1:
        # In a single column any word could be a text, such as the query "name", so little makes a header.
        name = _filled(rows[0])[0]
        is_usual = grid.is_table_file and is_usual_name(name) and not is_label_name(name)
        return 0 if is_usual or (name.casefold() == "text" and len(rows) > 1) else None

    def doubt(index: int, message: str) -> InputError:
        return InputError(f"{grid.source}, line {sample[index][0]}: {listed(rows[index], 6)} {message}")

    # Only rows with fewer cells than the table's can be a title.
    top = next(index for index, size in enumerate(sizes) if size >= width) if named is None else named
    cure = f"name a column with {wanted.setting} NAME"
    if top and max(sizes[:top]) >= min(sizes[top], width):
        otherwise = "" if wanted.is_named_in(rows[top]) else f" If not, {cure}."
        raise doubt(top, f"could be a header. If it is, delete the rows above it.{otherwise}")
    if top and is_header(rows[top:], wanted, surely=True):
        if top >= HEADER_ROWS:
            raise doubt(top, f"starts a table, but not in the first {HEADER_ROWS} rows. Delete the title.")
        return top
    verdict = is_header(rows, wanted) if top == 0 or is_header(rows[top:], wanted) is False else None
    if verdict is None and (not wanted.positions or any(map(is_usual_name, rows[top]))):
        raise doubt(top, f"could be a header or data. If it is a header, {cure}. If not, put one on line 1.")
    return 0 if verdict else None


def is_header(rows: list[list[str]], wanted: Wanted, surely: bool = False) -> bool | None:
    """Whether the first row is a header, by how each cell differs from those below it. None: can't tell."""
    first, rest = [cell.strip() for cell in rows[0]], [cells for cells in rows[1:] if cells != rows[0]]
    is_from_pandas = len(first) > 1 and first == list(map(str, range(len(first))))
    if wanted.is_named_in(first) or "texta" in map(plain_name, first) or is_from_pandas:
        return True
    signs = Counter(_sign(cell, _filled(row[i] for row in rest if row[i:])) for i, cell in enumerate(first))
    if not signs["name"]:
        return False if signs["number"] or signs["data"] else (signs["short"] > 0 and not surely) or None
    return (signs["name"] + signs["short"] > signs["data"] and not signs["number"]) or None


def _sign(cell: str, below: list[str]) -> str:
    if is_usual_name(cell) or placeholders([cell, "1"]):
        return "name" if is_usual_name(cell) else ""
    own, kinds = kind_of(cell), Counter(map(kind_of, below))
    if own == "number":
        return "number"
    if kinds["number"] + kinds["code"] > 0.8 * len(below):
        return "data" if own == "code" and kinds["code"] else "name"
    if cell in below or (own != "words" and (kinds[own] or not below)):
        return "data"
    return "short" if own == "words" and kinds["sentence"] > 0.7 * len(below) else ""


def _filled(cells: Iterable[str]) -> list[str]:
    return list(filter(None, map(str.strip, cells)))
