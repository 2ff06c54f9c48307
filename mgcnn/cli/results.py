"""Where a command's results go: to standard output, or to the file in --output."""

import argparse
import os
from collections.abc import Iterable
from pathlib import Path

from mgcnn.cli.arguments import standard_output
from mgcnn.errors import InputError
from mgcnn.files.output import FORMATS, Results, write_file, write_text
from mgcnn.files.streams import split_sheet
from mgcnn.files.writing import json_line


def add_output_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--format",
        choices=["jsonl", "csv", "tsv"],
        help="of standard output. jsonl (the default) holds the results; csv and tsv add your own columns",
    )
    parser.add_argument(
        "--output",
        type=Path,
        metavar="FILE",
        help="write the table of --format csv to FILE, as .csv, .tsv, .xlsx, .parquet or .jsonl",
    )


def check_output(args: argparse.Namespace, *inputs: str) -> None:
    """Refuse a wrong --output before the slow part."""
    if args.output is None:
        return
    path, form = args.output.expanduser().resolve(), args.output.suffix[1:].lower()
    if form not in FORMATS:
        problem = f"its ending chooses the format. End it in .{', .'.join(FORMATS)}."
    elif args.format not in (None, form):
        problem = f"its ending and --format {args.format} differ. Leave --format out."
    elif (
        (path.exists() and not path.is_file())
        or not path.parent.is_dir()
        or not os.access(path.parent, os.W_OK)
    ):
        problem = "no file can be written there. Name one in a folder that exists and is writable."
    elif any(path == Path(split_sheet(source)[0]).expanduser().resolve() for source in inputs):
        problem = "it is also an input, which would be lost. Choose another name."
    else:
        return
    raise InputError(f"--output {args.output}: {problem}")


def write_results(args: argparse.Namespace, objects: Iterable[object], table: Results) -> None:
    """The same results in two shapes, of which only one is read."""
    if args.output is not None:
        write_file(table, args.output)
    elif args.format in (None, "jsonl"):
        standard_output().writelines(json_line(values) + "\n" for values in objects)
    else:
        write_text(table, standard_output(), args.format)
