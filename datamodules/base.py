"""What every datamodule offers to training."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
import torch
from lightning.pytorch import LightningDataModule
from lightning.pytorch.utilities import rank_zero_only
from lightning_utilities.core.apply_func import apply_to_collection
from torch import distributed
from torch.utils.data import DataLoader

from mgcnn.data.pairs import Pairs
from mgcnn.datamodules.batching.loader import Batch, EvaluationBatches, Items, Split, TrainingBatches
from mgcnn.datamodules.batching.sampler import Shard
from mgcnn.errors import InputError
from mgcnn.logs import errors_only
from mgcnn.vocabulary.tokenizer import Tokenizer

log = logging.getLogger(__name__)


class TextDataModule(LightningDataModule, ABC):
    """Text in training, validation and perhaps test splits, batched by length and sharded over ranks.

    `setup` reads the text. It is tokenised once, when it has been given a `tokenizer` and a loader is first
    asked for.
    """

    fingerprint: str  # of the training text, as a cache key; set by `read`
    device = "cpu"  # for the transformers that mine pairs, teach, or fit vectors to this text

    def __init__(self, batch_size: int) -> None:
        super().__init__()
        if batch_size < 1:
            raise InputError(f"`data.batch_size` must be at least 1, not {batch_size}.")
        self.batch_size = batch_size
        self.tokenizer: Tokenizer | None = None
        self._is_read = False
        self._tokenised_by: Tokenizer | None = None

    @abstractmethod
    def read(self) -> None:
        """Read and check the splits, and set `fingerprint`. It is called once."""

    @abstractmethod
    def tokenise(self, tokenizer: Tokenizer) -> int:
        """Keep the tokens of all splits, and return how many texts were cut at the token limit."""

    @abstractmethod
    def training_texts(self) -> Iterable[str]:
        """All the text that a tokenizer may learn from."""

    @abstractmethod
    def summary(self) -> dict[str, str | int]:
        """Sizes and fingerprints of the splits, for the record of a run."""

    def setup(self, stage: str | None = None) -> None:
        if stage and self.trainer:
            self.device = str(self.trainer.strategy.root_device)
        if not self._is_read:
            with _logging_on_rank_zero():
                self.read()
            self._is_read = True

    def ensure_tokens(self) -> None:
        """Call `tokenise` unless the current tokenizer has been through it. Each loader starts here."""
        self.setup()
        if self.tokenizer is None:
            raise InputError(
                "a loader needs a module's tokenizer. Give the trainer `datamodule=data`, or first call "
                "`module.prepare(data)`."
            )
        if self._tokenised_by is self.tokenizer:
            return
        with _logging_on_rank_zero():
            if cut := self.tokenise(self.tokenizer):
                log.warning(
                    "%s texts were cut at %d tokens. Raise `model.max_tokens` to keep more of them.",
                    f"{cut:,}",
                    self.tokenizer.max_tokens,
                )
        self._tokenised_by = self.tokenizer

    def training_loader(
        self, count: int, draw: Callable[[np.random.Generator], Items[Batch]]
    ) -> DataLoader[Batch]:
        """A loader whose epochs each hold the `count` items that `draw` makes with that epoch's generator."""
        seed = int(os.environ.get("PL_GLOBAL_SEED", 0))
        return TrainingBatches(Split(self, count), draw, self.batch_size, seed).loader()

    def evaluation_loader(self, items: Items[Batch], pairs: Pairs | None = None) -> DataLoader[Batch]:
        return EvaluationBatches(Split(self, len(items.lengths), pairs), items, self._is_measuring).loader()

    @property
    def _is_measuring(self) -> bool:
        """A trainer that measures gets like lengths together, for speed. Anyone else gets rows in order."""
        return bool(self.trainer and (self.trainer.evaluating or self.trainer.sanity_checking))

    def predict_dataloader(self) -> DataLoader:
        """The test split if there is one, and otherwise the validation split."""
        self.setup()
        return self.test_dataloader() if "test_fingerprint" in self.summary() else self.val_dataloader()

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        if device.type == "cpu":
            return batch
        if device.type != "cuda":
            return super().transfer_batch_to_device(batch, device, dataloader_idx)
        # Only a copy from pinned memory lets the host run ahead of the GPU.
        return apply_to_collection(
            batch, torch.Tensor, lambda tensor: tensor.pin_memory().to(device, non_blocking=True)
        )

    def shard(self) -> Shard:
        """This process's place among all that train."""
        if self.trainer:
            return Shard(self.trainer.global_rank, self.trainer.world_size)
        if distributed.is_available() and distributed.is_initialized():  # a trainer was given the loaders
            return Shard(distributed.get_rank(), distributed.get_world_size())
        return Shard()


def _logging_on_rank_zero() -> AbstractContextManager[None]:
    """Every rank reads the same files, and one account of them is enough."""
    return errors_only() if getattr(rank_zero_only, "rank", 0) else nullcontext()
