"""Which items go into which batch, on which rank.

An item is whatever must stay whole: a text, a pair or a ranking group. `lengths` is [items] or [items, 2], in
tokens. Nothing here keeps state, so ranks agree on a plan without talking, and a run can resume anywhere.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

# Items are sorted only within random pools of this many steps, which bounds both memory and sameness.
POOL_STEPS = 128
# Lengths are blurred by up to this share before sorting, so that a corpus of one pool is regrouped too.
JITTER = 0.03


class Shard(NamedTuple):
    rank: int = 0
    world_size: int = 1


@dataclass(frozen=True)
class BucketSampler:
    """Training batches of similar lengths, regrouped and reordered in every epoch.

    Each step takes `world_size` batches of like items, one for each rank. Items are spread evenly over the
    steps, so there is no tiny last batch and none is dropped: `batch_size` is an upper bound. An item is
    repeated only where a rank would otherwise have nothing to do.
    """

    items: int
    batch_size: int
    shard: Shard

    def __len__(self) -> int:
        return math.ceil(self.items / (self.batch_size * self.shard.world_size))

    def batches(self, lengths: np.ndarray, rng: np.random.Generator, start: int = 0) -> Iterator[np.ndarray]:
        """This rank's batches from step `start` on. Every rank passes an `rng` in the same state."""
        rank, world_size = self.shard
        steps = len(self)
        per_rank = math.ceil(self.items / world_size)
        bounds = np.minimum(np.arange(steps + 1) * per_rank // steps * world_size, self.items)

        order = np.arange(self.items, dtype=np.min_scalar_type(self.items))
        rng.shuffle(order)
        for first, last in _even_spans(steps, math.ceil(steps / POOL_STEPS)):
            _sort_pool(order, bounds[first : last + 1], lengths.reshape(self.items, -1), rng)

        for step in rng.permutation(steps)[start:]:
            items = order[bounds[step] : bounds[step + 1]].astype(np.int64)
            if len(items) < world_size:
                items = np.resize(items, world_size)
            yield items[rank::world_size]  # dealt in turn, or the last rank would get all the longest


def _even_spans(total: int, parts: int) -> Iterator[tuple[int, int]]:
    return pairwise(total * part // parts for part in range(parts + 1))


def _sort_pool(order: np.ndarray, bounds: np.ndarray, lengths: np.ndarray, rng: np.random.Generator) -> None:
    """Sort the steps within `bounds` in place: into stripes by one length, then each stripe by the other."""

    def sort(begin: int, end: int, side: int) -> None:
        items = order[begin:end]
        blurred = lengths[items, side] * rng.uniform(1 - JITTER, 1 + JITTER, len(items))
        order[begin:end] = items[np.argsort(blurred, kind="stable")]

    major, *minor = rng.permutation(lengths.shape[1])
    sort(bounds[0], bounds[-1], major)
    steps = len(bounds) - 1
    for side in minor:
        for first, last in _even_spans(steps, math.ceil(math.sqrt(steps))):
            sort(bounds[first], bounds[last], side)
