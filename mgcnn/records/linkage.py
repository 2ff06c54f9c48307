"""Groups that don't chain: two join only if the pairs between them are likely on average."""

import heapq
from collections import defaultdict
from collections.abc import Iterator

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

NEVER, ALWAYS = -np.inf, np.inf  # in place of a pair's probability
_NEGLIGIBLE = 0.02
_GROWTH = 0.7  # of the number of pairs that count, with that of all pairs


def average_linkage(
    count: int, a: np.ndarray, b: np.ndarray, probabilities: np.ndarray, threshold: float, candidates: int
) -> tuple[np.ndarray, np.ndarray]:
    """Each node's group, as one of its members, and the mean by which the node first joined another.

    Each node was compared with so many `candidates`.
    """
    likely = probabilities >= threshold
    components = connected_components(coo_array((likely[likely], (a[likely], b[likely])), (count, count)))[1]
    matters = (probabilities >= min(_NEGLIGIBLE, threshold)) | (probabilities == NEVER)
    edges = np.flatnonzero((components[a] == components[b]) & matters)
    edges = edges[np.argsort(components[a[edges]], kind="stable")]
    groups, joined_at = np.arange(count), np.zeros(count)
    for part in np.split(edges, 1 + np.flatnonzero(np.diff(components[a[edges]]))):
        sums: defaultdict[int, dict[int, float]] = defaultdict(dict)
        for x, y, probability in zip(
            a[part].tolist(), b[part].tolist(), probabilities[part].tolist(), strict=True
        ):
            sums[x][y] = sums[y][x] = probability
        for members in _merged(sums, threshold, candidates, joined_at):
            groups[members] = members[0]
    return groups, joined_at


def _merged(
    sums: dict[int, dict[int, float]], threshold: float, candidates: int, joined_at: np.ndarray
) -> Iterator[list[int]]:
    members = {node: [node] for node in sums}

    def mean(x: int, y: int) -> float:
        small, large = sorted((len(members[x]), len(members[y])))
        # In a large group many pairs have too little in common to tell, or were never compared.
        pairs = small * large if small * large <= 2 else 2 * (small * large / 2) ** _GROWTH
        return sums[x][y] / min(pairs, small * candidates / 2)

    waiting = [(-total, x, y) for x in sums for y, total in sums[x].items() if x < y and total >= threshold]
    heapq.heapify(waiting)
    while waiting:
        score, x, y = heapq.heappop(waiting)
        if x not in members or y not in members:
            continue
        if (now := mean(x, y)) != -score:
            if now >= threshold:
                heapq.heappush(waiting, (-now, x, y))
            continue
        for node in (x, y):
            joined_at[node] = joined_at[node] or now
        # Two that are surely one thing share their likenesses, so each brings its own duplicates along.
        for other in (sums[x].keys() | sums[y].keys()) - {x, y} if now == ALWAYS else ():
            means = [sums[node].get(other, 0) / len(members[node]) for node in (x, y)]
            for node in (x, y) if NEVER not in means else ():
                sums[node][other] = sums[other][node] = max(means) * len(members[node])
        if len(sums[x]) < len(sums[y]):
            x, y = y, x
        members[x] += members.pop(y)
        for other, total in sums.pop(y).items():
            del sums[other][y]
            if other != x:
                total = ALWAYS if ALWAYS in (total, sums[x].get(other)) else total + sums[x].get(other, 0)
                sums[x][other] = sums[other][x] = total
                if (now := mean(x, other)) >= threshold:
                    heapq.heappush(waiting, (-now, x, other))
    return iter(members.values())
