"""Groups that don't chain: every two members are alike (complete linkage)."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

LARGEST_CLUSTERED = 1000  # distinct texts whose scores are held all at once


class Links(NamedTuple):
    """Pairs of entries with `first < second`, each once, best first."""

    first: np.ndarray
    second: np.ndarray
    scores: np.ndarray

    @classmethod
    def merged(cls, parts: list[tuple[np.ndarray, np.ndarray, np.ndarray]]) -> "Links":
        """From pairs in any order, which may repeat or come both ways round."""
        none = np.empty(0, np.int64)
        a, b, scores = (np.concatenate(arrays) for arrays in zip((none, none, none), *parts, strict=True))
        first, second = np.minimum(a, b), np.maximum(a, b)
        once = np.unique(first << 32 | second, return_index=True)[1]
        order = once[np.argsort(-scores[once], kind="stable")]
        return cls(first[order], second[order], scores[order])

    def take(self, rows: slice | np.ndarray) -> "Links":
        return Links(self.first[rows], self.second[rows], self.scores[rows])


def complete_groups(
    links: Links, threshold: float, among: Callable[[np.ndarray], np.ndarray]
) -> Iterator[list[int]]:
    """Groups of two or more, given links at or above `threshold` and a way to score all pairs of a few."""
    from scipy.cluster.hierarchy import DisjointSet, fcluster, linkage

    pairs = list(zip(links.first.tolist(), links.second.tolist(), strict=True))
    connected = DisjointSet(np.union1d(links.first, links.second).tolist())
    for a, b in pairs:
        if connected.subset_size(a) + connected.subset_size(b) <= LARGEST_CLUSTERED:
            connected.merge(a, b)
    link_counts = Counter(connected[a] for a, b in pairs if connected.connected(a, b))
    for root, count in link_counts.items():
        members = np.array(sorted(connected.subset(root)))
        if count == len(members) * (len(members) - 1) // 2:
            yield members.tolist()
            continue
        scores = among(members)[np.triu_indices(len(members), 1)]
        best = max(scores.max(), threshold)
        clusters = fcluster(linkage(best - scores, "complete"), best - threshold, "distance")
        for cluster in np.flatnonzero(np.bincount(clusters) > 1):
            yield members[clusters == cluster].tolist()


def greedy_group(
    candidates: np.ndarray, threshold: float, between: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Each candidate in turn joins if it is like all that joined before it. There may be any number."""
    group = []
    while len(candidates):
        block, rest = np.split(candidates, [LARGEST_CLUSTERED])
        alike, joins = between(block, block) >= threshold, np.ones(len(block), bool)
        for place in range(len(block)):
            if joins[place]:
                joins[place + 1 :] &= alike[place, place + 1 :]
        group.append(block[joins])
        candidates = rest[between(block[joins], rest).min(axis=0) >= threshold]
    return np.concatenate(group)
