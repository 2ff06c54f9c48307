"""Starting vectors, from a file of word vectors or from the token table of a Hugging Face model."""

import re
from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from mgcnn.cache import digest
from mgcnn.errors import InputError
from mgcnn.vocabulary.model_files import model_fingerprint
from mgcnn.vocabulary.vectors.token_tables import read_token_table
from mgcnn.vocabulary.vectors.word_files import read_word_file, senna_files

_MODEL_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_FILE_SUFFIXES = (".txt", ".vec", ".bin", ".gz", ".bz2", ".xz", ".zst", ".lst", ".zip")


@dataclass
class WordVectors:
    # In the source's order and SentencePiece's spelling: "▁word" starts a word and "ing" continues one.
    # Each occurs once, in the source's case. Special tokens are left out.
    tokens: list[str]
    vectors: np.ndarray  # [tokens, the source's width], float32
    subwords: bool  # True for a model's token table, False for a file of whole words
    weighted: bool = False  # they are centred, and each one's length is its weight in a text


def read_vectors(source: str, *, first: int, wanted: Container[str] = ()) -> WordVectors:
    """Read `source`: a file, SENNA's folder, or a Hugging Face model's name or folder.

    A file is streamed. Its `first` rows are kept, and later ones whose word, normalised, is in `wanted`.
    A model's table is read whole.
    """
    path = _local_path(source)
    if path is None or (path.is_dir() and not senna_files(path)):
        table, subwords = read_token_table(path or source), True
    else:
        words = read_word_file(path, first=first, wanted=wanted)
        table, subwords = {"▁" + word.replace(" ", "▁"): row for word, row in words.items()}, False
    if not table:
        raise InputError(f"{source} holds no vectors. Give --vectors another file or model.")
    return WordVectors(list(table), np.array(list(table.values()), dtype=np.float32), subwords)


def vectors_fingerprint(source: str) -> str:
    """A cache key for any source of vectors. It needs no network once a model has been downloaded."""
    path = _local_path(source)
    if path is None or (path.is_dir() and not senna_files(path)):
        return model_fingerprint(source)
    # A file of words can be several GB, which would take too long to read.
    return digest(
        [(f.resolve(), f.stat().st_size, f.stat().st_mtime_ns) for f in senna_files(path) or [path]]
    )


def _local_path(source: str) -> Path | None:
    """None for the name of a model on the Hub."""
    path = Path(source).expanduser()
    if source and path.exists():
        return path
    if _MODEL_NAME.fullmatch(source) and not source.lower().endswith(_FILE_SUFFIXES):
        return None
    raise InputError(
        f"{source}: no such file. --vectors takes a word-vector file, a model folder or a Hugging Face model."
    )


def may_be_transformer(vectors: str | None) -> bool:
    """Whether `vectors` names a model on the Hub or a model's folder, and not a file of word vectors."""
    if not vectors:
        return False
    path = Path(vectors).expanduser()
    return (path / "config.json").is_file() if path.exists() else True
