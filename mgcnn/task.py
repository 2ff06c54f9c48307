"""What a model predicts, and how a file's labels become its targets."""

from __future__ import annotations

import logging
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

from mgcnn.data.labels import TaskKind, class_key, is_value, number, polarity, truth
from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted

if TYPE_CHECKING:  # scoring needs none of the readers of files
    from mgcnn.data.pairs import Pairs

__all__ = ["Task", "TaskKind"]

logger = logging.getLogger(__name__)

MAX_CLASSES = 1000
_NO_LABEL_HINT = " If -1 means no label, set --data.no_label -1."
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class Task:
    kind: TaskKind
    classes: tuple[str, ...] = ()  # in the training file's spelling; two are (negative, positive)
    low: float = 0.0  # similarity: the range of the training labels
    high: float = 1.0

    @classmethod
    def infer(cls, pairs: Pairs, kind: TaskKind, positive: str | None = None) -> Task:
        """The task that training labels describe. Two classes make a binary task, whatever was asked."""
        if kind not in get_args(TaskKind):
            raise InputError(f"there is no task {kind!r}. Choose from: {', '.join(get_args(TaskKind))}.")
        classes = _classes(pairs.labels)
        if len(classes) < 2:
            raise InputError(
                f"{pairs.source}: every label is {listed(classes)}, and a model can't learn from a single "
                "class. Add rows with another label, or check the label column (--data.label NAME)."
            )
        if kind == "similarity":
            scores = _convert(pairs, _value, _NOT_A_SCORE)
            return cls(kind, low=float(scores.min()), high=float(scores.max()))
        if positive is None:
            if kind == "ranking" and any(map(is_value, classes)) and set(classes) != {"-1", "1"}:
                return cls(kind)
            if kind == "binary" and _are_soft(classes):
                return cls(kind, ("0", "1"))
        if len(classes) == 2:
            return cls("ranking" if kind == "ranking" else "binary", _ordered(classes, positive, pairs))
        _check_many_classes(classes, kind, positive, pairs)
        _warn_of_odd_classes(classes, pairs)
        if classes[0] == "-1":
            logger.info("%s: took -1 as a class.%s", pairs.source, _NO_LABEL_HINT)
        return cls(kind, tuple(classes))

    @property
    def outputs(self) -> int:
        return len(self.classes) if self.kind == "classes" else 1

    def targets(self, pairs: Pairs) -> np.ndarray:
        """Float32: a probability, a class's index, a relevance, or a score with low..high scaled to 0..1."""
        if self.kind == "similarity":
            values = (_convert(pairs, _value, _NOT_A_SCORE) - self.low) / (self.high - self.low)
        elif self.kind == "ranking" and not self.classes:
            values = _convert(pairs, _relevance, "is not a relevance. Write yes, no or a number from 0 up.")
        else:
            unseen = f"was never seen in training. Change it to one of {listed(self.classes)}, or blank it."
            values = _convert(pairs, self._class_reader(), unseen)
        return values.astype(np.float32)

    def label(self, index: int) -> str | int:
        name = self.classes[index]
        plain = _INTEGER.fullmatch(name) and all(map(_INTEGER.fullmatch, self.classes))
        return int(name) if plain else name

    @property
    def labels(self) -> list[str | int]:
        """What a classifier predicts. A ranker predicts none, though its relevances may have names."""
        return [] if self.kind == "ranking" else [self.label(index) for index in range(len(self.classes))]

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"classes": list(self.classes)}

    @classmethod
    def from_dict(cls, values: dict[str, Any]) -> Task:
        task = cls(
            values["kind"], tuple(map(str, values["classes"])), float(values["low"]), float(values["high"])
        )
        sizes = {"binary": [2], "classes": range(2, MAX_CLASSES + 1), "ranking": [0, 2], "similarity": [0]}
        if len(task.classes) not in sizes.get(task.kind, []) or not task.low < task.high:
            raise InputError(f"this is not a task: {quoted(str(values), 200)}")
        return task

    def _class_reader(self) -> Callable[[str], float | None]:
        indices = {class_key(name): index for index, name in enumerate(self.classes)}
        truths = [truth(name) for name in self.classes]
        # 1/0, yes/no and probabilities fit any two classes whose names say which of them means yes.
        yes_or_no = self.kind != "classes" and _leaning(*self.classes) > 0

        def read(label: str) -> float | None:
            if (index := indices.get(class_key(label))) is not None:
                return index
            if set(truths) == {False, True} and self.kind != "classes" and truth(label) is not None:
                return truths.index(truth(label))
            value = _value(label) if yes_or_no else None
            return value if value is not None and 0 <= value <= 1 else None

        return read


_NOT_A_SCORE = "is not a number. Write a score such as 3.5, or blank it to skip the row."


def _value(label: str) -> float | None:
    value = truth(label)
    return number(label) if value is None else float(value)


def _relevance(label: str) -> float | None:
    value = _value(label)
    return value if value is not None and value >= 0 else None


def _convert(pairs: Pairs, read: Callable[[str], float | None], complaint: str) -> np.ndarray:
    values = {label: read(label) for label in dict.fromkeys(pairs.labels)}
    for label, value in values.items():
        if value is None:
            raise InputError(f"{_first(pairs, label)} {complaint}")
    return np.array([values[label] for label in pairs.labels], dtype=np.float64)


def _first(pairs: Pairs, name: str) -> str:
    spellings = {label for label in set(pairs.labels) if class_key(label) == class_key(name)}
    row = next(row for row, label in enumerate(pairs.labels) if label in spellings)
    return f"{pairs.where(row)}: the label {quoted(pairs.labels[row])}"


def _classes(labels: list[str]) -> list[str]:
    """One name a class, in its commonest spelling, sorted so that the order of the rows doesn't matter."""
    counts = Counter(labels)
    key = truth if all(truth(label) is not None for label in counts) else class_key
    names: dict[object, str] = {}
    for label, _ in counts.most_common():
        names.setdefault(key(label), label if number(label) is None else class_key(label))
    return sorted(names.values(), key=lambda name: (number(name) is None, number(name) or 0, class_key(name)))


def _are_soft(classes: list[str]) -> bool:
    values = [_value(name) for name in classes]
    return all(value is not None and 0 <= value <= 1 for value in values) and not set(values) <= {0, 1}


def _leaning(negative: str, positive: str) -> int:
    """Above 0 when the names bear out this order, and below 0 when they speak for the other."""
    lean = {True: 1, None: 0, False: -1}
    if (number(negative) or 0) > 1 or (number(positive) or 0) > 1:
        return 0
    return lean[polarity(positive)] - lean[polarity(negative)]


def _ordered(classes: list[str], positive: str | None, pairs: Pairs) -> tuple[str, str]:
    first, second = classes
    if positive is not None:
        wanted = str(positive)
        for other, name in ((first, second), (second, first)):
            if class_key(name) == class_key(wanted) or (truth(name) is truth(wanted) is not None):
                return other, name
        raise InputError(
            f"{pairs.source}: no label is {quoted(wanted)}. Set --data.positive to one of {listed(classes)}."
        )
    leaning = _leaning(first, second)
    if leaning == 0:
        logger.warning(
            "%s: took %s as the positive class, whose probability is the score. "
            "For the other, set --data.positive %s.",
            pairs.source,
            quoted(second),
            quoted(first),
        )
    return (second, first) if leaning < 0 else (first, second)


def _sizes(classes: list[str], pairs: Pairs) -> dict[str, int]:
    sizes: Counter[str] = Counter()
    for label, count in Counter(pairs.labels).items():
        sizes[class_key(label)] += count
    return {name: sizes[class_key(name)] for name in classes}


def _warn_of_odd_classes(classes: list[str], pairs: Pairs) -> None:
    """A class of one row, or a word among numbers, is more often a slip of the hand than a class."""
    sizes = _sizes(classes, pairs)
    numeric = sum(map(is_value, classes)) > len(classes) / 2
    if odd := [name for name in classes if sizes[name] == 1 or (numeric and not is_value(name))]:
        logger.warning(
            "%s makes a class of its own. Mend any of these that is a slip: %s.",
            _first(pairs, odd[0]),
            listed(odd),
        )


def _check_many_classes(classes: list[str], kind: TaskKind, positive: str | None, pairs: Pairs) -> None:
    if kind != "classes" or positive is not None:
        sizes = _sizes(classes, pairs)
        rarest = min(classes, key=sizes.__getitem__)
        needs = {
            "binary": "a yes/no task needs two. Mend the labels, or train with --config classify (classes) "
            "or --config similarity (scores).",
            "ranking": "ranking needs two names, or numbers. Write each relevance as a number from 0 up.",
            "classes": "--data.positive needs two. Mend the labels, or leave that setting out.",
        }
        raise InputError(
            f"{_first(pairs, rarest)} is the rarest of {len(classes):,} ({listed(classes)}), "
            f"but {needs[kind]}{_NO_LABEL_HINT * ('-1' in classes)}"
        )
    values = [number(name) for name in classes]
    if len(classes) > 20 and None not in values and any(value and value % 1 for value in values):
        raise InputError(
            f"{pairs.source}: the labels look like scores, not classes ({listed(classes, 6)}). "
            "Train with --config similarity."
        )
    if len(classes) > MAX_CLASSES:
        raise InputError(
            f"{pairs.source}: there are {len(classes):,} different labels ({listed(classes, 3)}), and the "
            f"limit is {MAX_CLASSES:,} classes. Check the label column (--data.label NAME)."
        )
