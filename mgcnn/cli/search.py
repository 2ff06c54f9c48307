"""`mgcnn search`: the best entries of a list for each query."""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from typing import TYPE_CHECKING

from mgcnn.cli import lists, results
from mgcnn.data.texts import open_texts
from mgcnn.errors import InputError
from mgcnn.files.output import Results

if TYPE_CHECKING:
    from mgcnn.search.index import Hit, SearchIndex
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
    results.check_output(args, args.entries, args.queries)

    queries, text_is_used = _read_queries(args)  # first, so that a mistake shows before the slow part
    index = lists.open_index(args.entries, args, text_is_used)
    found = index.search(queries.texts, args.top, args.min_score)
    results.write_results(args, _objects(queries, found, index), _table(queries, found, index))


def _read_queries(args: argparse.Namespace) -> tuple[TextFile, bool]:
    """The queries, and whether --text chose their columns. A position in --text is for the entries alone."""
    from mgcnn.search.lists import read_whole

    shared = not args.query_text and not any(column.strip().isdigit() for column in args.text)
    columns = args.text if shared else args.query_text or ()
    with open_texts(args.queries, columns, "--query-text", encoding=args.encoding, optional=shared) as table:
        return read_whole(table), shared and table.has_wanted


def _objects(queries: TextFile, found: list[list[Hit]], index: SearchIndex) -> Iterator[dict[str, object]]:
    columns = {} if index.columns == {"text": index.texts} else index.columns

    def described(hit: Hit) -> dict[str, object]:
        cells = {name: column[hit.index] for name, column in columns.items()}
        return (
            hit._asdict()
            | ({"passage": hit.part} if hit.part else {})
            | ({"columns": cells} if cells else {})
        )

    for query, hits in zip(queries.texts, found, strict=True):
        yield {"query": query, "hits": list(map(described, hits))}


def _table(queries: TextFile, found: list[list[Hit]], index: SearchIndex) -> Results:
    columns, passage = index.columns, ["passage"] if index.has_long_texts else []

    def rows() -> Iterator[list[object]]:
        for row, hits in enumerate(found):
            query = lists.side_cells(row, queries.columns)
            for rank, hit in enumerate(hits, 1):
                yield [
                    *query,
                    rank,
                    hit.score,
                    *lists.side_cells(hit.index, columns),
                    *(hit.passage for _ in passage),
                ]
            if not hits:
                yield [*query, None, None, *lists.side_cells(None, columns), *(None for _ in passage)]

    left, right = lists.side_header("query", queries.columns), lists.side_header("entry", columns)
    types = {left[0]: int, "rank": int, "score": float, right[0]: int}
    return Results([*left, "rank", "score", *right, *passage], rows(), types)
