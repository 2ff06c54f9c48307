"""What `link`, `dedupe` and `label` have in common."""

import argparse
from pathlib import Path
from typing import Any

from mgcnn.cli import lists, results
from mgcnn.files.output import Results

TABLE_HELP = f"{lists.LIST_HELP}; or a folder from `mgcnn index`"


def add_arguments(parser: argparse.ArgumentParser, labels_help: str = "") -> None:
    parser.add_argument(
        "--labels",
        metavar="FILE",
        help=labels_help or "pairs that you have judged, in the columns left, right and label",
    )
    parser.add_argument(
        "--threshold", type=lists.between(0.01, 1), metavar="P", help="the least probability of a match (0.5)"
    )
    lists.add_index_arguments(
        parser, "a column to compare, in place of all: its name, or position from 1. Repeat it for several"
    )
    lists.add_result_arguments(parser, "a model folder whose score is added to the evidence")


def add_link_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--one-to-one", action="store_true", help="give no left row to two right rows")
    parser.add_argument(
        "--right-text",
        action="append",
        default=[],
        metavar="COLUMN",
        help="as --text, where the right table's names differ",
    )


def decide(left: str, right: str | None, args: argparse.Namespace, labels: str | None) -> Any:
    """The `Links` of two tables, or the `Groups` of one."""
    from mgcnn.inference.matcher import Matcher
    from mgcnn.records.api import dedupe, link
    from mgcnn.records.folder import is_linker

    settings = {
        name: getattr(args, name)
        for name in ("text", "encoding", "transformer", "letters", "exact", "device")
    }
    if args.vectors:
        settings["vectors"] = None if args.vectors.lower() == "none" else args.vectors
    if args.threshold:
        settings["threshold"] = args.threshold
    if args.model:
        settings["matcher"] = Matcher.load(args.model, device=args.device, trust_code=args.trust_code)
    source: Any = left
    if lists.is_saved(left) and not (right and is_linker(Path(left))):
        source = lists.load_index(left, args)
        if right is None:
            lists.check_text(source, left, args)
    if right is None:
        return dedupe(source, labels, **settings)
    settings |= {"one_to_one": args.one_to_one, "right_text": args.right_text, "trust_code": args.trust_code}
    return link(source, right, labels, **settings)


def write_table(args: argparse.Namespace, table: Results) -> None:
    """For results that are a table in every format."""
    objects = (dict(zip(table.header, row, strict=True)) for row in table.rows)
    results.write_results(args, objects, table)


def wants_table(args: argparse.Namespace) -> bool:
    return args.output is not None or args.format not in (None, "jsonl")
