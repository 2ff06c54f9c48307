"""The result of deduplicating: the groups of rows that are one thing."""

from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from itertools import combinations, islice, product
from typing import Any, NamedTuple

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mgcnn.data.cells import cell_content
from mgcnn.errors import InputError
from mgcnn.files.output import Results
from mgcnn.files.writing import unused_name
from mgcnn.records.decisions import Decisions
from mgcnn.records.edges import Edges, best_of_each, overridden
from mgcnn.records.labels import Pair, contradictions
from mgcnn.records.linkage import ALWAYS, NEVER
from mgcnn.records.membership import ALONE, Membership, memberships
from mgcnn.records.scoring import DEDUPE_CANDIDATES, DedupeScoring


class Group(NamedTuple):
    indices: list[int]
    texts: list[str]
    probability: float  # of its weakest member


class Groups(Decisions):
    def __init__(self, scoring: DedupeScoring, threshold: float) -> None:
        super().__init__(scoring, threshold)
        self._changed, self._table = scoring.changed, self.left.table

    def __repr__(self) -> str:
        return f"<Groups: {len(self.indices):,} in {self._table.rows:,} rows, at {self.threshold:g}>"

    def __iter__(self) -> Iterator[Group]:
        for rows in self.indices:
            yield Group(
                rows, [self.left.text(row) for row in rows], float(self._members.probability[rows].min())
            )

    @cached_property
    def indices(self) -> list[list[int]]:
        """The groups of two or more rows, by first row."""
        return _split(self._members.group, np.flatnonzero(self._members.nearest != ALONE))

    @cached_property
    def reasons(self) -> list[str]:
        """Why each row is in its group."""
        nearest, records = self._members.nearest, self.left.of_row
        rows, texts = np.flatnonzero(nearest != ALONE), ["no duplicate"] * len(nearest)
        a, b = np.sort([records[rows], records[nearest[rows]]], axis=0)
        for row, other, text in zip(rows.tolist(), nearest[rows].tolist(), self._reasons(a, b), strict=True):
            is_labelled = self.labels.get(self._pair(row, other))
            texts[row] = f"like row {other}: {'labelled the same' if is_labelled else text}"
        return texts

    @property
    def probabilities(self) -> np.ndarray:
        """Of each distinct row's likeliest duplicate, grouped or not."""
        _, x, y, answers = self._answers()
        a, b, values = overridden(
            Edges(self._scoring.a, self._scoring.b, self._probabilities), Edges(x, y, 1.0 * answers)
        )
        ends, both = np.r_[a, b], np.tile(values, 2)
        return both[best_of_each(ends, both)]

    def nearest(self, row: int) -> tuple[int, float] | None:
        """A row's likeliest duplicate in its group, and the probability that the row belongs there."""
        other = int(self._members.nearest[row])
        return None if other == ALONE else (other, float(self._members.probability[row]))

    def best_pairs(self, count: int) -> list[tuple[int, int, float]]:
        """The likeliest pairs of rows, as (earlier row, later row, probability). Copies come first."""
        records, copied = self.left.of_row, self._copies[0]
        rows = dict(zip(range(len(self.left)), _split(records, np.arange(len(records))), strict=True))
        a, b, probabilities = self._scoring.a, self._scoring.b, self._probabilities
        a, b, probabilities = np.r_[copied, a], np.r_[copied, b], np.r_[self._copies[1], probabilities]
        pairs = (
            (min(pair), max(pair), float(probabilities[place]))
            for place in np.argsort(-probabilities, kind="stable")
            for x, y in [(rows[a[place]], rows[b[place]])]
            for pair in (combinations(x, 2) if x is y else product(x, y))
            if self.labels.get(self._pair(*pair)) is not False
        )
        return list(islice(pairs, count))

    def to_table(self, merged: bool = False) -> Results:
        """What `to_frame` gives, or else `merged`, with the cells as text."""
        header, table = list(self._table.cells), self._table
        added = self._merged_columns() if merged else self._added_columns()
        names = [unused_name(name, header) for name in added]
        if merged:
            own = (
                [column[row] for column, row in zip(table.cells.values(), rows, strict=True)]
                for rows in self._sources()
            )
        else:
            own = (table.row(row) for row in range(table.rows))
        rows = ([*cells, *more] for cells, *more in zip(own, *added.values(), strict=True))
        kinds = {"group": int, "rows": int, "keep": bool, "probability": float, "reason": str}
        return Results(
            [*header, *names], rows, {name: kinds[key] for name, key in zip(names, added, strict=True)}
        )

    def to_frame(self) -> Any:
        """The table, and then `group`, `keep`, `probability` and `reason`."""
        return self._with(self._table.to_frame(), self._added_columns())

    def merged(self) -> Any:
        """One row for each thing. Each cell is the group's commonest that isn't blank."""
        import pandas as pd

        frame, sources = self._table.to_frame(), np.array(list(self._sources()), np.int64)
        if len(frame):
            columns = [frame.iloc[rows, place].reset_index(drop=True) for place, rows in enumerate(sources.T)]
            frame = pd.concat(columns, axis=1)
        return self._with(frame, self._merged_columns())

    def _with(self, frame: Any, columns: dict[str, list[Any]]) -> Any:
        for name, cells in columns.items():
            frame[unused_name(name, list(self._table.cells))] = (
                np.array(cells, float) if name == "probability" else cells
            )
        return frame

    def _added_columns(self) -> dict[str, list[Any]]:
        group, nearest, probability = self._members
        return {
            "group": group.tolist(),
            "keep": (group == np.arange(len(group))).tolist(),
            "probability": np.where(nearest == ALONE, None, probability).tolist(),  # type: ignore[call-overload]
            "reason": self.reasons,
        }

    def _merged_columns(self) -> dict[str, list[Any]]:
        groups, sizes = np.unique(self._members.group, return_counts=True)
        weakest = {group.indices[0]: group.probability for group in self}
        return {
            "group": groups.tolist(),
            "rows": sizes.tolist(),
            "probability": [*map(weakest.get, groups.tolist())],
        }

    def _sources(self) -> Iterator[list[int]]:
        """For each merged row, the row that each of its cells comes from. A tie goes to the fullest row."""
        columns = list(self._table.cells.values())
        for rows in _split(self._members.group, np.arange(self._table.rows)) if columns else []:
            cells = {row: [cell_content(column[row]) for column in columns] for row in rows}
            rows.sort(key=lambda row: (-sum(map(bool, cells[row])), -sum(map(len, cells[row])), cells[row]))
            counts = [Counter(filter(None, column)) for column in zip(*cells.values(), strict=True)]
            yield [max(rows, key=lambda row: count[cells[row][place]]) for place, count in enumerate(counts)]

    @cached_property
    def _copies(self) -> tuple[np.ndarray, np.ndarray]:
        """The records that have several rows, and the probability that those are one thing."""
        records = np.flatnonzero((np.bincount(self.left.of_row) > 1) & self.left.ids.any(axis=1))
        sparse, probabilities = ~self.left.is_telling[records], np.ones(len(records))
        pairs, logits = self._scoring.assess(records[sparse], records[sparse])
        probabilities[sparse] = self._corrected(logits, pairs)
        return records, probabilities

    @cached_property
    def _members(self) -> Membership:
        rows, _, _, answers = self._answers()
        labelled = Edges(rows[:, 0], rows[:, 1], np.where(answers, ALWAYS, NEVER))
        is_barred = self._changed & (self._probabilities < self.threshold)
        between = Edges(self._scoring.a, self._scoring.b, np.where(is_barred, NEVER, self._probabilities))
        of_copies = np.bincount(*self._copies, minlength=len(self.left))
        return memberships(self.left.of_row, between, of_copies, labelled, self.threshold, DEDUPE_CANDIDATES)

    def _check_labels(self) -> None:
        for (a, b), *path in contradictions(self.labels):
            steps = ", ".join(f"{x} = {y}" for x, y in path[:10])
            raise InputError(
                f"the labels contradict each other: rows {a} and {b} are different, but {steps}. "
                "Mend or remove one."
            )

    def _open_pairs(self) -> Iterator[Pair]:
        scoring, first = self._scoring, self.left.first_rows
        _, x, y, answers = self._answers()
        answered = set(np.r_[x, y].tolist())
        same = DisjointSet(answered)
        for pair in zip(x[answers].tolist(), y[answers].tolist(), strict=True):
            same.merge(*pair)

        def entities(a: int, b: int) -> frozenset[int]:
            return frozenset(same[record] if record in answered else record for record in (a, b))

        known = {entities(*self.left.of_row[list(pair)].tolist()) for pair in self.labels}
        groups = self._members.group[first]
        doubts = np.minimum(self._probabilities, 1 - self._probabilities)
        used: set[int] = set()
        for place in np.argsort(-doubts, kind="stable"):
            a, b = int(scoring.a[place]), int(scoring.b[place])
            touched = {int(groups[a]), int(groups[b])}
            if not touched & used and len(things := entities(a, b)) == 2 and things not in known:
                used |= touched
                yield self._pair(int(first[a]), int(first[b]))


def _split(keys: np.ndarray, rows: np.ndarray) -> list[list[int]]:
    """These rows, by their key."""
    rows = rows[np.argsort(keys[rows], kind="stable")]
    return [part.tolist() for part in np.split(rows, 1 + np.flatnonzero(np.diff(keys[rows]))) if len(part)]
