"""Where a table's labels come from: a column, the places in a triplet, or nowhere, if all pairs match."""

import logging
from collections.abc import Iterator

from mgcnn.data.cells import is_prose
from mgcnn.data.columns import NEGATIVE_NAME, POSITIVE_NAMES, ROLES, Columns, is_id_name, shown_columns
from mgcnn.data.labels import TaskKind, is_value
from mgcnn.data.pair_table import PairTable
from mgcnn.errors import InputError
from mgcnn.files.display import quoted
from mgcnn.files.tables.records import peek, plain_name, usable

logger = logging.getLogger(__name__)

NO_LABEL = "none"  # as the label's column, says that every pair matches
_FEW_CLASSES = 20

LabelledRow = tuple[int, str, str, str, str]  # its line, the two texts, the label and the group


def tuple_names(rows: list[list[str]]) -> list[str]:
    width = len(rows[0])
    if width == 3 and is_prose(third := [row[2] for row in rows]) and len(set(third)) > len(rows) / 2:
        return ["anchor", "positive", "negative"]
    return [ROLES[index] if index < len(ROLES) else f"column_{index + 1}" for index in range(width)]


def labelled_rows(
    table: PairTable, columns: Columns, kind: TaskKind | None, positives: bool
) -> Iterator[LabelledRow]:
    sample, table.rows = peek(table.rows)
    others = {
        index: [cells[index].strip() for _, cells in sample if cells[index].strip()]
        for index in range(table.width)
        if index not in table.columns
    }
    names = table.names()
    named = [index for index in others if NEGATIVE_NAME.fullmatch(plain_name(names[index]))]
    negatives = [index for index in named if not all(map(is_value, others[index]))]
    says_positive = plain_name(names[table.text_b]) in POSITIVE_NAMES
    if negatives and columns.label is None and (says_positive or table.label_column(columns, kind) is None):
        return _triplets(table, negatives)

    group = columns.find("group", table.header, table.width, table.where)
    if positives and columns.label == NO_LABEL and NO_LABEL not in names:
        label = None
    elif (label := table.label_column(columns, kind)) is None:
        suspects = [
            i for i in others if i != group and not is_id_name(names[i]) and _could_be_labels(others[i])
        ]
        if suspects or not positives:
            setting = columns.setting("label")
            cure = f"Add a column called label, or name one with {setting} NAME or POSITION."
            if positives:
                cure = (
                    f"If {quoted(names[suspects[0]])} holds the labels, set {setting} {suspects[0] + 1}. "
                    f"If every pair matches, set {setting} {NO_LABEL}."
                )
            raise InputError(f"{table.where}: found no label column. {shown_columns(table.header)}. {cure}")
        logger.info("%s: there is no label column, so every pair is taken to match.", table.where)
    rows = table.rows if label is None else usable(table.rows, table.source, "the label", label)
    a, b = table.columns
    return (
        (
            line,
            cells[a],
            cells[b],
            "1" if label is None else cells[label],
            "" if group is None else cells[group],
        )
        for line, cells in rows
    )


def _could_be_labels(cells: list[str]) -> bool:
    """A few values over and over, or numbers that aren't a row's own id."""
    distinct = len(set(cells))
    if 0 < distinct <= max(2, min(_FEW_CLASSES, len(cells) // 2)):
        return True
    are_ids = distinct == len(cells) and all(map(str.isdecimal, cells))
    return 2 * sum(map(is_value, cells)) > len(cells) and not are_ids


def _triplets(table: PairTable, negatives: list[int]) -> Iterator[LabelledRow]:
    logger.info("%s: read each row as a group of one match and its negatives.", table.where)
    for line, cells in usable(table.rows, table.source, "a negative", *negatives):
        for column in (table.text_b, *negatives):
            yield line, cells[table.text_a], cells[column], "1" if column == table.text_b else "0", str(line)
