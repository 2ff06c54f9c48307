"""Answers go to the file at once. The next question comes from a queue, while a thread learns from them."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import product
from typing import Any

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mgcnn.labelling.labels_file import Change, LabelsFile, Verdict
from mgcnn.records.groups import Groups
from mgcnn.records.labels import Labels, Pair, report_lost
from mgcnn.records.links import Links

logger = logging.getLogger(__name__)

_FIRST, _RESERVE = 20, 200  # questions. The reserve is for answers that come faster than a refit
_IN_DOUBT = 0.1  # from either end


class Session:
    def __init__(self, decisions: Groups | Links, file: LabelsFile, learn: bool = True) -> None:
        """`decisions` have no labels yet."""
        report_lost(file.lost, len(file.labels))
        self.left, self.right, self.file, self._may_learn = decisions.left, decisions.right, file, learn
        self.threshold, self._first_doubt = decisions.threshold, _doubt(decisions)
        self._decisions, self._doubt = decisions, self._first_doubt
        self._queue: list[Pair] = []
        self._labels = file.labels  # that the queue allows for
        self._fitted: Labels | None = None
        self._answering = threading.RLock()  # guards the file and the queue, and is never held for long
        self._fitting = threading.Lock()  # the models are for one thread at a time. Take this lock first
        self._learner: threading.Thread | None = None
        with self.current():
            pass

    def state(self) -> dict[str, Any]:
        with self._answering:
            self._catch_up()
            must_wait = not self._queue and self._fitted != self._labels
        if must_wait:
            with self.current():
                pass
        with self._answering:
            labels = [label for *_, label in self.file.verdicts]
            return {
                "question": self._queue[0] if self._queue else None,
                "answered": len(self._labels),
                "same": labels.count(True),
                "doubt": self._doubt,
                "first_doubt": self._first_doubt,
                "learning": self._fitted != self._labels,
                "lost": len(self.file.lost),
                "disputes": self.file.disputes,
            }

    def change(self, change: Change, ask: Pair | None = None) -> Change:
        """Gives what undoes it. `ask` becomes the next question, unless it still has an answer."""
        with self._answering:
            done = self.file.apply(change)
            self._catch_up()
            if ask is not None and ask not in self._labels:
                self._queue = list(dict.fromkeys([ask, *self._queue]))
            return Change(remove=done.add, add=done.remove)

    def join(self, rows: list[int]) -> Change:
        """Each row gets a label, since one alone may leave a doubtful member behind."""
        inside = set(rows)
        return self._overrule(
            lambda a, b, label: label is False and {a, b} <= inside,
            lambda _: [(rows[0], row, True) for row in rows[1:] if row != rows[0]],
        )

    def take_out(self, row: int, rows: list[int]) -> Change:
        others = set(rows) - {row}

        def added(removed: list[Verdict]) -> list[Verdict]:
            # The rows that were the same by way of this one stay so.
            held = [a + b - row for a, b, _ in removed]
            kept: list[Verdict] = [(a, b, True) for a, b in product(held[:1], held[1:])]
            return kept + [(row, other, False) for other in sorted(others)]

        return self._overrule(
            lambda a, b, label: label is True and row in (a, b) and a + b - row in others, added
        )

    @contextmanager
    def current(self) -> Iterator[Groups | Links]:
        """The decisions that follow from every answer so far."""
        with self._fitting:
            with self._answering:
                self._catch_up(in_background=False)
                labels = self._labels
            if self._decisions.threshold != self.threshold:
                self._decisions = self._decisions.at(self.threshold)
            if labels != self._fitted:
                self._refit(labels)
            yield self._decisions

    def _overrule(
        self, is_wrong: Callable[..., bool], added: Callable[[list[Verdict]], list[Verdict]]
    ) -> Change:
        with self._answering:
            self.file.refresh()
            removed = [verdict for verdict in self.file.verdicts if is_wrong(*verdict)]
            return self.change(Change(removed, added(removed)))

    def _refit(self, labels: Labels) -> None:
        decisions = self._decisions.with_labels(labels, learn=self._may_learn)
        questions, doubt = decisions.questions(_FIRST) + decisions.questions(_RESERVE), _doubt(decisions)
        with self._answering:
            # The question on the screen stays there.
            self._queue = list(dict.fromkeys(self._queue[:1] + self._still_open(questions, labels)))
            self._decisions, self._doubt, self._fitted = decisions, doubt, labels

    def _catch_up(self, in_background: bool = True) -> None:
        self.file.refresh()
        if self.file.labels is not self._labels:
            before, self._labels = self._labels, self.file.labels
            self._queue = self._still_open(self._queue, before)
        if in_background and self._learner is None and self._fitted != self._labels:
            self._learner = threading.Thread(target=self._learn, daemon=True)
            self._learner.start()

    def _learn(self) -> None:
        while True:
            try:
                with self.current(), self._answering:
                    if self._fitted == self._labels:
                        self._learner = None
                        return
            except Exception as error:  # the next request tries again, and shows a mistake in the file
                logger.warning("Could not learn from the answers: %s", error)
                with self._answering:
                    self._learner = None
                return

    def _still_open(self, questions: list[Pair], before: Labels) -> list[Pair]:
        """Without any that touches a thing that was answered for since, as its answer may now follow."""

        def ends(pair: Pair) -> tuple[int, int]:
            a, b = int(self.left.of_row[pair[0]]), int(self.right.of_row[pair[1]])
            return a, b if self.left is self.right else ~b

        things = DisjointSet(end for pair in self._labels for end in ends(pair))
        for pair in filter(self._labels.get, self._labels):
            things.merge(*ends(pair))
        new = self._labels.items() - before.items()
        touched = {things[end] for pair, _ in new for end in ends(pair)}
        return [
            pair for pair in questions if not any(e in things and things[e] in touched for e in ends(pair))
        ]


def _doubt(decisions: Groups | Links) -> int:
    """The number of rows whose best pair could go either way."""
    return int(np.count_nonzero(abs(decisions.probabilities - 0.5) < 0.5 - _IN_DOUBT))
