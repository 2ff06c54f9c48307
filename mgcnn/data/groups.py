"""Ranking groups as flat arrays."""

import logging
from dataclasses import dataclass
from typing import Self

import numpy as np

from mgcnn.errors import InputError

log = logging.getLogger(__name__)


@dataclass
class Groups:
    """Candidates, group after group: group i is `offsets[i]:offsets[i + 1]` of the other arrays.

    A candidate is the first text of row `a_rows[j]` of a split with the second text of row `b_rows[j]`. The
    two rows differ only for a negative that was drawn afresh and isn't a row of the split.
    """

    a_rows: np.ndarray
    b_rows: np.ndarray
    targets: np.ndarray  # float32
    offsets: np.ndarray

    @classmethod
    def of_rows(cls, group_ids: np.ndarray, targets: np.ndarray) -> Self:
        rows = np.argsort(group_ids, kind="stable")
        return cls(rows, rows, targets[rows], _offsets(np.bincount(group_ids)))

    def __len__(self) -> int:
        return len(self.offsets) - 1

    @property
    def sizes(self) -> np.ndarray:
        return np.diff(self.offsets)

    def highest(self, values: np.ndarray) -> np.ndarray:
        """[candidates, ...] -> [groups, ...]"""
        return np.maximum.reduceat(values, self.offsets[:-1])

    def lowest(self, values: np.ndarray) -> np.ndarray:
        return np.minimum.reduceat(values, self.offsets[:-1])

    def rankable(self) -> np.ndarray:
        """[groups]: whether some candidate is better than another."""
        return self.highest(self.targets) > self.lowest(self.targets)

    def select(self, groups: np.ndarray) -> Self:
        sizes = self.offsets[groups + 1] - self.offsets[groups]
        return self._keep(np.repeat(self.offsets[groups], sizes) + _positions_in_group(sizes), sizes)

    def sample(self, limit: int, rng: np.random.Generator) -> Self:
        """At most `limit` random candidates of each group.

        A group's best, its worst and those between take turns, so rare positives are all kept.
        """
        sizes = self.sizes
        if sizes.max() <= limit:
            return self
        group = np.repeat(np.arange(len(self)), sizes)
        best = self.targets == self.highest(self.targets)[group]
        worst = self.targets == self.lowest(self.targets)[group]
        tier = 3 * group + np.select([best, worst], [0, 1], default=2)
        shuffled = np.lexsort((rng.random(len(tier)), tier))
        turn = _positions_in_group(np.bincount(tier))
        in_turns = shuffled[np.lexsort((turn, group))]
        return self._keep(in_turns[_positions_in_group(sizes) < limit], np.minimum(sizes, limit))

    def split(self, limits: np.ndarray) -> Self:
        """The same candidates, with group i in pieces of at most `limits[i]`."""
        starts = np.flatnonzero(_positions_in_group(self.sizes) % np.repeat(limits, self.sizes) == 0)
        return type(self)(self.a_rows, self.b_rows, self.targets, np.append(starts, len(self.targets)))

    def positions(self) -> np.ndarray:
        """[groups, widest group]: each group's candidates, padded with -1."""
        sizes = self.sizes
        places = np.arange(sizes.max())
        return np.where(places < sizes[:, None], self.offsets[:-1, None] + places, -1)

    def _keep(self, candidates: np.ndarray, sizes: np.ndarray) -> Self:
        return type(self)(
            self.a_rows[candidates], self.b_rows[candidates], self.targets[candidates], _offsets(sizes)
        )


def count_groups(groups: Groups, split: str, source: str) -> dict[str, int]:
    """Counts for the record of a run. Warns of groups with nothing to rank, and raises if all are so."""
    rankable = groups.rankable()
    if not rankable.any():
        raise InputError(
            f"{source}: no {split} group has both a better and a worse candidate, so there is nothing to "
            "rank. Rows are grouped by the column in --data.group, or else by equal first texts."
        )
    no_positive = int(np.count_nonzero(groups.highest(groups.targets) == 0))
    no_negative = int(np.count_nonzero(~rankable)) - no_positive
    if no_positive or no_negative:
        log.warning(
            "%s: of %s %s groups, %s have no positive and %s have no negative. %s",
            source,
            f"{len(groups):,}",
            split,
            f"{no_positive:,}",
            f"{no_negative:,}",
            "Training skips them." if split == "train" else "They can't tell one model from another.",
        )
    return {
        f"{split}_groups": len(groups),
        f"{split}_groups_without_positive": no_positive,
        f"{split}_groups_without_negative": no_negative,
    }


def _offsets(sizes: np.ndarray) -> np.ndarray:
    return np.concatenate([[0], np.cumsum(sizes)])


def _positions_in_group(sizes: np.ndarray) -> np.ndarray:
    """[2, 3] -> [0, 1, 0, 1, 2]"""
    return np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes)
