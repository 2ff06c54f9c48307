"""`mgcnn dedupe`: groups of rows that say the same."""

from __future__ import annotations

import argparse
import logging
from typing import TYPE_CHECKING

from mgcnn.cli import lists, results
from mgcnn.files.display import counted
from mgcnn.files.output import Results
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
    results.check_output(args, args.file)

    index = lists.open_index(args.file, args)
    if args.pairs:
        _write_pairs(index, index.best_pairs(args.pairs), args)
        return
    groups = index.duplicates() if args.threshold is None else index.duplicates(args.threshold)
    _write_groups(index, groups, args)
    kept = len(index) - sum(len(group) - 1 for group in groups)
    logger.info(
        "Found %s. Keep %s of %s.", counted(len(groups), "group"), f"{kept:,}", counted(len(index), "row")
    )


def _write_groups(index: Index, groups: list[list[int]], args: argparse.Namespace) -> None:
    objects = ({"indices": group, "texts": [index.texts[row] for row in group]} for group in groups)
    header = list(index.columns)
    types = {unused_name("group", header): int, unused_name("keep", header): bool}
    first = {row: group[0] for group in groups for row in group[1:]}
    cells = zip(*index.columns.values(), strict=True)
    rows = ([*own, first.get(row, row), row not in first] for row, own in enumerate(cells))
    results.write_results(args, objects, Results([*header, *types], rows, types))


def _write_pairs(index: Index, pairs: list[tuple[int, int, float]], args: argparse.Namespace) -> None:
    texts, columns = index.texts, index.columns
    objects = ({"indices": [a, b], "texts": [texts[a], texts[b]], "score": score} for a, b, score in pairs)
    header_a, header_b = lists.side_header("a", columns), lists.side_header("b", columns)
    types = {"score": float, header_a[0]: int, header_b[0]: int}
    rows = ([score, *lists.side_cells(a, columns), *lists.side_cells(b, columns)] for a, b, score in pairs)
    results.write_results(args, objects, Results(["score", *header_a, *header_b], rows, types))
