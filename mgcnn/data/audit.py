"""Flaws in a data set that would flatter a model's metrics, or cap them."""

import logging
from itertools import combinations

from mgcnn.data.identity import text_key
from mgcnn.data.labels import class_key, number, truth
from mgcnn.data.pairs import Pairs
from mgcnn.files.display import counted

logger = logging.getLogger(__name__)


def audit(splits: dict[str, Pairs]) -> dict[str, int]:
    """Log and return `SPLIT_duplicates`, `SPLIT_conflicts` and, for each two splits, `A_B_shared`.

    Texts are compared as the model sees them, without regard to case and spacing. Within a split a mirror
    image is another pair, since its label may rightly differ. Between splits it is a leak all the same.
    """
    counts = {}
    keys = {name: _keys(pairs) for name, pairs in splits.items()}
    for name, pairs in splits.items():
        duplicates, conflicts = _repeats(pairs, keys[name])
        counts[f"{name}_duplicates"] = _report(pairs, duplicates, f"duplicates within {name}")
        counts[f"{name}_conflicts"] = _report(
            pairs, conflicts, f"pairs repeated within {name} with a conflicting label"
        )
    for first, second in combinations(splits, 2):
        known = set(keys[first])
        shared = [row for row, (a, b) in enumerate(keys[second]) if (a, b) in known or (b, a) in known]
        counts[f"{first}_{second}_shared"] = _report(
            splits[second], shared, f"pairs shared by {first} and {second}, flattering the metrics"
        )
    return counts


def _keys(pairs: Pairs) -> list[tuple[int, int]]:
    """Hashes, so that a large corpus isn't held twice."""
    return [(hash(text_key(a)), hash(text_key(b))) for a, b in zip(pairs.text_a, pairs.text_b, strict=True)]


def _meaning(label: str) -> object:
    return next(value for value in (truth(label), number(label), class_key(label)) if value is not None)


def _repeats(pairs: Pairs, keys: list[tuple[int, int]]) -> tuple[list[int], list[int]]:
    meanings = {label: _meaning(label) for label in set(pairs.labels)}
    first_labels: dict[tuple[int, int], object] = {}
    duplicates: list[int] = []
    conflicts: list[int] = []
    for row, (key, label) in enumerate(zip(keys, pairs.labels, strict=True)):
        if key in first_labels:
            (duplicates if first_labels[key] == meanings[label] else conflicts).append(row)
        else:
            first_labels[key] = meanings[label]
    return duplicates, conflicts


def _report(pairs: Pairs, rows: list[int], flaw: str) -> int:
    if rows:
        logger.warning("%s: %s: %s, starting here.", pairs.where(rows[0]), flaw, counted(len(rows), "row"))
    return len(rows)
