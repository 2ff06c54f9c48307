"""Setting aside validation data when the user brings none."""

from typing import TYPE_CHECKING

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from mgcnn.data.groups import Groups
from mgcnn.data.identity import text_key
from mgcnn.data.pairs import Pairs
from mgcnn.errors import InputError

if TYPE_CHECKING:
    from mgcnn.task import Task

# Validation data beyond both of these sizes only slows every epoch down.
ENOUGH_ROWS = 10_000
ENOUGH_GROUPS = 500
SIMILARITY_BANDS = 5


def hold_out(pairs: Pairs, task: "Task", fraction: float, seed: int) -> tuple[Pairs, Pairs]:
    """Split `pairs` into training and validation parts with like shares of each label.

    A group stays on one side, and so does a pair with its repeats and its mirror image. Every class stays in
    training, and reaches validation too if it can be divided.
    """
    units = _units(pairs, task)
    sizes = np.bincount(units)
    fraction = min(fraction, max(ENOUGH_ROWS / len(pairs), ENOUGH_GROUPS / len(sizes)))

    strata = _strata(pairs, task)
    unit_strata = _rarest_of_units(units, strata)

    rng = np.random.default_rng(seed)
    held = np.zeros(len(sizes), dtype=bool)
    for stratum in np.unique(unit_strata):
        held[_take_share(rng.permutation(np.flatnonzero(unit_strata == stratum)), sizes, fraction)] = True
    # A class that only ever shares units with rarer ones may have left with them.
    for stratum in np.setdiff1d(strata, strata[~held[units]]):
        held[units[np.argmax(strata == stratum)]] = False

    if not held.any():
        raise InputError(
            f"{pairs.source}: too few distinct pairs or groups to hold some out for validation. "
            "Add more, or name a validation file with --data.val."
        )
    in_validation = held[units]

    return pairs.select(np.flatnonzero(~in_validation)), pairs.select(np.flatnonzero(in_validation))


def folds(pairs: Pairs, task: "Task", count: int, seed: int) -> np.ndarray:
    """[rows]: each one's fold, from 0 to `count` - 1, by the same rules as `hold_out`."""
    units = _units(pairs, task)
    unit_strata = _rarest_of_units(units, _strata(pairs, task))
    dealt = np.lexsort((np.random.default_rng(seed).random(len(unit_strata)), unit_strata))
    return (np.argsort(dealt) % count)[units]


def _rarest_of_units(units: np.ndarray, strata: np.ndarray) -> np.ndarray:
    """[units]: the rarest stratum in each, as its rank by size."""
    rarest_first = np.argsort(np.argsort(np.bincount(strata), kind="stable"))[strata]
    unit_strata = np.full(units.max() + 1, rarest_first.max())
    np.minimum.at(unit_strata, units, rarest_first)
    return unit_strata


def _units(pairs: Pairs, task: "Task") -> np.ndarray:
    """[rows]: dense ids, equal for rows that must stay on one side."""
    seen: dict[frozenset[str], int] = {}
    twins = np.array(
        [
            seen.setdefault(frozenset(map(text_key, pair)), len(seen))
            for pair in zip(pairs.text_a, pairs.text_b, strict=True)
        ]
    )
    if task.kind != "ranking" and pairs.groups is None:
        return twins
    groups = len(seen) + pairs.group_ids()
    nodes = groups.max() + 1
    links = coo_array((np.ones(len(pairs)), (twins, groups)), shape=(nodes, nodes))
    return connected_components(links, directed=False)[1][twins]


def _strata(pairs: Pairs, task: "Task") -> np.ndarray:
    """[rows]: small integers, whose shares should be alike on both sides."""
    targets = task.targets(pairs)
    if task.kind == "ranking":
        group_ids = pairs.group_ids()
        return Groups.of_rows(group_ids, targets).rankable()[group_ids].astype(np.int64)
    if task.kind == "similarity":
        targets = targets * (SIMILARITY_BANDS - 1)
    return np.rint(targets).astype(np.int64)


def _take_share(units: np.ndarray, sizes: np.ndarray, fraction: float) -> np.ndarray:
    """The first `units`, up to `fraction` of their rows: never all, and at least one if there are two."""
    quota = max(round(fraction * sizes[units].sum()), sizes[units].min())
    fitting = units[sizes[units] <= quota]
    return fitting[np.cumsum(sizes[fitting]) <= quota][: len(units) - 1]
