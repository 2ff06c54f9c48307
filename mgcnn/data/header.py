"""Where a file's header is, and what its columns hold when it has none."""

from collections import Counter
from collections.abc import Callable, Sequence

from mgcnn.data.columns import ROLES, Columns, is_usual_name
from mgcnn.data.labels import class_key, is_value, number
from mgcnn.files.tables.records import HEADER_ROWS, Record, plain_name


def find_header(sample: list[Record], is_header: Callable[[list[str]], bool]) -> int | None:
    """The index of the row that names the texts. Rows above it are a title or notes."""
    for index, (_, cells) in enumerate(sample[:HEADER_ROWS]):
        if is_header(cells) and (index == 0 or _heads_table(cells, sample[index - 1][1])):
            return index
        if any(map(is_value, cells)) and sum(not is_name(cell) for cell in cells) >= 2:
            break  # a row of data, so a header below it belongs to a file that was joined to this one
    return None


def _heads_table(cells: list[str], above: list[str]) -> bool:
    """Further down a file, `question,answer,1` is data, and so is `Reset,question` under a row like it."""
    if any(number(cell) is not None for cell in cells):
        return False
    continues_rows = 1 < len(above) == len(cells) and all(cell.strip() for cell in above)
    return not continues_rows or Columns().is_header(cells)


def repeats_header(cells: list[str], header: list[str] | None, texts: Sequence[int]) -> bool | None:
    """True for a joined file's header, False if its columns are in another order, and None for data."""
    if cells == header:
        return True
    if not all(map(is_name, cells)) or any(map(is_value, cells)):
        return None
    names, own = (list(map(plain_name, row)) for row in (cells, header or []))
    if sorted(names) == sorted(own):
        return names == own
    usual = Columns()
    if len(texts) != 2 or not usual.is_header(cells):
        return None
    found = [usual.matches(role, cells) for role in ROLES]
    others = [usual.matches(role, header or []) for role in ROLES[2:]]
    if others[0] and not found[2] and len(cells) == len(own) and all(cells[i].isalpha() for i in texts):
        return None  # two words that could be names, and their label
    return found[:2] == [[texts[0]], [texts[1]]] and all(
        new == old for new, old in zip(found[2:], others, strict=True) if new and old
    )


def label_like(rows: list[list[str]]) -> list[int]:
    """The columns that hold numbers or yes/no, or else a few short names over and over."""
    cells = [
        [cell for cell in column if cell.strip() not in ("", "-")] for column in zip(*rows, strict=False)
    ]
    values = [
        index
        for index, column in enumerate(cells)
        if sum(map(is_value, column)) > len(column) // 2 or not column
    ]
    return values or [
        index
        for index, column in enumerate(cells)
        if all(map(is_name, column))
        and (len(set(map(class_key, column))) <= len(column) / 2 or _alone(index, cells))
    ]


def is_prose(column: Sequence[str]) -> bool:
    filled = [cell for cell in column if cell.strip()]
    return 2 * sum(map(is_name, filled)) < len(filled)


def starts_with_header(rows: list[list[str]]) -> bool | None:
    """Whether the first row, which doesn't name both texts, is a header all the same. None: can't tell."""
    first, rest = rows[0], rows[1:]
    if first == [str(index) for index in range(len(first))] and len(first) > 1:
        return True  # pandas, on a frame without names
    if any(map(is_value, first)):
        return False
    ids = {cells[0] for cells in rest if cells[0].isdecimal()}
    if not first[0] and len(ids) == len(rest) > 2 and all(map(is_name, first)):
        return True  # pandas, which gives its index no name
    labels = label_like(rest) if rest else []
    for index in labels:
        seen = Counter(class_key(cells[index]) for cells in rest)
        if class_key(first[index]) in seen or first[index].strip() in ("", "-"):
            return False
        if first[index].strip() and any(map(is_value, seen)):
            return True
    if any(map(is_usual_name, first)):
        return True
    if not all(map(is_name, first)):
        return False
    return True if labels else None


def is_name(cell: str) -> bool:
    """Short enough for a column's or a class's name, and not ended like a sentence."""
    cell = cell.strip()
    return len(cell) <= 40 and len(cell.split()) <= 2 and not cell.endswith(tuple(".?!。？！"))


def _alone(index: int, columns: list[list[str]]) -> bool:
    """Whether all the other columns hold prose."""
    others = columns[:index] + columns[index + 1 :]
    return len(others) == 2 and not any(all(map(is_name, column)) for column in others)
