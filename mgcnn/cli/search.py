"""`mgcnn search`: the best entries of a list for each query."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from mgcnn.cli import arguments, lists
from mgcnn.errors import InputError
from mgcnn.files.hub import is_hub_source

if TYPE_CHECKING:
    from mgcnn.search.lists import TextFile


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn search", description="Print one JSON object for each query, with its best entries."
    )
    parser.add_argument("entries", metavar="ENTRIES", help=f"a folder from `mgcnn index`; {lists.LIST_HELP}")
    parser.add_argument("queries", metavar="QUERIES", help="a file of the same kinds")
    parser.add_argument("--top", type=lists.count, default=5, metavar="N", help="hits for each query (5)")
    parser.add_argument(
        "--min-score", type=lists.between(-1, 1), metavar="S", help="leave out hits that score less"
    )
    lists.add_index_arguments(parser)
    parser.add_argument(
        "--query-text", action="append", metavar="COLUMN", help="as --text, if the queries' column differs"
    )
    lists.add_result_arguments(parser)
    args = parser.parse_args(argv)
    if args.entries == args.queries == "-":
        raise InputError("ENTRIES and QUERIES can't both be standard input. Put one of them in a file.")

    queries, text_is_used = _read_queries(args)  # first, so that a mistake shows before the slow part
    index = lists.open_index(args.entries, args, text_is_used)
    results = index.search(queries.texts, args.top, args.min_score)
    if args.format == "jsonl":
        for query, hits in zip(queries.texts, results, strict=True):
            arguments.print_json({"query": query, "hits": [hit._asdict() for hit in hits]})
        return
    columns = index.columns

    def rows() -> Iterator[list[object]]:
        for row, hits in enumerate(results):
            query = lists.side_cells(row, queries.columns)
            for rank, hit in enumerate(hits, 1):
                yield [*query, rank, hit.score, *lists.side_cells(hit.index, columns)]
            if not hits:
                yield [*query, "", "", *lists.side_cells(None, columns)]

    header = [
        *lists.side_header("query", queries.columns),
        "rank",
        "score",
        *lists.side_header("entry", columns),
    ]
    lists.write_table(args.format, header, rows())


def _read_queries(args: argparse.Namespace) -> tuple[TextFile, bool]:
    """The queries, and whether --text chose their columns, as it does if they have columns of those names."""
    from mgcnn.search.lists import read_list

    named = args.text and not any(column.strip().isdigit() for column in args.text)
    can_reread = is_hub_source(args.queries) or Path(args.queries).expanduser().is_file()  # unlike a pipe
    if named and can_reread and not args.query_text:
        with suppress(InputError):
            return read_list(args.queries, args.text), True
    return read_list(args.queries, args.query_text or (), "--query-text"), False
