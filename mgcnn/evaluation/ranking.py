"""Ranking metrics over all groups at once.

torchmetrics' retrieval metrics loop over the groups, break ties by position, and take a relevant
candidate whose score is not positive for an irrelevant one.
"""

import numpy as np


def relevant_rows(labels: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """True where a candidate has its group's highest label, and that label is above zero."""
    _, group = np.unique(groups, return_inverse=True)
    highest = np.zeros(group.max() + 1, dtype=labels.dtype)
    np.maximum.at(highest, group, labels)
    return (labels == highest[group]) & (labels > 0)


def ranks(scores: np.ndarray, relevant: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """Each candidate's place in its group, from 1. In a tie, the relevant candidates come last."""
    order = np.lexsort((relevant, -scores, groups))
    places = np.empty(len(order), dtype=np.int64)
    places[order] = _positions_in_group(groups[order])
    return places


def measure_ranking(scores: np.ndarray, labels: np.ndarray, groups: np.ndarray) -> dict[str, float]:
    """Means over the groups that have a relevant candidate; zeros if none has."""
    relevant = relevant_rows(labels, groups)
    if not relevant.any():
        return {"p_at_1": 0.0, "mrr": 0.0, "map": 0.0}
    rank = ranks(scores, relevant, groups)[relevant]
    _, group = np.unique(groups[relevant], return_inverse=True)
    order = np.lexsort((rank, group))
    rank, group = rank[order], group[order]
    found = _positions_in_group(group)
    first = rank[found == 1]
    return {
        "p_at_1": float(np.mean(first == 1)),
        "mrr": float(np.mean(1 / first)),
        "map": float(np.mean(np.bincount(group, found / rank) / np.bincount(group))),
    }


def _positions_in_group(sorted_groups: np.ndarray) -> np.ndarray:
    """1, 2, 3, ... starting again with each group."""
    return np.arange(1, len(sorted_groups) + 1) - np.searchsorted(sorted_groups, sorted_groups)
