"""`mgcnn dedupe`: groups of rows that say the same."""

from __future__ import annotations

import argparse
import logging
from typing import TYPE_CHECKING

from mgcnn.cli import arguments, lists
from mgcnn.files.display import counted
from mgcnn.files.writing import unused_name

if TYPE_CHECKING:
    from mgcnn.search import Index

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn dedupe",
        description="Print one JSON object for each group of duplicates, or as CSV every row with its group.",
    )
    parser.add_argument("file", metavar="FILE", help=f"a folder from `mgcnn index`; {lists.LIST_HELP}")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--threshold",
        type=lists.between(0.01, 1),
        metavar="T",
        help="the least score of any two rows in a group (0.8)",
    )
    choice.add_argument("--pairs", type=lists.count, metavar="N", help="print the N best pairs, not groups")
    lists.add_index_arguments(parser)
    lists.add_result_arguments(parser)
    args = parser.parse_args(argv)

    index = lists.open_index(args.file, args)
    if args.pairs:
        _print_pairs(index, index.best_pairs(args.pairs), args.format)
        return
    groups = index.duplicates() if args.threshold is None else index.duplicates(args.threshold)
    _print_groups(index, groups, args.format)
    kept = len(index) - sum(len(group) - 1 for group in groups)
    logger.info(
        "Found %s. Keep %s of %s.", counted(len(groups), "group"), f"{kept:,}", counted(len(index), "row")
    )


def _print_groups(index: Index, groups: list[list[int]], form: str) -> None:
    if form == "jsonl":
        for group in groups:
            arguments.print_json({"indices": group, "texts": [index.texts[row] for row in group]})
        return
    columns = index.columns
    first = {row: group[0] for group in groups for row in group[1:]}
    rows = (
        [*cells, first.get(row, row), "false" if row in first else "true"]
        for row, cells in enumerate(zip(*columns.values(), strict=True))
    )
    lists.write_table(
        form, [*columns, *(unused_name(name, list(columns)) for name in ("group", "keep"))], rows
    )


def _print_pairs(index: Index, pairs: list[tuple[int, int, float]], form: str) -> None:
    if form == "jsonl":
        for a, b, score in pairs:
            arguments.print_json(
                {"indices": [a, b], "texts": [index.texts[a], index.texts[b]], "score": score}
            )
        return
    columns = index.columns
    rows = ([score, *lists.side_cells(a, columns), *lists.side_cells(b, columns)] for a, b, score in pairs)
    lists.write_table(
        form, ["score", *lists.side_header("a", columns), *lists.side_header("b", columns)], rows
    )
