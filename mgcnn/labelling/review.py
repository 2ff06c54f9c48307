"""Groups or links as pages of cards, with the most doubtful first."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np

from mgcnn.data.identity import text_key
from mgcnn.labelling.differences import cell, column_title, paired_columns, side_by_side
from mgcnn.records.encoding import Records
from mgcnn.records.groups import Groups
from mgcnn.records.links import Link, Links

PAGE = 10  # cards
_ROWS_SHOWN = 12  # of a group
_BINS = 20
_WORTH_SHOWING = 0.01  # the probability from which a rejected link is listed without a search


class _Finder:
    def __init__(self, records: Records) -> None:
        self._table = records.table

    @cached_property
    def _texts(self) -> list[str]:
        return [text_key(" ".join(row)) for row in zip(*self._table.cells.values(), strict=True)]

    def rows(self, query: str) -> set[int]:
        """Those that hold every word, or else the one that `#12` names."""
        if query.startswith("#") and query[1:].isdecimal() and len(query) < 12:
            return {row for row in [int(query[1:])] if row < self._table.rows}
        words = query.split()
        return {row for row, text in enumerate(self._texts) if all(word in text for word in words)}


class Review:
    def __init__(self, left: Records, right: Records) -> None:
        self._finders = _Finder(left), _Finder(right)

    def page(self, decisions: Groups | Links, query: str, number: int) -> dict[str, Any]:
        query = text_key(query)
        items: list[Any]
        card: Callable[[Any], dict[str, Any]]
        if isinstance(decisions, Groups):
            found = self._finders[0].rows(query) if query else set()
            items, card = _groups(decisions, found if query else None), partial(_group_card, decisions, found)
        else:
            items = _links(decisions, [finder.rows(query) for finder in self._finders] if query else None)
            card = partial(_link_card, decisions)
        pages = max(1, -(-len(items) // PAGE))
        number = min(max(number, 0), pages - 1)
        cards = [card(item) for item in items[number * PAGE : (number + 1) * PAGE]]
        # In whole numbers, or 0.15 would fall below its own bin's edge.
        bins = (np.rint(decisions.probabilities * 10_000).astype(int) * _BINS // 10_000).clip(0, _BINS - 1)
        return {
            "cards": cards,
            "total": len(items),
            "page": number,
            "pages": pages,
            "histogram": np.bincount(bins, minlength=_BINS).tolist(),
            "threshold": decisions.threshold,
            "summary": summary(decisions),
        }


def summary(decisions: Groups | Links) -> dict[str, int]:
    rows = decisions.right.table.rows
    if isinstance(decisions, Links):
        return {"rows": rows, "linked": len({link.right for link in decisions.pairs})}
    groups = decisions.indices
    return {"rows": rows, "groups": len(groups), "kept": rows - sum(map(len, groups)) + len(groups)}


def evidence(decisions: Groups | Links, a: int, b: int) -> dict[str, Any]:
    found = decisions.explain(a, b)
    bars = [(field.field, field.verdict, float(field.weight)) for field in found.fields]
    bars.append(("the rest", "prior odds, whole rows, answers", float(found.rest)))
    return {"rows": [a, b], "reason": found.reason, "bars": bars}


def _groups(groups: Groups, found: set[int] | None) -> list[list[int]]:
    """A search also brings the rows that are in no group, which can then be joined to one."""
    listed = [rows for rows in groups.indices if found is None or not found.isdisjoint(rows)]
    listed.sort(key=lambda rows: min(_probability(groups, row) for row in rows))
    return listed + [[row] for row in sorted(found or ()) if groups.nearest(row) is None]


def _probability(groups: Groups, row: int) -> float:
    return (groups.nearest(row) or (row, 0.0))[1]


def _group_card(groups: Groups, found: set[int], rows: list[int]) -> dict[str, Any]:
    records, columns = groups.left, paired_columns(groups.left, groups.left)
    weakest = min(reversed(rows), key=lambda row: _probability(groups, row))
    nearest = groups.nearest(weakest)
    shown = sorted(rows, key=lambda row: (row not in found, _probability(groups, row)))[:_ROWS_SHOWN]
    return {
        "rows": rows,
        "probability": nearest and nearest[1],
        "columns": [column_title(x, y) for x, y, _ in columns],
        "members": [
            {
                "row": row,
                "nearest": groups.nearest(row),
                "cells": [cell(records, x, row) for x, *_ in columns],
            }
            for row in sorted(shown)
        ],
        "evidence": nearest and evidence(groups, *sorted((weakest, nearest[0]))),
    }


def _links(links: Links, found: list[set[int]] | None) -> list[tuple[Link, bool]]:
    """Each with whether it was made."""
    listed = [(link, True) for link in links.pairs] + [(link, False) for link in links.rejected]
    if found is None:
        listed = [item for item in listed if item[0].probability >= _WORTH_SHOWING]
    else:
        listed = [item for item in listed if item[0].left in found[0] or item[0].right in found[1]]
    return sorted(listed, key=lambda item: abs(item[0].probability - 0.5))


def _link_card(links: Links, item: tuple[Link, bool]) -> dict[str, Any]:
    link, is_made = item
    return side_by_side(links.left, links.right, link.left, link.right) | {
        "probability": link.probability,
        "linked": is_made,
        "evidence": evidence(links, link.left, link.right),
    }
