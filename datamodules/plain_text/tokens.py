"""A corpus's tokens on disk."""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import Self

import numpy as np

from mgcnn.cache import cached_folder
from mgcnn.nn.batch import Texts
from mgcnn.vocabulary.tokenizer import Tokenizer

_VERSION = 1  # of the layout and of `Tokenizer.encode`, for the cache


class TokenStore:
    """Only the lengths are in memory, at about two bytes a text.

    The rest is read for each batch. A memory map would be simpler, but every page that it touches counts as
    the process's own memory, so an epoch would grow it by the size of the corpus.
    """

    def __init__(self, folder: Path, tokenizer: Tokenizer) -> None:
        self._folder = folder
        self._id_type, length_type = _types(tokenizer)
        self.lengths = np.fromfile(folder / "lengths", dtype=length_type)
        self.cut = int((folder / "cut").read_text())

    @classmethod
    def build(cls, batches: Iterable[list[str]], fingerprint: str, tokenizer: Tokenizer) -> Self:
        """Tokenise the texts, unless the cache has that `fingerprint` from the same tokenizer."""
        key = (_VERSION, fingerprint, hashlib.sha256(tokenizer.proto).hexdigest(), tokenizer.max_tokens)
        return cls(cached_folder("tokens", key, lambda draft: _write(batches, tokenizer, draft)), tokenizer)

    def gather(self, rows: np.ndarray) -> Texts:
        lengths = self.lengths[rows].astype(np.int64)
        texts = []
        with (self._folder / "starts").open("rb", 0) as starts, (self._folder / "ids").open("rb", 0) as ids:
            for row, length in zip(rows.tolist(), lengths.tolist(), strict=True):
                starts.seek(8 * row)
                ids.seek(int.from_bytes(starts.read(8), "little") * self._id_type.itemsize)
                texts.append(ids.read(length * self._id_type.itemsize))
        flat = np.frombuffer(b"".join(texts), dtype=self._id_type)
        return Texts.gather(flat, np.append(0, lengths.cumsum()), np.arange(len(rows)))


def _types(tokenizer: Tokenizer) -> tuple[np.dtype, np.dtype]:
    """The narrowest types that hold an id and a length."""
    return np.min_scalar_type(tokenizer.vocab_size), np.min_scalar_type(tokenizer.max_tokens)


def _write(batches: Iterable[list[str]], tokenizer: Tokenizer, folder: Path) -> None:
    id_type, length_type = _types(tokenizer)
    written = cut = 0
    with (
        (folder / "ids").open("wb") as ids,
        (folder / "starts").open("wb") as starts,
        (folder / "lengths").open("wb") as lengths,
    ):
        for tokens in map(tokenizer.encode, batches):
            ids.write(tokens.ids.astype(id_type).tobytes())
            starts.write((written + tokens.offsets[:-1]).astype("<i8").tobytes())
            lengths.write(tokens.lengths.astype(length_type).tobytes())
            written += len(tokens.ids)
            cut += tokens.cut
    (folder / "cut").write_text(str(cut))
