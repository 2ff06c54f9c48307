"""What Lightning iterates over.

A batch is a few array lookups in tokens made beforehand, so these need no worker processes. They aren't torch
`DataLoader`s, which draw from the global generator, can't start mid-epoch, and get resharded by Lightning.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import numpy as np
import torch

from mgcnn.data.batching import budget_batches
from mgcnn.datamodules.batching.sampler import BucketSampler, Shard
from mgcnn.nn.batch import PairBatch, TextBatch

Batch = TypeVar("Batch", PairBatch, TextBatch)


@dataclass
class Items(Generic[Batch]):
    """Things to be batched: texts, pairs or ranking groups."""

    lengths: np.ndarray  # [items] or [items, 2], in tokens
    collate: Callable[[np.ndarray], Batch]  # from the indices of some items
    sizes: np.ndarray | None = None  # [items]: the rows in each item, if that isn't one


class TrainingLoader(Generic[Batch]):
    """One epoch an iteration, as a pure function of the seed, the epoch and the shard."""

    def __init__(
        self, draw: Callable[[np.random.Generator], Items[Batch]], sampler: BucketSampler, seed: int
    ) -> None:
        self._draw: Callable[[np.random.Generator], Items[Batch]] = draw
        self._sampler = sampler
        self._seed = seed
        self._position = (0, 0)

    def __len__(self) -> int:
        return len(self._sampler)

    def seek(self, epoch: int, batch: int = 0) -> None:
        """Make the next iteration yield `epoch` from `batch` on.

        An iteration begins when its first batch is asked for. Lightning calls `iter` before any training hook
        runs, and a `seek` from such a hook is still in time.
        """
        self._position = (epoch, batch)

    def __iter__(self) -> Iterator[Batch]:
        epoch, start = self._position
        self._position = (epoch + 1, 0)
        rng = np.random.default_rng([self._seed, epoch])
        items = self._draw(rng)
        for chosen in self._sampler.batches(items.lengths, rng, start):
            yield items.collate(chosen)


class EvaluationLoader(Generic[Batch]):
    """Every row once over all ranks, in the same batches whatever the number of ranks.

    Lightning refuses a rank with no batch, so such a rank gets one filler whose `rows` are all -1.
    """

    def __init__(self, items: Items[Batch], shard: Shard) -> None:
        self._items: Items[Batch] = items
        self._batches = budget_batches(items.lengths, items.sizes)[shard.rank :: shard.world_size]

    def __len__(self) -> int:
        return max(1, len(self._batches))

    def __iter__(self) -> Iterator[Batch]:
        yield from map(self._items.collate, self._batches)
        if not self._batches:
            filler = self._items.collate(np.zeros(1, dtype=np.int64))
            yield replace(filler, rows=torch.full_like(filler.rows, -1))
