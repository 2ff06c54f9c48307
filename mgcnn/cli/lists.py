"""What the commands that take a list of texts have in common."""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mgcnn.cli import arguments, results
from mgcnn.errors import InputError

if TYPE_CHECKING:
    from mgcnn.search.index import SearchIndex

LIST_HELP = f"one text a line, or a table: {arguments.TABLE_HELP}"
_TEXT_HELP = "the column of text: its name, or position from 1. Repeat it to join several"
_MODEL_HELP = "a model folder that rescores the best candidates"


def add_index_arguments(parser: argparse.ArgumentParser, text_help: str = _TEXT_HELP) -> None:
    parser.add_argument("--text", action="append", default=[], metavar="COLUMN", help=text_help)
    parser.add_argument(
        "--transformer", action="store_true", help="have the transformer read every text: better and slower"
    )
    parser.add_argument(
        "--vectors",
        metavar="MODEL",
        help="a Hugging Face model or its folder, in place of all-MiniLM-L6-v2; or none, for letters alone",
    )
    parser.add_argument(
        "--letters",
        type=between(0, 1),
        metavar="SHARE",
        help="the letters' share of a score, from 0 to 1 (automatic)",
    )
    parser.add_argument(
        "--device", default="cpu", help="for every model: cpu (the default), cuda, cuda:1, ..."
    )
    arguments.add_encoding_argument(parser)


def add_result_arguments(parser: argparse.ArgumentParser, model_help: str = _MODEL_HELP) -> None:
    parser.add_argument("--model", metavar="MODEL", help=model_help)
    parser.add_argument(
        "--trust-code", action="store_true", help="let the model import parts from outside mgcnn"
    )
    parser.add_argument("--exact", action="store_true", help="score every entry, even in a long list")
    results.add_output_arguments(parser)


def count(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("give a whole number from 1 up")
    return int(text)


def between(low: float, high: float) -> Callable[[str], float]:
    def number(text: str) -> float:
        if not low <= float(text) <= high:
            raise argparse.ArgumentTypeError(f"give a number from {low:g} to {high:g}")
        return float(text)

    return number


def is_saved(source: str) -> bool:
    return Path(source).expanduser().is_dir()


def open_index(source: str, args: argparse.Namespace, text_is_used: bool = False) -> SearchIndex:
    """A saved index, or a new one of a file. `text_is_used` says that --text has served for another file."""
    settings: dict[str, Any] = {"exact": args.exact or None}
    if args.model:
        from mgcnn.inference.matcher import Matcher

        settings["matcher"] = Matcher.load(args.model, device=args.device, trust_code=args.trust_code)
    if not is_saved(source):
        return build_index(source, args, **settings)
    index = load_index(source, args, **settings)
    if not text_is_used:
        check_text(index, source, args)
    return index


def check_text(index: SearchIndex, source: str, args: argparse.Namespace) -> None:
    if args.text and not _holds_text_of(index, args.text):
        raise InputError(
            f"{source} was built from other text than --text {' '.join(args.text)}. "
            "Leave --text out, or give it to `mgcnn index` and build the index again."
        )


def _holds_text_of(index: SearchIndex, names: list[str]) -> bool:
    first_cells = [cell.strip() for cell in index.columns.get(names[0], [])[:100]]
    return names == index.text_columns or (len(names) == 1 and first_cells == index.texts[:100])


def build_index(source: str, args: argparse.Namespace, **settings: Any) -> SearchIndex:
    from mgcnn.search.index import SearchIndex
    from mgcnn.search.lists import read_list

    texts, columns = read_list(source, args.text, args.encoding)
    settings |= {"transformer": args.transformer, "letters": args.letters, "device": args.device}
    if args.vectors:
        settings["vectors"] = None if args.vectors.lower() == "none" else args.vectors
    index = SearchIndex(texts, columns=columns, **settings)
    index.text_columns.extend(args.text)
    return index


def load_index(folder: str, args: argparse.Namespace, **settings: Any) -> SearchIndex:
    from mgcnn.search.index import SearchIndex

    index = SearchIndex.load(folder, device=args.device, **settings)
    if args.vectors or args.letters not in (None, index.letters) or args.transformer > index.transformer:
        raise InputError(
            f"{folder} keeps the --transformer, --vectors and --letters that it was built with. "
            "Leave them out here, or give them to `mgcnn index` and build it again."
        )
    return index


def side_header(side: str, columns: Iterable[str]) -> list[str]:
    """The names for one side of a pair of rows: its place in the file, and then its own columns."""
    names = [f"{side}_{name}" for name in columns]
    place = f"{side}_index"
    while place in names:
        place += "_"
    return [place, *names]


def side_cells(row: int | None, columns: dict[str, list[str]]) -> list[object]:
    return [None] * (1 + len(columns)) if row is None else [row, *(cells[row] for cells in columns.values())]
