"""The torch `DataLoader`s that Lightning iterates over.

A batch is a few array lookups in tokens made beforehand, so they need no worker processes. Their samplers
give a whole batch's indices at a time, and shard over the ranks themselves.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np
import torch
from torch.utils.data import DataLoader, Dataset, DistributedSampler, SequentialSampler

from mgcnn.data.batching import TOKEN_BUDGET, budget_batches
from mgcnn.data.pairs import Pairs
from mgcnn.datamodules.batching.sampler import BucketSampler
from mgcnn.nn.batch import PairBatch, TextBatch

if TYPE_CHECKING:
    from mgcnn.datamodules.base import TextDataModule

Batch = TypeVar("Batch", PairBatch, TextBatch)


@dataclass
class Items(Generic[Batch]):
    """Things to be batched: texts, pairs or ranking groups."""

    lengths: np.ndarray  # [items] or [items, 2], in tokens
    collate: Callable[[np.ndarray], Batch]  # from the indices of some items
    sizes: np.ndarray | None = None  # [items]: the rows in each item, if that isn't one


class Split(Dataset[Batch]):
    """One split's items. An array of indices gives their batch, and an empty one a filler.

    It holds its tokenizer and its pairs, so that a module can measure a loader without the datamodule.
    """

    items: Items[Batch]  # in training, those of the current epoch

    def __init__(self, data: "TextDataModule", count: int, pairs: Pairs | None = None) -> None:
        assert data.tokenizer is not None
        self.tokenizer, self.shard, self.pairs, self._count = data.tokenizer, data.shard, pairs, count

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, indices: np.ndarray | int) -> Batch:
        indices = np.atleast_1d(indices)
        if len(indices):
            return self.items.collate(indices)
        filler = self.items.collate(np.zeros(1, dtype=np.int64))
        return replace(filler, rows=torch.full_like(filler.rows, -1))


class _Batches(DistributedSampler, SequentialSampler):
    """Lightning replaces a sampler that isn't of the first class under DDP, or of the second to overfit."""

    def __init__(self, split: Split) -> None:
        self._split = split

    def loader(self) -> DataLoader:
        # With a generator of its own, a loader draws nothing from the global one.
        return DataLoader(self._split, batch_size=None, sampler=self, generator=torch.Generator())


class TrainingBatches(_Batches):
    """One epoch an iteration, as a pure function of the seed, the epoch and the shard."""

    def __init__(
        self, split: Split, draw: Callable[[np.random.Generator], Items], batch_size: int, seed: int
    ) -> None:
        super().__init__(split)
        self.repeat_first_epoch = False
        self._draw, self._batch_size, self._seed = draw, batch_size, seed
        self._position = (0, 0)

    def __len__(self) -> int:
        return len(self._buckets())

    def set_epoch(self, epoch: int) -> None:
        if epoch != self._position[0]:
            self.seek(epoch)

    def seek(self, epoch: int, batch: int = 0) -> None:
        """Make the next iteration yield `epoch` from `batch` on.

        An iteration begins when its first batch is asked for. Lightning calls `iter` before any training hook
        runs, and a `seek` from such a hook is still in time.
        """
        self._position = (epoch, batch)

    def __iter__(self) -> Iterator[np.ndarray]:  # type: ignore[override]
        epoch, start = self._position
        self._position = (epoch + 1, 0)
        rng = np.random.default_rng([self._seed, 0 if self.repeat_first_epoch else epoch])
        self._split.items = self._draw(rng)
        yield from self._buckets().batches(self._split.items.lengths, rng, start)

    def _buckets(self) -> BucketSampler:
        return BucketSampler(len(self._split), self._batch_size, self._split.shard())


class EvaluationBatches(_Batches):
    """Every row once over all ranks, in the same batches whatever the number of ranks.

    Lightning refuses a rank with no batch, so such a rank gets one filler whose `rows` are all -1.
    """

    def __init__(self, split: Split, items: Items, by_length: bool) -> None:
        super().__init__(split)
        split.items = items
        self._batches = budget_batches(items.lengths, items.sizes) if by_length else _in_order(items)

    def __len__(self) -> int:
        return len(self._share())

    def __iter__(self) -> Iterator[np.ndarray]:  # type: ignore[override]
        return iter(self._share())

    def _share(self) -> list[np.ndarray]:
        rank, world_size = self._split.shard()
        return self._batches[rank::world_size] or [np.zeros(0, dtype=np.int64)]


def _in_order(items: Items) -> list[np.ndarray]:
    count = len(items.lengths)
    widest = int(items.lengths.reshape(count, -1).max(axis=0).sum())
    largest = 1 if items.sizes is None else int(items.sizes.max())
    size = max(1, TOKEN_BUDGET // max(1, widest * largest))
    return np.split(np.arange(count), range(size, count, size))
