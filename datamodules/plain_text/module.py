"""Plain text, for pretraining."""

import logging
import os
from collections.abc import Iterable

import numpy as np
import torch
from torch.utils.data import DataLoader

from mgcnn.datamodules.base import TextDataModule
from mgcnn.datamodules.batching.loader import Items
from mgcnn.datamodules.plain_text.corpus import Corpus
from mgcnn.datamodules.plain_text.tokens import TokenStore
from mgcnn.errors import InputError
from mgcnn.nn.batch import TextBatch
from mgcnn.vocabulary.tokenizer import Tokenizer

log = logging.getLogger(__name__)


class PlainText(TextDataModule):
    """The sentences of any text. They and their tokens stay on disk, in the cache.

    Args:
        train: One source or a list: a file, a folder, a tar archive, or a data set as hf:OWNER/NAME.
        val: The same, for validation. Without it, whole documents of `train` are held out: 5% of its
            sentences, but no more than 5,000.
        batch_size: Sentences in a training batch of one process.
        split_seed: Seeds that choice alone, so that runs with different seeds are validated alike.
        encoding: That of the files, such as cp1252, where it can't be told from their bytes.
    """

    def __init__(
        self,
        train: list[str] | str | None = None,
        val: list[str] | str | None = None,
        batch_size: int = 64,
        split_seed: int = 0,
        encoding: str | None = None,
    ) -> None:
        super().__init__(batch_size)
        self.train, self.val = _as_paths(train), _as_paths(val)
        self.split_seed = split_seed
        self.encoding = encoding

    def read(self) -> None:
        if not self.train:
            raise InputError("There is no text to train on. Name a file or folder of it as `data.train`.")
        self._corpus = Corpus.build(self.train, self.val, self.split_seed, self.encoding)
        self.fingerprint = self._corpus.fingerprints["train"]
        log.info("Sentences: %s.", ", ".join(f"{size:,} {name}" for name, size in self._corpus.sizes.items()))

    def training_texts(self) -> Iterable[str]:
        return (sentence for batch in self._corpus.batches("train") for sentence in batch)

    def summary(self) -> dict[str, str | int]:
        summary: dict[str, str | int] = {}
        for name, size in self._corpus.sizes.items():
            summary |= {f"{name}_texts": size, f"{name}_fingerprint": self._corpus.fingerprints[name]}
        return summary

    def tokenise(self, tokenizer: Tokenizer) -> int:
        self._stores = {
            name: TokenStore.build(self._corpus.batches(name), fingerprint, tokenizer)
            for name, fingerprint in self._corpus.fingerprints.items()
        }
        return sum(store.cut for store in self._stores.values())

    def train_dataloader(self) -> DataLoader[TextBatch]:
        items = self._items("train")
        return self.training_loader(len(items.lengths), lambda _: items)

    def val_dataloader(self) -> DataLoader[TextBatch]:
        return self.evaluation_loader(self._items("val"))

    def test_dataloader(self) -> DataLoader[TextBatch]:
        raise InputError("Plain text has no test split. Use `mgcnn validate`, with the text in `data.val`.")

    def _items(self, split: str) -> Items[TextBatch]:
        self.ensure_tokens()
        store = self._stores[split]

        def collate(rows: np.ndarray) -> TextBatch:
            return TextBatch(store.gather(rows), torch.from_numpy(rows))

        return Items(store.lengths, collate)


def _as_paths(sources: list[str] | str | None) -> list[str]:
    paths = [] if sources is None else sources if isinstance(sources, list | tuple) else [sources]
    if not all(isinstance(path, str | os.PathLike) for path in paths):
        raise InputError(
            "plain text can't come from memory. Give a path, or for pairs a config such as rank."
        )
    return list(map(os.fspath, paths))
