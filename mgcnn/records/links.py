"""The result of linking: each right row's partner in the reference, or none."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mgcnn.files.output import Results
from mgcnn.files.writing import unused_name
from mgcnn.records.decisions import Decisions
from mgcnn.records.edges import Edges, best_of_each, overridden
from mgcnn.records.labels import Pair
from mgcnn.records.regression import Correction
from mgcnn.records.scoring import LinkScoring

_WORTH_NAMING = 0.01  # the probability from which a rejected candidate is named


class Link(NamedTuple):
    left: int
    right: int
    probability: float


class Links(Decisions):
    def __init__(
        self, scoring: LinkScoring, threshold: float, one_to_one: bool, correction: Correction | None = None
    ) -> None:
        super().__init__(scoring, threshold, correction)
        self._linking, self.one_to_one = scoring, one_to_one

    def __repr__(self) -> str:
        return f"<Links: {len(self.pairs):,} for {self.right.table.rows:,} rows, at {self.threshold:g}>"

    @cached_property
    def pairs(self) -> list[Link]:
        """In the order of the right table. Only labels can give a row two partners."""
        links = [Link(a, b, 1.0) for (a, b), label in self.labels.items() if label]
        settled = {link.right for link in links}
        chosen = self._each_once(links) if self.one_to_one else self._nearest
        links += [link for link in chosen if link.probability >= self.threshold and link.right not in settled]
        return sorted(links, key=lambda link: (link.right, link.left))

    @cached_property
    def reasons(self) -> list[str]:
        """Why each right row has its partner, or none."""
        partners = self._partners
        named = {link.right: link for link in self._nearest if link.probability >= _WORTH_NAMING} | partners
        a, b = np.array([link[:2] for link in named.values()], np.int64).reshape(-1, 2).T
        texts = ["no partner"] * self.right.table.rows
        for link, text in zip(
            named.values(), self._reasons(self.left.of_row[a], self.right.of_row[b]), strict=True
        ):
            if link.right not in partners:
                why = "is taken" if link.probability >= self.threshold else f"has only {link.probability:.2f}"
                text = f"no partner: row {link.left} {why} ({text})"
            texts[link.right] = "labelled the same" if self.labels.get(link[:2]) else text
        return texts

    @property
    def probabilities(self) -> np.ndarray:
        """Of each right row's best candidate, linked or not."""
        return np.array([link.probability for link in self._nearest])

    @property
    def rejected(self) -> list[Link]:
        """The best candidate of each right row that has no partner."""
        return [link for link in self._nearest if link.right not in self._partners]

    def to_table(self, merged: bool = False) -> Results:
        """Each right row with its partner's cells. With `merged`, those of a shared field fill its blanks."""
        left, right = self.left.table, self.right.table
        fields = {field.right: field.left for field in self._scoring.comparer.fields if field.is_shared}
        own = list(right.cells)
        rest = [name for name in left.cells if not (merged and name in fields.values())]
        header = [*own]
        for name in ("left", "probability", "reason", *(f"left_{name}" for name in rest)):
            header.append(unused_name(name, header))

        def cells(row: int) -> list[object]:
            link, found = self._partners.get(row), right.row(row)
            if link is None:
                return [*found, None, None, self.reasons[row], *[None] * len(rest)]
            for place, name in enumerate(own if merged else []):
                if not right.cells[name][row].strip() and fields.get(name) in left.cells:
                    found[place] = left.cells[str(fields[name])][link.left]
            theirs = [left.cells[name][link.left] for name in rest]
            return [*found, link.left, link.probability, self.reasons[row], *theirs]

        return Results(
            header, map(cells, range(right.rows)), {header[len(own)]: int, header[len(own) + 1]: float}
        )

    def to_frame(self) -> Any:
        """The right table, and then `left`, `probability`, `reason` and the partner's cells."""
        frame, theirs = self.right.table.to_frame(), self.left.table.to_frame().reset_index(drop=True)
        rows = [self._partners.get(row) for row in range(len(frame))]
        names = self.to_table().header[frame.shape[1] :]
        whole = {
            name: object for name, kind in theirs.dtypes.items() if kind.kind in "iub"
        }  # or gaps make floats
        theirs = theirs.astype(whole).reindex([link.left if link else -1 for link in rows])
        frame[names[0]] = np.array([link and link.left for link in rows], object)
        frame[names[0]] = frame[names[0]].astype("Int64")
        frame[names[1]] = np.array([link.probability if link else np.nan for link in rows])
        frame[names[2]] = self.reasons
        for name, (_, column) in zip(names[3:], theirs.items(), strict=True):
            frame[name] = column.array
        return frame

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Keep the reference and what was learned, as an MLflow model that links new rows."""
        from mgcnn.records.folder import save_linker

        save_linker(self._linking, self._correction, self.threshold, Path(folder))

    @cached_property
    def _partners(self) -> dict[int, Link]:
        return {link.right: link for link in reversed(self.pairs)}

    @cached_property
    def _candidates(self) -> Edges:
        """Pairs of records with their probabilities. A label speaks for its rows' copies too."""
        _, a, b, answers = self._answers()
        return overridden(
            Edges(self._scoring.a, self._scoring.b, self._probabilities), Edges(a, b, 1.0 * answers)
        )

    @cached_property
    def _nearest(self) -> list[Link]:
        """Each right row's best candidate."""
        a, b, probabilities = self._candidates
        best = np.full(len(self.right), -1)
        places = best_of_each(b, probabilities)
        best[b[places]] = places
        rows = np.flatnonzero(best[self.right.of_row] >= 0)
        places = best[self.right.of_row[rows]]
        found = map(
            Link, self.left.first_rows[a[places]].tolist(), rows.tolist(), probabilities[places].tolist()
        )
        refused = {(self.left.of_row[x], y) for (x, y), label in self.labels.items() if label is False}
        return [
            link for link in found if not refused or (self.left.of_row[link.left], link.right) not in refused
        ]

    def _each_once(self, labelled: list[Link]) -> Iterator[Link]:
        """The likeliest pairs choose first. Copies of a row each take their own partner."""
        free: list[defaultdict[int, list[int]]] = [defaultdict(list), defaultdict(list)]
        for side, records in enumerate((self.left, self.right)):
            taken = Counter(link[side] for link in labelled)
            for row, record in enumerate(records.of_row.tolist()):
                if row not in taken:
                    free[side][record].append(row)
        a, b, probabilities = self._candidates
        for place in np.argsort(-probabilities, kind="stable")[
            : np.count_nonzero(probabilities >= self.threshold)
        ]:
            lefts, rights = free[0][a[place]], free[1][b[place]]
            for pair in zip(lefts, rights, strict=False):
                if self.labels.get(pair) is not False:
                    yield Link(*pair, float(probabilities[place]))
            count = min(len(lefts), len(rights))
            del lefts[:count], rights[:count]

    def _open_pairs(self) -> Iterator[Pair]:
        a, b, probabilities = self._candidates
        asked = {(self.left.of_row[x], self.right.of_row[y]) for x, y in self.labels}
        _, linked_a, linked_b, answers = self._answers()
        used_a, used_b = (
            set(linked_a[answers].tolist() if self.one_to_one else []),
            set(linked_b[answers].tolist()),
        )
        doubts = np.where(probabilities < 0.5, self._worth_of_a_miss() * probabilities, 1 - probabilities)
        for place in np.argsort(-doubts, kind="stable"):
            x, y = int(a[place]), int(b[place])
            if x not in used_a and y not in used_b and (x, y) not in asked and probabilities[place] < 1:
                used_a.add(x)
                used_b.add(y)
                yield int(self.left.first_rows[x]), int(self.right.first_rows[y])

    def _worth_of_a_miss(self) -> float:
        """Finding a missed link adds (2 - F1) / F1 times as much to F1 as removing a false one does.

        A wrong answer also does less harm there. It is squared, as the probabilities overrate their own F1.
        """
        best = self.probabilities
        linked = best[best >= 0.5]
        f1 = (2 * linked.sum() + 1) / (len(linked) + best.sum() + 1)
        return float(2 / f1 - 1) ** 2
