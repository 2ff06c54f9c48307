"""`mgcnn dedupe`: groups of rows that are one thing."""

from __future__ import annotations

import argparse
import logging
from typing import TYPE_CHECKING

from mgcnn.cli import lists, records, results
from mgcnn.cli.arguments import print_json
from mgcnn.files.display import counted
from mgcnn.files.output import Results

if TYPE_CHECKING:
    from mgcnn.records.groups import Groups

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn dedupe",
        description="Print one JSON object for each group of duplicates, or as CSV every row with its group.",
    )
    parser.add_argument("file", metavar="FILE", help=records.TABLE_HELP)
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument("--merged", action="store_true", help="print the table with one row for each group")
    choice.add_argument(
        "--pairs", type=lists.count, metavar="N", help="print the N likeliest pairs, not groups"
    )
    records.add_arguments(parser)
    args = parser.parse_args(argv)
    results.check_output(args, args.file, *filter(None, [args.labels]))

    groups = records.decide(args.file, None, args, args.labels)
    if args.pairs:
        _write_pairs(groups, args)
        return
    if args.merged or records.wants_table(args):
        records.write_table(args, groups.to_table(args.merged))
    else:
        for group in groups:
            print_json(group._asdict())
    rows = groups.left.table.rows
    kept = rows - sum(len(group) - 1 for group in groups.indices)
    logger.info(
        "Found %s. Keep %s of %s.", counted(len(groups.indices), "group"), f"{kept:,}", counted(rows, "row")
    )


def _write_pairs(groups: Groups, args: argparse.Namespace) -> None:
    pairs, text, columns = groups.best_pairs(args.pairs), groups.left.text, groups.left.table.cells
    objects = ({"indices": [a, b], "texts": [text(a), text(b)], "score": score} for a, b, score in pairs)
    header_a, header_b = lists.side_header("a", columns), lists.side_header("b", columns)
    types = {"score": float, header_a[0]: int, header_b[0]: int}
    rows = ([score, *lists.side_cells(a, columns), *lists.side_cells(b, columns)] for a, b, score in pairs)
    results.write_results(args, objects, Results(["score", *header_a, *header_b], rows, types))
