"""`mgcnn rank`: candidates in order of how well they match a query."""

import argparse

from mgcnn.cli import arguments
from mgcnn.errors import InputError
from mgcnn.files.tables import stream_lines


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn rank", description="Print one JSON object for each candidate, best first."
    )
    arguments.add_model_arguments(parser)
    parser.add_argument("query", metavar="QUERY", help="the text to match")
    parser.add_argument("file", metavar="FILE", help="one candidate a line; - for standard input")
    arguments.add_encoding_argument(parser)
    args = parser.parse_args(argv)

    lines = stream_lines(args.file, args.encoding)
    candidates = [(number, text.strip()) for number, text in lines if text.strip()]
    if not candidates:
        raise InputError(f"{args.file}: there is nothing to rank. Write one candidate a line.")
    ranking = arguments.load_matcher(args).rank(args.query, [text for _, text in candidates])
    for rank, (index, text, score) in enumerate(ranking, 1):
        arguments.print_json({"rank": rank, "score": score, "line": candidates[index][0], "text": text})
