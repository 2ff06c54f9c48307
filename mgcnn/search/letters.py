"""How a text is spelled: TF-IDF of the runs of three and four letters in its words."""

import unicodedata
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

# Saved indexes hold counts by bucket, so the normal form and the hash are part of their format.
_BITS = 20
BUCKETS = 1 << _BITS
_MULTIPLIER = np.uint32(0x9E3779B1)
_CHUNK_CHARACTERS = 1 << 16  # the arrays of a chunk stay in the processor's cache
_JOINERS = "-‐‑–—./'’_#"  # dropped, so that PS-LX350H and PSLX350H are spelled alike
_END = "\0"


class _NormalForms(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __missing__(self, code: int) -> str:
        folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", chr(code)).casefold())
        self[code] = form = "".join(map(_plain, folded))
        return form


def _plain(character: str) -> str:
    category = unicodedata.category(character)
    if character in _JOINERS or "\u0300" <= character <= "\u036f" or category in ("Cf", "Cs"):
        return ""
    if category[0] in "PZ" or category == "Cc":
        return " "
    return f" {character} " if unicodedata.name(character, "").startswith("CJK") else character


_NORMAL_FORMS = _NormalForms({ord(_END): _END})


def words(text: str) -> list[str]:
    """In lower case, without accents or punctuation. Each Chinese character is a word."""
    return text.replace(_END, " ").translate(_NORMAL_FORMS).split()


class Letters:
    def __init__(self, frequencies: np.ndarray, texts: int) -> None:
        self.frequencies, self.texts = frequencies, texts  # how many of so many texts fall in each bucket
        self._idf = 1 + np.log((1 + texts) / (1 + frequencies.astype(np.float32)))

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        frequencies = np.zeros(BUCKETS, np.int64)
        for chunk in _chunks(texts):
            np.add.at(frequencies, _count(chunk)[1], 1)
        return cls(frequencies, len(texts))

    def encode(self, texts: Sequence[str]) -> csr_array:
        """[texts, BUCKETS], each row of length 1, or 0 for a text with no letters."""
        parts = [self._encode(chunk) for chunk in _chunks(texts)]
        return parts[0] if len(parts) == 1 else vstack(parts, format="csr")

    def _encode(self, texts: Sequence[str]) -> csr_array:
        rows, buckets, counts = _count(texts)
        values = (1 + np.log(counts, dtype=np.float32)) * self._idf[buckets]
        values /= np.sqrt(np.bincount(rows, values * values)).astype(np.float32)[rows]
        starts = np.searchsorted(rows, np.arange(len(texts) + 1)).astype(np.int32)
        return csr_array((values, buckets.astype(np.int32), starts), shape=(len(texts), BUCKETS))


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    chunk_of_text = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // _CHUNK_CHARACTERS
    bounds = [0, *(1 + np.flatnonzero(np.diff(chunk_of_text))), len(texts)]
    return (texts[start:end] for start, end in pairwise(bounds))


def _count(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each text's buckets, sorted, as rows, buckets and counts."""
    joined = " " + f" {_END} ".join([text.replace(_END, " ") for text in texts]) + "   "
    codes = np.frombuffer(joined.translate(_NORMAL_FORMS).encode("utf-32-le"), "<u4")
    rows = np.cumsum(codes[:-3] == ord(_END), dtype=np.int64) << _BITS
    threes = ((codes[:-3] * _MULTIPLIER + codes[1:-2]) * _MULTIPLIER + codes[2:-1]) * _MULTIPLIER
    fours = (threes + codes[3:]) * _MULTIPLIER
    in_word = codes > ord(" ")  # a run may start or end with a space, but holds none
    keys = np.concatenate(
        [
            (rows | threes >> (32 - _BITS))[in_word[1:-2]],
            (rows | fours >> (32 - _BITS))[in_word[1:-2] & in_word[2:-1]],
        ]
    )
    keys, counts = np.unique(keys, return_counts=True)
    return keys >> _BITS, keys & (BUCKETS - 1), counts
