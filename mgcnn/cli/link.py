"""`mgcnn link`: each row's partner in a reference table."""

import argparse
import logging
from pathlib import Path

from mgcnn.cli import records, results
from mgcnn.cli.arguments import print_json
from mgcnn.errors import InputError
from mgcnn.files.display import counted

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn link",
        description="Print one JSON object for each link, or as CSV every right row with its partner.",
    )
    parser.add_argument("left", metavar="LEFT", help=f"the reference: {records.TABLE_HELP} or from --save")
    parser.add_argument("right", metavar="RIGHT", help="the rows that each get one partner in LEFT, or none")
    records.add_link_arguments(parser)
    parser.add_argument(
        "--merged", action="store_true", help="fill each right row's blank cells from its partner"
    )
    parser.add_argument(
        "--save", type=Path, metavar="FOLDER", help="keep LEFT and what was learned, to link more rows"
    )
    records.add_arguments(parser)
    args = parser.parse_args(argv)
    if args.left == args.right == "-":
        raise InputError("standard input can be only one of the tables. Name a file for the other.")
    results.check_output(args, args.left, args.right, *filter(None, [args.labels]))
    if args.save:
        from mgcnn.records.folder import check_output

        check_output(args.save)

    links = records.decide(args.left, args.right, args, args.labels)
    if args.save:
        links.save(args.save)
    if args.merged or records.wants_table(args):
        records.write_table(args, links.to_table(args.merged))
    else:
        for link in links.pairs:
            print_json(link._asdict() | {"reason": links.reasons[link.right]})
    linked = len({link.right for link in links.pairs})
    logger.info("Linked %s of %s.", f"{linked:,}", counted(len(links.reasons), "row"))
