"""Plain text as sentences in Arrow files, split into training and validation parts."""

import hashlib
import heapq
import json
import logging
import math
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Self

from mgcnn.cache import cached_folder
from mgcnn.errors import InputError
from mgcnn.files.documents.sentences import split_sentences
from mgcnn.files.documents.sources import documents_fingerprint, read_documents

log = logging.getLogger(__name__)

_VERSION = 2  # of the layout and the splitting, for the cache
_VAL_FRACTION = 0.05
_MAX_VAL_SENTENCES = 5_000
_MAX_WORDS = 100  # text without stops is divided, where the tokenizer would drop all but its start
# `datasets` maps a file into memory, and the pages read stay resident until it is closed. So files are small.
_SHARD_SENTENCES = 16_384
_BATCH_SENTENCES = 2_048


class Corpus:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        splits = json.loads((folder / "splits.json").read_bytes())
        self.sizes: dict[str, int] = {name: size for name, (size, _) in splits.items()}
        self.fingerprints: dict[str, str] = {name: fingerprint for name, (_, fingerprint) in splits.items()}

    @classmethod
    def build(cls, train: list[str], val: list[str], seed: int, encoding: str | None) -> Self:
        """Read the sources, or take them from the cache. With no `val`, some of `train` is held out."""
        contents = [[documents_fingerprint(source) for source in part] for part in (train, val)]
        key = (_VERSION, contents, seed, encoding)
        return cls(cached_folder("plain-text", key, lambda draft: _build(train, val, seed, encoding, draft)))

    def batches(self, split: str) -> Iterator[list[str]]:
        from datasets import Dataset

        for shard in range(math.ceil(self.sizes[split] / _SHARD_SENTENCES)):
            for batch in Dataset.from_file(str(self._folder / f"{split}-{shard}.arrow")).iter(
                _BATCH_SENTENCES
            ):
                yield batch["text"]


class _Holdout:
    """Chooses validation documents in one pass: those of lowest hash, so that copies stay together."""

    def __init__(self, seed: int) -> None:
        self._seed = seed
        self._held: dict[int, list[str]] = {}
        self._highest_first: list[int] = []  # a heap of the negated keys of `_held`
        self._size = 0
        self._released_from = math.inf

    def training_part(self, documents: Iterable[list[str]]) -> Iterator[str]:
        total = 0
        for sentences in documents:
            total += len(sentences)
            key = int.from_bytes(hashlib.sha256(repr((self._seed, sentences)).encode()).digest()[:8])
            if key >= self._released_from:
                yield from sentences
                continue
            if key not in self._held:
                heapq.heappush(self._highest_first, -key)
            self._held.setdefault(key, []).extend(sentences)
            self._size += len(sentences)
            yield from self._release(_MAX_VAL_SENTENCES)
        yield from self._release(_VAL_FRACTION * total)

    def validation_part(self) -> Iterator[str]:
        """What is left once `training_part` is exhausted."""
        for sentences in self._held.values():
            yield from sentences

    def _release(self, limit: float) -> Iterator[str]:
        while self._size > limit and len(self._held) > 1:
            self._released_from = key = -heapq.heappop(self._highest_first)
            sentences = self._held.pop(key)
            self._size -= len(sentences)
            yield from sentences


def _build(train: list[str], val: list[str], seed: int, encoding: str | None, folder: Path) -> None:
    log.info("Splitting %s into sentences. Later runs reuse them.", ", ".join(train + val))
    holdout, documents = _Holdout(seed), _documents(train, encoding)
    if val:
        parts: dict[str, Iterator[str]] = {
            "train": chain.from_iterable(documents),
            "val": chain.from_iterable(_documents(val, encoding)),
        }
    else:
        parts = {"train": holdout.training_part(documents), "val": holdout.validation_part()}
    splits = {name: _write(sentences, folder, name) for name, sentences in parts.items()}
    if not splits["train"][0]:
        raise InputError(
            f"{', '.join(train)} is a single document, so none can be held out. "
            "Put an empty line between documents, or name validation text as `data.val`."
        )
    (folder / "splits.json").write_text(json.dumps(splits))


def _documents(sources: list[str], encoding: str | None) -> Iterator[list[str]]:
    for source in sources:
        is_empty = True
        for document in read_documents(source, encoding):
            is_empty = False
            yield [piece for sentence in split_sentences(document) for piece in _pieces(sentence)]
        if is_empty:
            raise InputError(f"{source} holds no text. Name a file or folder of plain text.")


def _pieces(sentence: str) -> list[str]:
    if sentence.count(" ") < _MAX_WORDS:
        return [sentence]
    words = sentence.split(" ")
    return [" ".join(words[start : start + _MAX_WORDS]) for start in range(0, len(words), _MAX_WORDS)]


def _write(sentences: Iterator[str], folder: Path, split: str) -> tuple[int, str]:
    """Write a split's shards, and return its size and fingerprint."""
    from datasets.arrow_writer import ArrowWriter

    size, fingerprint = 0, hashlib.sha256()
    for shard, batch in enumerate(iter(lambda: list(islice(sentences, _SHARD_SENTENCES)), [])):
        with ArrowWriter(path=str(folder / f"{split}-{shard}.arrow")) as writer:
            writer.write_batch({"text": batch})
            writer.finalize()
        size += len(batch)
        fingerprint.update("\n".join([*batch, ""]).encode())
    return size, fingerprint.hexdigest()[:16]
