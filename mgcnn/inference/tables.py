"""Scoring a table of any size in bounded memory."""

import logging
from collections.abc import Iterator
from typing import Any

from mgcnn.data.cells import cell_content
from mgcnn.data.pair_table import PairTable
from mgcnn.files.tables.records import CountedWarning
from mgcnn.inference import decision
from mgcnn.inference.matcher import Matcher

logger = logging.getLogger(__name__)

_CHUNK_ROWS = 4096
_CHUNK_CHARACTERS = 1 << 23


def score_rows(matcher: Matcher, table: PairTable) -> Iterator[tuple[list[str], dict[str, Any]]]:
    """Each row's cells, with its results."""
    empty = CountedWarning(
        table.source, "scored {} with an empty text, starting here. Such scores mean little."
    )
    rows: list[list[str]] = []
    pairs: list[tuple[str, str]] = []
    size = total = 0
    for line, cells in table.rows:
        rows.append(cells)
        pairs.append((cell_content(cells[table.text_a]), cell_content(cells[table.text_b])))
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
