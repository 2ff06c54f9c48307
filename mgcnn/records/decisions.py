"""What links and groups have in common: probabilities that labels correct, explanations, and questions."""

from collections.abc import Iterable, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit

from mgcnn.errors import InputError
from mgcnn.files.display import printable
from mgcnn.files.output import Results
from mgcnn.records.comparisons import ROW, Comparisons
from mgcnn.records.labels import COLUMNS, Labels, Pair, read_labels
from mgcnn.records.levels import WORDS, levels, reasons
from mgcnn.records.regression import Correction
from mgcnn.records.scoring import Scoring

_POOL = 4  # doubtful pairs for each question


class FieldEvidence(NamedTuple):
    field: str
    left: str
    right: str
    verdict: str
    weight: float  # what it adds to the log-odds


@dataclass
class PairEvidence:
    left: int
    right: int
    probability: float
    reason: str
    fields: list[FieldEvidence]
    rest: float  # the log-odds that come from the tables' size, the whole rows, rival pairs and labels

    def __str__(self) -> str:
        from tabulate import tabulate

        rows = [
            (f.field, _short(f.left), _short(f.right), f.verdict, f"{f.weight:+.1f}") for f in self.fields
        ]
        rows.append(("(the rest)", "", "", "", f"{self.rest:+.1f}"))
        table = tabulate(
            rows, ["", f"row {self.left}", f"row {self.right}", "", "log-odds"], disable_numparse=True
        )
        return printable(f"Probability {self.probability:.3f}: {self.reason}\n{table}", keep="\n")


class Decisions:
    """It never changes. `at` and `with_labels` give another, without comparing the tables again."""

    def __init__(self, scoring: Scoring, threshold: float, correction: Correction | None = None) -> None:
        self._scoring, self.threshold, self._correction = scoring, checked_threshold(threshold), correction
        self.left, self.right = scoring.left.records, scoring.right.records
        self.labels: Labels = {}
        self._probabilities = self._corrected(scoring.logits, None)

    def at(self, threshold: float) -> Self:
        """The same probabilities, cut at another threshold."""
        other = self._copy()
        other.threshold = checked_threshold(threshold)
        return other

    def with_labels(self, labels: Any, *, encoding: str | None = None, learn: bool = True) -> Self:
        """With these labels in place of any others. Unless it may `learn`, they settle only their pairs."""
        other = self._copy()
        other.labels = read_labels(labels, self.left, self.right, encoding)
        other._check_labels()
        if learn:
            _, a, b, answers = other._answers()
            pairs, logits = self._scoring.assess(a, b)
            telling = np.isfinite(logits)
            other._correction = None
            if telling.any():
                other._correction = Correction.fit(pairs.take(telling), logits[telling], answers[telling])
            other._probabilities = other._corrected(self._scoring.logits, None)
        return other

    def explain(self, left: int, right: int) -> PairEvidence:
        """How any two rows compare. Print it to see each field's evidence."""
        for row, table in ((left, self.left.table), (right, self.right.table)):
            if not isinstance(row, Integral) or not 0 <= row < table.rows:
                raise InputError(
                    f"{table.name} has no row {row!r}. Its rows count from 0 to {table.rows - 1}."
                )
        comparer, a, b = self._scoring.comparer, self.left.of_row[[left]], self.right.of_row[[right]]
        pairs, logits = self._scoring.assess(a, b)
        [probability], [reason] = self._corrected(logits, pairs).tolist(), reasons(comparer, pairs)
        total = float(np.log(np.divide(*np.clip([probability, 1 - probability], 1e-6, None))))
        weights = {ROW: total} if comparer.is_list else self._scoring.evidence(pairs, a, b)
        fields = []
        for place in [ROW] if comparer.is_list else comparer.shared:
            field, [level] = comparer.fields[place], levels(comparer, pairs, place)
            sides = (self.left.table, field.left, left), (self.right.table, field.right, right)
            x, y = (table.evidence[name][row] if name in table.evidence else "" for table, name, row in sides)
            fields.append(FieldEvidence(field.name, x, y, WORDS[level], weights[place]))
        if (label := self.labels.get(self._pair(left, right))) is not None:
            probability, reason = float(label), f"labelled {'the same' if label else 'different'}"
        return PairEvidence(
            left, right, round(probability, 4), reason, fields, total - sum(f.weight for f in fields)
        )

    def questions(self, count: int) -> list[Pair]:
        """The pairs of rows that would teach the most. None is answered, or follows from the answers."""
        pool = list(islice(self._open_pairs(), _POOL * count))
        if len(pool) <= count:
            return pool
        # Of the most doubtful, take each time the one that is least like those taken.
        a, b = np.array(pool).T
        pairs = self._scoring.assess(self.left.of_row[a], self.right.of_row[b])[0]
        points, distances = np.nan_to_num(pairs.values.astype(np.float32), nan=0.5), np.full(len(pool), 1e9)
        worth, chosen = np.linspace(1, 0.5, len(pool)), []
        for _ in range(count):
            chosen.append(place := int((worth * distances).argmax()))
            distances = np.minimum(distances, 1e-3 + np.linalg.norm(points - points[place], axis=1))
            distances[chosen] = -1
        return [pool[place] for place in chosen]

    def label_table(self, labels: Iterable[tuple[Pair, str]]) -> Results:
        """As a labels file, whose texts let each label find its rows again."""
        rows = ([a, b, label, self.left.text(a), self.right.text(b)] for (a, b), label in labels)
        return Results(COLUMNS, rows, {"left": int, "right": int})

    def _open_pairs(self) -> Iterator[Pair]:
        """The most doubtful first, with no row in two of them."""
        raise NotImplementedError

    def _check_labels(self) -> None:
        """Any labels of two tables can hold at once."""

    def _pair(self, a: int, b: int) -> Pair:
        return (min(a, b), max(a, b)) if self.left is self.right else (a, b)

    def _answers(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The rows [labels, 2], the two records and the answer of each label that isn't unsure."""
        known = [(*pair, label) for pair, label in self.labels.items() if label is not None]
        found = np.array(known, np.int64).reshape(-1, 3)
        a, b = self.left.of_row[found[:, 0]], self.right.of_row[found[:, 1]]
        if self.left is self.right:
            a, b = np.minimum(a, b), np.maximum(a, b)
        order = np.lexsort((found[:, 2], b, a))
        return found[order, :2], a[order], b[order], found[order, 2] == 1

    def _corrected(self, logits: np.ndarray, pairs: Comparisons | None) -> np.ndarray:
        """The probabilities of some pairs, or else of the candidates."""
        if self._correction is not None:
            corrected = self._correction(self._scoring.comparisons if pairs is None else pairs, logits)
            logits = np.where(np.isinf(logits), logits, corrected)
        # To four places, so that a printed probability can be a threshold.
        return np.where(np.isinf(logits), 1, expit(logits.astype(np.float64)).round(4).clip(0, 0.9999))

    def _reasons(self, a: np.ndarray, b: np.ndarray) -> list[str]:
        scoring, found = self._scoring, []
        for start in range(0, len(a), 100_000):
            part = slice(start, start + 100_000)
            found += reasons(
                scoring.comparer, scoring.comparer.compare(scoring.left, scoring.right, a[part], b[part])
            )
        return found

    def _copy(self) -> Self:
        other = copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(other, name)
        return other


def checked_threshold(threshold: float) -> float:
    if not isinstance(threshold, Real) or not 0.01 <= float(threshold) <= 1:
        raise InputError(f"threshold is {threshold!r}. Give a probability from 0.01 to 1.")
    return float(threshold)


def _short(cell: str) -> str:
    text = " ".join(cell.split())
    return text if len(text) <= 40 else text[:37] + "..."
