"""Pairs with a value each, as arrays."""

from typing import NamedTuple

import numpy as np


class Edges(NamedTuple):
    a: np.ndarray
    b: np.ndarray
    values: np.ndarray


def best_of_each(keys: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The place of each key's highest value, and of equal ones the first."""
    order = np.lexsort((-values, keys))
    return order[np.unique(keys[order], return_index=True)[1]]


def overridden(edges: Edges, new: Edges) -> Edges:
    """The last value that is given for a pair stands."""
    if not len(new.a):
        return edges
    a, b, values = (np.concatenate(both)[::-1] for both in zip(edges, new, strict=True))
    once = np.unique(a.astype(np.int64) << 32 | b, return_index=True)[1]
    return Edges(a[once], b[once], values[once])
