"""Where embeddings come from: the fitted table, the transformer itself, or nowhere."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import numpy as np

from mgcnn.search.alphabet import Alphabet
from mgcnn.vocabulary.centring import embedding_centre
from mgcnn.vocabulary.quantised import QUANTISED_ENCODER
from mgcnn.vocabulary.tokenizer import WORD_START, Tokenizer
from mgcnn.vocabulary.transformer import DEFAULT_ENCODER, Transformer
from mgcnn.vocabulary.vectors.fitted import NO_TOKEN_LIMIT, FittedTable, TableFitter, sample_texts

_RIDGE = 0.15
AUTOMATIC = "auto"  # the default of `vectors`


class Embedder:
    """The base class reads nothing, as `--vectors none` asks."""

    kind = "none"  # its name in a saved index
    chunk = 2048  # texts to embed between two reports of progress
    width = 0
    alphabet = Alphabet("")

    def embed(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """Embeddings [texts, width], of which only the direction counts, and `token_counts`."""
        return np.empty((len(texts), 0), np.float32), self.token_counts(texts)

    def token_counts(self, texts: Sequence[str]) -> np.ndarray:
        return np.zeros(len(texts), np.int64)

    def save(self, folder: Path) -> None:
        """There is nothing to keep."""

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        return cls()


class TableEmbedder(Embedder):
    kind = "table"

    def __init__(self, table: FittedTable) -> None:
        self._table, self.width = table, table.vectors.shape[1]
        self.alphabet = Alphabet.of_tokens(table.pieces())

    @classmethod
    def fit(cls, model: str | Path, texts: Sequence[str], device: str) -> Self:
        fitter = TableFitter(model, device)
        embedder = cls(fitter.table)
        fitter.fit(embedder.alphabet.readable(sample_texts(texts))[0], _RIDGE)
        return embedder

    def embed(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        counts = self._table.counts(texts)
        return counts @ self._table.vectors, np.diff(counts.indptr)

    def token_counts(self, texts: Sequence[str]) -> np.ndarray:
        return self._table.tokenizer.encode(texts).lengths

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


class TransformerEmbedder(Embedder):
    kind, chunk = "transformer", 512

    def __init__(self, transformer: Transformer) -> None:
        self._transformer, self.width = transformer, transformer.width
        self.alphabet = Alphabet.of_tokens(transformer.spelled_tokens())
        self._centre = np.zeros(self.width, np.float32)
        self._ready: dict[str, np.ndarray] = {}  # embeddings made for the centre, until they are asked for

    @classmethod
    def fit(cls, model: str | Path, texts: Sequence[str], device: str) -> Self:
        embedder = cls(Transformer(model, device=device))
        sample = sample_texts(embedder.alphabet.readable(sample_texts(texts))[0])
        embeddings = embedder._transformer.embed(sample, "Reading a sample")
        embedder._centre = embedding_centre(embedder._transformer, embeddings)
        embedder._ready = dict(zip(sample, embeddings, strict=True))
        return embedder

    def embed(self, texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        known = {text: self._ready.pop(text) for text in texts if text in self._ready}
        new = [text for text in dict.fromkeys(texts) if text not in known]
        known.update(zip(new, self._transformer.embed(new), strict=True))
        vectors = np.array([known[text] for text in texts], np.float32).reshape(len(texts), self.width)
        return vectors - self._centre, self.token_counts(texts)

    def token_counts(self, texts: Sequence[str]) -> np.ndarray:
        tokenize = self._transformer.tokenizer.tokenize
        # The space makes a word start as it would in a text. SentencePiece may give it a token of its own.
        tokens = (tokenize(f" {text}", verbose=False) for text in texts)
        return np.array([len(row) - row.count(WORD_START) for row in tokens], np.int64)

    def save(self, folder: Path) -> None:
        self._transformer.save(folder / "transformer")
        np.save(folder / "centre.npy", self._centre)

    @classmethod
    def load(cls, folder: Path, device: str) -> Self:
        embedder = cls(Transformer(folder / "transformer", device=device))
        embedder._centre = np.load(folder / "centre.npy")
        return embedder


def fit_embedder(vectors: str | Path, transformer: bool, texts: Sequence[str], device: str) -> Embedder:
    if vectors == AUTOMATIC:
        vectors = DEFAULT_ENCODER if transformer or device != "cpu" else QUANTISED_ENCODER
    return (TransformerEmbedder if transformer else TableEmbedder).fit(vectors, texts, device)


EMBEDDERS = {embedder.kind: embedder for embedder in (Embedder, TableEmbedder, TransformerEmbedder)}
