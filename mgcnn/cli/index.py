"""`mgcnn index`: a list of texts, saved ready to search."""

import argparse
import logging
from pathlib import Path

from mgcnn.cli import lists
from mgcnn.files.display import counted

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn index", description="Write a folder that `search` and `dedupe` take in place of a file."
    )
    parser.add_argument("entries", metavar="ENTRIES", help=lists.LIST_HELP)
    parser.add_argument("--output", required=True, metavar="FOLDER", help="the index to write")
    parser.add_argument("--add", action="store_true", help="add the entries to the index in --output")
    lists.add_index_arguments(parser)
    args = parser.parse_args(argv)

    from mgcnn.search.folder import check_output
    from mgcnn.search.lists import read_list

    check_output(Path(args.output))
    if args.add:
        index = lists.load_index(args.output, args)
        index.add(*read_list(args.entries, args.text or index.text_columns))
    else:
        index = lists.build_index(args.entries, args)
    index.save(args.output)
    logger.info("Wrote %s, with %s.", args.output, counted(len(index), "row"))
