"""A text's spelling as a sparse vector of hashed character n-grams.

Most of its weight is the TF-IDF of each word's n-grams. The rest is that of the text as it is written around
each space and mark, which tells word order and punctuation apart.
"""

import string
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Self

import numpy as np
from scipy.sparse import csr_array, vstack

from mgcnn.search.normalisation import bare_words, folded_lines

# Saved indexes hold counts by bucket, so the hash is part of their format.
_BITS = 20
BUCKETS = 1 << _BITS
_MULTIPLIER = np.uint32(0x9E3779B1)
_CHUNK_CHARACTERS = 1 << 16  # the arrays of a chunk stay in the processor's cache
# Fixed, or a rare mark would outweigh the words in a list of near copies.
_BOUNDARY_SHARE = 0.1
_REACH = 2  # the characters on each side of a boundary
_SPACE = ord(" ")
_IS_BOUNDARY = np.isin(np.arange(129), list(f" {string.punctuation}".encode()))


class CharNgrams:
    def __init__(self, frequencies: np.ndarray, texts: int) -> None:
        self.frequencies, self.texts = frequencies, texts  # how many of so many texts fall in each bucket
        self._idf = 1 + np.log((1 + texts) / (1 + frequencies.astype(np.float32)))

    @classmethod
    def fit(cls, texts: Sequence[str]) -> Self:
        frequencies = np.zeros(BUCKETS, np.int64)
        for chunk in _chunks(texts):
            lines = folded_lines(chunk)
            keys = np.concatenate([_in_words(lines), _at_boundaries(lines)])
            np.add.at(frequencies, _log_counts(keys, len(chunk)).indices, 1)
        return cls(frequencies, len(texts))

    def encode(self, texts: Sequence[str]) -> csr_array:
        """[texts, BUCKETS], each row of length 1, or 0 for a text with nothing visible."""
        parts = [self._encode(chunk) for chunk in _chunks(texts)]
        return parts[0] if len(parts) == 1 else vstack(parts, format="csr")

    def _encode(self, texts: Sequence[str]) -> csr_array:
        lines = folded_lines(texts)
        in_words, boundaries = (_log_counts(find(lines), len(texts)) for find in (_in_words, _at_boundaries))
        for counts in (in_words, boundaries):
            counts.data *= self._idf[counts.indices]
        in_words = _of_length(in_words, (1 - _BOUNDARY_SHARE) ** 0.5)
        return _of_length(in_words + _of_length(boundaries, _BOUNDARY_SHARE**0.5), 1)


def _chunks(texts: Sequence[str]) -> Iterator[Sequence[str]]:
    chunk_of_text = np.cumsum(np.fromiter(map(len, texts), np.int64, len(texts))) // _CHUNK_CHARACTERS
    bounds = [0, *(1 + np.flatnonzero(np.diff(chunk_of_text))), len(texts)]
    return (texts[start:end] for start, end in pairwise(bounds))


def _codes(lines: str) -> tuple[np.ndarray, np.ndarray]:
    """Each character's code and row. Margins keep an n-gram from reaching the next line."""
    margin = "\t" * _REACH
    padded = f"{margin} " + lines.replace("\n", f" {margin}\n{margin} ") + f" {margin}"
    codes = np.frombuffer(padded.encode("utf-32-le"), "<u4")
    return codes, np.cumsum(codes == ord("\n"), dtype=np.int64)


def _keys(rows: np.ndarray, hashes: np.ndarray) -> np.ndarray:
    return rows << _BITS | hashes >> (32 - _BITS)


def _in_words(lines: str) -> np.ndarray:
    """The row and bucket of each n-gram, which may start or end with a space but holds none."""
    codes, rows = _codes(bare_words(lines))
    first, second, third, fourth, fifth = (codes[start : len(codes) - 4 + start] for start in range(5))
    threes = ((first * _MULTIPLIER + second) * _MULTIPLIER + third) * _MULTIPLIER
    fours = (threes + fourth) * _MULTIPLIER
    fives = (fours + fifth) * _MULTIPLIER
    is_three = second > _SPACE
    is_four = is_three & (third > _SPACE)
    # A digit tells more than a letter, so the 5-gram around it counts too.
    is_five = is_four & (fourth > _SPACE) & (third >= ord("0")) & (third <= ord("9"))
    # So do two words of one character each, since 上海 is not 海上.
    is_five |= is_three & (fourth > _SPACE) & (first == _SPACE) & (third == _SPACE) & (fifth == _SPACE)
    kinds = (threes, is_three), (fours, is_four), (fives, is_five)
    return np.concatenate([_keys(rows[:-4], hashes)[kept] for hashes, kept in kinds])


def _at_boundaries(lines: str) -> np.ndarray:
    """The row and bucket of the characters around each space and mark."""
    codes, rows = _codes(lines)
    places = np.flatnonzero(_IS_BOUNDARY[np.minimum(codes, 128)])
    places = places[(codes[places - 1] > _SPACE) | (codes[places + 1] > _SPACE)]  # an empty line has none
    hashes = np.zeros(len(places), np.uint32)
    for step in range(-_REACH, _REACH + 1):
        hashes = (hashes + codes[places + step]) * _MULTIPLIER
    return _keys(rows[places], hashes)


def _log_counts(keys: np.ndarray, texts: int) -> csr_array:
    keys, counts = np.unique(keys, return_counts=True)
    starts = np.searchsorted(keys, np.arange(texts + 1) << _BITS).astype(np.int32)
    buckets = (keys & (BUCKETS - 1)).astype(np.int32)
    return csr_array((1 + np.log(counts, dtype=np.float32), buckets, starts), shape=(texts, BUCKETS))


def _of_length(vectors: csr_array, length: float) -> csr_array:
    sizes = np.diff(vectors.indptr)
    squares = np.add.reduceat(vectors.data**2, vectors.indptr[:-1][sizes > 0])
    vectors.data *= np.repeat(length / np.sqrt(squares), sizes[sizes > 0])
    return vectors
