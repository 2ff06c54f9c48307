"""What the commands that use a saved model have in common."""

from __future__ import annotations

import argparse
import io
import os
import sys
from typing import TYPE_CHECKING, TextIO

from mgcnn.data.columns import Columns, Role
from mgcnn.files.writing import json_line

if TYPE_CHECKING:
    from mgcnn.inference.matcher import Matcher

TABLE_HELP = "CSV, TSV, JSON, Parquet or xlsx; - for standard input; or hf:OWNER/NAME[[:CONFIG]:SPLIT]"

_CONTENTS: dict[Role, str] = {
    "text_a": "the first texts",
    "text_b": "the second texts",
    "label": "the labels",
    "group": "the groups to rank",
}


class _FlagColumns(Columns):
    def setting(self, role: Role) -> str:
        return _flag(role)


def _flag(role: Role) -> str:
    return "--" + role.replace("_", "-")


def add_model_arguments(parser: argparse.ArgumentParser, *, device: bool = True) -> None:
    parser.add_argument("model", metavar="MODEL", help="a model folder, as written by `mgcnn fit --output`")
    if device:
        parser.add_argument("--device", default="cpu", help="cpu (the default), cuda, cuda:1, ...")
    parser.add_argument(
        "--trust-code", action="store_true", help="let the model import parts from outside mgcnn"
    )


def load_matcher(args: argparse.Namespace) -> Matcher:
    from mgcnn.inference.matcher import Matcher

    matcher = Matcher.load(args.model, device=args.device, trust_code=args.trust_code)
    if getattr(args, "threshold", None) is not None:
        matcher.threshold = args.threshold
    return matcher


def add_threshold_argument(parser: argparse._ActionsContainer) -> None:
    parser.add_argument(
        "--threshold",
        type=float,
        metavar="T",
        help="for two classes: the least score, from 0 to 1, that gets the positive label",
    )


def add_encoding_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--encoding", metavar="NAME", help="of text files, such as cp1252, if it isn't clear")


def add_column_arguments(parser: argparse.ArgumentParser, *roles: Role) -> None:
    add_encoding_argument(parser)
    for role in roles:
        parser.add_argument(
            _flag(role),
            metavar="COLUMN",
            help=f"the column of {_CONTENTS[role]}: its name, or position from 1",
        )


def chosen_columns(args: argparse.Namespace) -> Columns:
    return _FlagColumns(**{role: getattr(args, role, None) for role in (*_CONTENTS, "encoding", "no_label")})


def standard_output() -> TextIO:
    """In UTF-8, since the locale's encoding may not hold the user's text, and with line ends as given."""
    if isinstance(sys.stdout, io.TextIOWrapper) and (
        sys.stdout.encoding.lower() != "utf-8" or os.name == "nt"
    ):
        sys.stdout.reconfigure(encoding="utf-8", newline="")
    return sys.stdout


def print_json(values: object) -> None:
    print(json_line(values), file=standard_output())
