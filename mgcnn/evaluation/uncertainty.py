"""How far a metric could move with another sample of the same kind of data."""

import math

from scipy.stats import binomtest

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.names import HEADLINES
from mgcnn.task import Task


def headline_interval(task: Task, pairs: Pairs, metrics: dict[str, float]) -> dict[str, float]:
    """The ends of the main metric's 95% interval, such as `accuracy_low` and `accuracy_high`."""
    name = HEADLINES[task.kind]
    value = metrics[name]
    if task.kind == "similarity":
        low, high = _correlation_interval(value, len(pairs))
    else:
        trials = _answerable_groups(task, pairs) if task.kind == "ranking" else len(pairs)
        low, high = binomtest(round(value * trials), trials).proportion_ci(method="wilson")
    return {f"{name}_low": float(low), f"{name}_high": float(high)}


def _answerable_groups(task: Task, pairs: Pairs) -> int:
    return max(1, len(set(pairs.group_ids()[task.targets(pairs) > 0])))


def _correlation_interval(spearman: float, pairs: int) -> tuple[float, float]:
    """Fisher's transformation, with Bonett and Wright's variance for ranks."""
    if pairs <= 3:
        return -1.0, 1.0
    centre = math.atanh(max(-0.9999, min(0.9999, spearman)))
    margin = 1.96 * math.sqrt((1 + spearman**2 / 2) / (pairs - 3))
    return math.tanh(centre - margin), max(spearman, math.tanh(centre + margin))
