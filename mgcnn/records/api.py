"""`mgcnn.link` and `mgcnn.dedupe`."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from mgcnn.errors import InputError
from mgcnn.records.decisions import checked_threshold
from mgcnn.records.folder import Linker, is_linker
from mgcnn.records.groups import Groups
from mgcnn.records.labels import label_rows
from mgcnn.records.links import Links
from mgcnn.records.scoring import Settings, score_duplicates, score_links
from mgcnn.records.tables import InputTable, Source

DEFAULT_THRESHOLD = 0.5


def link(
    left: Source,
    right: Source,
    labels: Any = None,
    *,
    threshold: float | None = None,
    one_to_one: bool = False,
    text: str | Sequence[str] = (),
    right_text: str | Sequence[str] = (),
    encoding: str | None = None,
    trust_code: bool = False,
    **settings: Any,
) -> Links:
    """Find each right row's partner in the reference `left`, or none.

    Args:
        left: A path, a DataFrame, a Dataset, a list of dicts or of strings, an `Index`, or a saved linker.
        right: The rows to link, in any of the first five forms.
        labels: A file or a table with `left`, `right` and `label`, or such triples.
        threshold: The least probability of a link: 0.5, or the one that a linker was saved with.
        one_to_one: Give no left row to two right rows.
        text: The columns to compare. By default they are all of them, or the one called `text`.
        right_text: The right table's, if they have other names.
        encoding: Of the files, if it isn't clear.
        trust_code: Let a saved linker's matcher import parts from outside mgcnn.
        settings: `transformer`, `vectors`, `letters`, `matcher`, `exact` and `device`, as for `Index`.
    """
    options = Settings(**settings)
    threshold = None if threshold is None else checked_threshold(threshold)
    labels = None if labels is None else label_rows(labels, encoding)
    rows = InputTable.read(right, "the right table", _listed(right_text or text), encoding, not right_text)
    if isinstance(left, str | os.PathLike) and is_linker(Path(left)):
        if options.chooses_a_model:
            raise InputError(f"{left} keeps the models that it was saved with. Leave them out here.")
        links = Linker.load(Path(left), options.device, trust_code).link(rows, threshold, one_to_one)
        return links if labels is None else links.with_labels(labels, learn=False)
    reference = InputTable.read(left, "the left table", _listed(text), encoding)
    links = Links(score_links(reference, rows, options), threshold or DEFAULT_THRESHOLD, one_to_one)
    return links if labels is None else links.with_labels(labels)


def dedupe(
    table: Source,
    labels: Any = None,
    *,
    threshold: float = DEFAULT_THRESHOLD,
    text: str | Sequence[str] = (),
    encoding: str | None = None,
    **settings: Any,
) -> Groups:
    """Find the groups of rows that are one thing. The arguments are as for `link`."""
    options, threshold = Settings(**settings), checked_threshold(threshold)
    labels = None if labels is None else label_rows(labels, encoding)
    rows = InputTable.read(table, "the table", _listed(text), encoding)
    groups = Groups(score_duplicates(rows, options), threshold)
    return groups if labels is None else groups.with_labels(labels)


def _listed(columns: str | Sequence[str]) -> list[str]:
    return [columns] if isinstance(columns, str) else list(columns)
