"""From the probabilities of pairs of records to each row's group."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, triu

from mgcnn.records.edges import Edges, best_of_each, overridden
from mgcnn.records.linkage import average_linkage

ALONE = -1


class Membership(NamedTuple):
    """For each row."""

    group: np.ndarray  # its first row
    nearest: np.ndarray  # its likeliest duplicate in the group, or ALONE
    probability: np.ndarray  # of that pair


def memberships(
    records: np.ndarray,
    between: Edges,
    of_copies: np.ndarray,
    labelled: Edges,
    threshold: float,
    candidates: int,
) -> Membership:
    """Copies share a record, and are grouped as one unless a label parts them.

    Args:
        records: Each row's record.
        between: The probabilities of pairs of records.
        of_copies: For each record, the probability that its rows are one thing.
        labelled: Pairs of rows, each ALWAYS or NEVER.
        threshold: The least mean probability at which two groups join.
        candidates: How many records each was compared with.
    """
    nodes = _nodes(records, of_copies >= threshold, np.r_[labelled.a, labelled.b])
    rows = np.flatnonzero(nodes != ALONE)
    _, first, nodes[rows] = np.unique(nodes[rows], return_index=True, return_inverse=True)
    row_of = rows[first]
    a, b = np.sort([nodes[labelled.a], nodes[labelled.b]], axis=0)
    known = Edges(a[a != b], b[a != b], labelled.values[a != b])
    edges = overridden(_between_nodes(records[row_of], between, of_copies), known)
    groups, joined_at = average_linkage(len(row_of), *edges, threshold, candidates)
    nearest, probability = _likeliest_within(groups, edges)
    # Several weak pairs can together bring a node into a group.
    probability = np.where(probability < threshold, joined_at.clip(threshold, 0.9999), probability.clip(0, 1))

    found = Membership(np.arange(len(records)), np.full(len(records), ALONE), np.zeros(len(records)))
    _, first, places = np.unique(groups[nodes[rows]], return_index=True, return_inverse=True)
    found.group[rows] = rows[first][places]
    found.nearest[rows] = np.r_[row_of, ALONE][nearest[nodes[rows]]]
    found.probability[rows] = probability[nodes[rows]].round(4)
    # Copies that joined nothing else name each other.
    copies = rows[(found.nearest[rows] == ALONE) & (row_of[nodes[rows]] != rows)]
    originals = row_of[nodes[copies]]
    found.nearest[copies], found.nearest[originals] = originals, copies
    found.probability[copies] = found.probability[originals] = of_copies[records[copies]]
    return found


def _nodes(records: np.ndarray, holds_together: np.ndarray, labelled: np.ndarray) -> np.ndarray:
    """Each row's node: its record, or for a labelled copy one of its own."""
    is_copy = (np.bincount(records) > 1)[records]
    nodes = np.where(is_copy & ~holds_together[records], ALONE, records)
    apart = np.unique(labelled[is_copy[labelled]])
    nodes[apart[np.argsort(records[apart], kind="stable")]] = len(holds_together) + np.arange(len(apart))
    return nodes


def _between_nodes(records: np.ndarray, between: Edges, of_copies: np.ndarray) -> Edges:
    """Each node has the edges of its record, one of which leads to that record's other nodes."""
    count, nodes = len(of_copies), np.arange(len(records))
    if len(records) == count and (records == nodes).all():
        return between
    matrix = csr_array((between.values, (between.a, between.b)), (count, count))
    matrix = matrix + matrix.T + csr_array((of_copies, (np.arange(count),) * 2), (count, count))
    spread = csr_array((np.ones(len(nodes)), (nodes, records)), (len(nodes), count))
    edges = triu(spread @ matrix @ spread.T, 1)
    return Edges(edges.row, edges.col, edges.data)


def _likeliest_within(groups: np.ndarray, edges: Edges) -> tuple[np.ndarray, np.ndarray]:
    """Each node's best neighbour in its group, or ALONE, and the value of that edge."""
    a, b, values = (part[groups[edges.a] == groups[edges.b]] for part in edges)
    own, other, values = np.r_[a, b], np.r_[b, a], np.r_[values, values]
    best = best_of_each(own, values)
    nearest, value = np.full(len(groups), ALONE), np.zeros(len(groups))
    nearest[own[best]], value[own[best]] = other[best], values[best]
    return nearest, value
