"""`mgcnn score`: one line of results for each row of a file, in bounded memory."""

from __future__ import annotations

import argparse
import logging
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from mgcnn.cli import arguments
from mgcnn.files.display import counted
from mgcnn.files.tables import Table, open_table
from mgcnn.files.tables.records import CountedWarning
from mgcnn.files.writing import DelimitedWriter, json_line, unused_name

if TYPE_CHECKING:
    from mgcnn.inference.matcher import Matcher

logger = logging.getLogger(__name__)

_CHUNK_ROWS = 4096
_CHUNK_CHARACTERS = 1 << 23
_DELIMITERS = {"csv": ",", "tsv": "\t"}

_Scored = tuple[list[str], dict[str, Any]]  # a row's cells and its results


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn score", description="Print a score, and a classifier's label, for each row of a file."
    )
    arguments.add_model_arguments(parser)
    parser.add_argument("file", metavar="FILE", help=arguments.TABLE_HELP)
    parser.add_argument(
        "--format",
        choices=["jsonl", *_DELIMITERS],
        default="jsonl",
        help="jsonl (the default) holds only the results; csv and tsv add them to the file's own columns",
    )
    arguments.add_column_arguments(parser, "text_a", "text_b")
    args = parser.parse_args(argv)

    with open_table(args.file, arguments.chosen_columns(args)) as table:
        matcher = arguments.load_matcher(args)
        with _one_warning_for_cut_texts(matcher):
            if args.format == "jsonl":
                lines = (json_line(results) + "\n" for _, results in _score(matcher, table))
                arguments.standard_output().writelines(lines)
            else:
                _write_table(matcher, table, _DELIMITERS[args.format])


def _write_table(matcher: Matcher, table: Table, delimiter: str) -> None:
    fields = ["score", "label"] if matcher.task.labels else ["score"]
    header = table.names()
    writer = DelimitedWriter(arguments.standard_output(), delimiter)
    writer.write(header + [unused_name(field, header) for field in fields])
    for cells, results in _score(matcher, table):
        writer.write(cells + [results[field] for field in fields])


def _score(matcher: Matcher, table: Table) -> Iterator[_Scored]:
    empty = CountedWarning(
        table.source, "scored {} with an empty text, starting here. Such scores mean little."
    )
    rows: list[list[str]] = []
    pairs: list[tuple[str, str]] = []
    size = total = 0
    for line, cells in table.rows:
        rows.append(cells)
        pairs.append((cells[table.text_a].strip(), cells[table.text_b].strip()))
        if not all(pairs[-1]):
            empty.add(line)
        size += len(cells) + sum(map(len, cells))
        total += 1
        if len(rows) == _CHUNK_ROWS or size > _CHUNK_CHARACTERS:
            yield from zip(rows, _results(matcher, pairs), strict=True)
            rows, pairs, size = [], [], 0
    if rows:
        yield from zip(rows, _results(matcher, pairs), strict=True)
    empty.report()
    if not total:
        logger.warning("%s: there are no rows to score.", table.source)


def _results(matcher: Matcher, pairs: list[tuple[str, str]]) -> list[dict[str, Any]]:
    from mgcnn.inference import decision

    task = matcher.task
    outputs = (task, matcher.calibration, matcher.logits(pairs))
    results = [{"score": score} for score in decision.scores(*outputs).tolist()]
    if labels := task.labels:
        for result, index in zip(results, decision.class_indices(*outputs).tolist(), strict=True):
            result["label"] = labels[index]
    if task.kind == "classes":
        for result, row in zip(results, decision.probabilities(*outputs).tolist(), strict=True):
            result["probabilities"] = dict(zip(task.classes, row, strict=True))
    return results


@contextmanager
def _one_warning_for_cut_texts(matcher: Matcher) -> Iterator[None]:
    """The matcher would warn for each chunk."""
    chunk_logger = logging.getLogger(type(matcher).__module__)
    level = chunk_logger.level
    chunk_logger.setLevel(logging.ERROR)
    try:
        yield
    finally:
        chunk_logger.setLevel(level)
    if matcher.texts_cut:
        logger.warning("Cut %s at the model's token limit.", counted(matcher.texts_cut, "text"))
