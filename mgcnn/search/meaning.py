"""What a text means, as a vector: from the fitted table, from the transformer itself, or not at all."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

from mgcnn.files.display import counted
from mgcnn.vocabulary.tokenizer import Tokenizer
from mgcnn.vocabulary.transformer import Transformer
from mgcnn.vocabulary.vectors.fitted import NO_TOKEN_LIMIT, FittedTable, common_part, sample_texts

logger = logging.getLogger(__name__)


class Meaning(ABC):
    kind: ClassVar[str]  # its name in a saved index
    chunk: ClassVar[int] = 2048  # texts to embed between two reports of progress
    width: int

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> np.ndarray:
        """[texts, width], float32. Only a row's direction counts."""

    @abstractmethod
    def knows(self, words: Sequence[str]) -> np.ndarray:
        """Whether each word is a token of its own."""

    @abstractmethod
    def save(self, folder: Path) -> None: ...

    @classmethod
    @abstractmethod
    def load(cls, folder: Path, device: str) -> Self: ...


class NoMeaning(Meaning):
    kind, width = "none", 0

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return np.empty((len(texts), 0), np.float32)

    def knows(self, words: Sequence[str]) -> np.ndarray:
        return np.zeros(len(words), bool)

    def save(self, folder: Path) -> None:
        """There is nothing to keep."""

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        return cls()


class TableMeaning(Meaning):
    kind = "table"

    def __init__(self, table: FittedTable) -> None:
        self._table, self.width = table, table.vectors.shape[1]

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        return self._table.counts(texts) @ self._table.vectors

    def knows(self, words: Sequence[str]) -> np.ndarray:
        return self._table.tokenizer.encode(words).lengths == 1

    def save(self, folder: Path) -> None:
        (folder / "tokenizer.model").write_bytes(self._table.tokenizer.proto)
        np.save(folder / "table.npy", self._table.vectors.astype(np.float16))  # as cached, so nothing is lost

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        tokenizer = Tokenizer((folder / "tokenizer.model").read_bytes(), NO_TOKEN_LIMIT)
        vectors = np.load(folder / "table.npy").astype(np.float32)
        # A sparse product looks tokens up without checking their range.
        if vectors.ndim != 2 or len(vectors) != tokenizer.vocab_size or not np.isfinite(vectors).all():
            raise ValueError("the table doesn't fit the tokenizer")
        return cls(FittedTable(tokenizer, vectors))


class TransformerMeaning(Meaning):
    kind, chunk = "transformer", 512

    def __init__(self, transformer: Transformer, centre: np.ndarray) -> None:
        self._transformer, self._centre, self.width = transformer, centre, len(centre)
        self._ready: dict[str, np.ndarray] = {}  # embeddings made for the centre, until they are asked for

    @classmethod
    def fit(cls, model: str | Path, texts: Sequence[str], device: str) -> Self:
        transformer, sample = Transformer(model, device=device), sample_texts(texts)
        embeddings = transformer.embed(sample, "Reading a sample")
        meaning = cls(transformer, common_part(embeddings))
        meaning._ready = dict(zip(sample, embeddings, strict=True))
        return meaning

    def embed(self, texts: Sequence[str]) -> np.ndarray:
        known = {text: self._ready.pop(text) for text in texts if text in self._ready}
        new = [text for text in texts if text not in known]
        known.update(zip(new, self._transformer.embed(new), strict=True))
        if cut := self._transformer.texts_cut:
            limit, self._transformer.texts_cut = self._transformer.max_tokens, 0
            logger.warning(
                "The transformer read only the first %d tokens of %s.", limit, counted(cut, "text")
            )
        vectors = np.array([known[text] for text in texts], np.float32).reshape(len(texts), self.width)
        return vectors - self._centre

    def knows(self, words: Sequence[str]) -> np.ndarray:
        tokenizer = self._transformer.tokenizer
        # The space makes each word start as it would in a text. SentencePiece may give it a token of its own.
        spellings = ([token for token in tokenizer.tokenize(f" {word}") if token != "▁"] for word in words)
        return np.array([len(tokens) == 1 and tokens[0] != tokenizer.unk_token for tokens in spellings], bool)

    def save(self, folder: Path) -> None:
        self._transformer.save(folder / "transformer")
        np.save(folder / "centre.npy", self._centre)

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        return cls(Transformer(folder / "transformer", device=device), np.load(folder / "centre.npy"))


KINDS: dict[str, type[Meaning]] = {kind.kind: kind for kind in (NoMeaning, TableMeaning, TransformerMeaning)}
