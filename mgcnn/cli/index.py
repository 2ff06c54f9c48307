"""`mgcnn index`: a list of texts, saved ready to search."""

from __future__ import annotations

import argparse
import logging
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from mgcnn.cli import lists
from mgcnn.errors import InputError
from mgcnn.files.display import counted, quoted

if TYPE_CHECKING:
    from mgcnn.search.index import SearchIndex

logger = logging.getLogger(__name__)


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn index", description="Write a folder that `search` and `dedupe` take in place of a file."
    )
    parser.add_argument("entries", metavar="ENTRIES", help=f"{lists.LIST_HELP}; or an index to write anew")
    parser.add_argument("--output", required=True, metavar="FOLDER", help="the index to write")
    parser.add_argument("--add", action="store_true", help="add the entries to the index in --output")
    lists.add_index_arguments(parser)
    args = parser.parse_args(argv)

    from mgcnn.search.folder import check_output, updating

    output, is_saved = Path(args.output), lists.is_saved(args.entries)
    check_output(output)
    with updating(output) if (args.add or is_saved) and lists.is_saved(args.output) else nullcontext():
        if args.add:
            index = lists.load_index(args.output, args)
            _add(index, args)
        else:
            index = (
                lists.load_index(args.entries, args) if is_saved else lists.build_index(args.entries, args)
            )
        index.save(output)
    logger.info("Wrote %s, with %s.", args.output, counted(len(index), "row"))


def _add(index: SearchIndex, args: argparse.Namespace) -> None:
    from mgcnn.search.lists import read_list
    from mgcnn.search.normalisation import copy_key

    named = args.text or index.text_columns
    texts, columns = read_list(args.entries, named, args.encoding)
    # In a table like the first, the text must come from the same column, and not from whichever is left.
    cells, own = {copy_key(name): column for name, column in columns.items()}, index.text_column
    if own and not named and cells.keys() & set(map(copy_key, index.columns)):
        if copy_key(own) not in cells:
            raise InputError(
                f"{args.entries} has no column {quoted(own)}, which holds the texts of {args.output}. "
                "Add that column, or name another with --text."
            )
        texts = [cell.strip() for cell in cells[copy_key(own)]]
    index.add(texts, columns)
