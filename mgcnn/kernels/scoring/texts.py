"""The quick way from strings to tokens."""

from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.layouts import PackedTexts
from mgcnn.vocabulary.tokenizer import WORD_START, Tokenizer

LONGEST_WORD = 64
# What the normaliser does with a character.
OTHER, DROPPED, SPACE, LETTER, MARK = range(5)


class Pieces(NamedTuple):
    characters: np.ndarray  # [128, 2]: what becomes of each ASCII character, and its normal form
    hashes: np.ndarray  # [slots], uint64: an open-addressed table of the pieces, with 0 where it is free
    ids: np.ndarray  # [slots]
    scores: np.ndarray  # [vocabulary]
    unbeatable: float  # no spelling in several pieces scores as high


class Lattice(NamedTuple):
    """One word, and for each of its prefixes the best spelling: its score, and its last piece."""

    word: np.ndarray
    scores: np.ndarray
    starts: np.ndarray
    ids: np.ndarray


class QuickTokenizer:
    """`Tokenizer.encode` for ASCII texts, since that takes longer than the model. Others still go to it."""

    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer
        pieces, by_id = tokenizer.scored_pieces()
        spelled, ends = _code_points(pieces)
        scores, slots = np.array(by_id, np.float32), 2 << len(pieces).bit_length()
        starts_word = spelled[np.append(0, ends[:-1])] == ord(WORD_START)
        best = (scores.max(where=(scores < 0) & side, initial=-1e9) for side in (starts_word, ~starts_word))
        characters = np.array([_treatment(tokenizer.normalize(chr(code))) for code in range(128)], np.uint32)
        if np.count_nonzero(spelled == ord(WORD_START)) > starts_word.sum():  # a piece spans two words
            characters[:, 0] = OTHER
        hashes, ids = np.zeros(slots, np.uint64), np.zeros(slots, np.int32)
        self._pieces = Pieces(characters, hashes, ids, scores, float(sum(best)) + 0.1)
        native.call("scoring.pieces.fill_table", self._pieces, spelled, ends)

    def bind(
        self, characters: np.ndarray, ends: np.ndarray, limit: int
    ) -> tuple[Callable[[], None], PackedTexts, np.ndarray]:
        """A call that encodes these characters, and where it leaves the texts and whether each was cut."""
        ids = np.zeros(min(2 * len(characters), limit * len(ends)) + LONGEST_WORD + 1, np.int32)
        spans, was_cut = np.empty((len(ends), 2), np.int64), np.zeros(len(ends), np.uint8)
        kinds = np.uint32, np.float32, np.int64, np.int32
        tables = self._pieces, Lattice(*(np.empty(LONGEST_WORD + 1, kind) for kind in kinds))
        run = native.bind("scoring.pieces.encode", ids, spans, was_cut, characters, ends, limit, tables)
        return run, PackedTexts(ids, spans), was_cut

    def encode(self, texts: Sequence[str]) -> tuple[PackedTexts, np.ndarray]:
        """With whether each text was cut."""
        characters, ends = _code_points([text if text.isascii() else "\x80" for text in texts])
        limit = min(self._tokenizer.max_tokens, 2 * len(characters))
        run, (ids, spans), was_cut = self.bind(characters, ends, limit)
        run()
        if left := np.flatnonzero(spans[:, 0] < 0).tolist():
            tokens = self._tokenizer.encode([texts[row] for row in left])
            bounds = len(ids) + np.stack([tokens.offsets[:-1], tokens.offsets[1:]], axis=1)
            spans[left], was_cut[left] = np.where(tokens.lengths[:, None], bounds, (0, 1)), tokens.was_cut
            ids = np.concatenate([ids, tokens.ids])
        return PackedTexts(ids, spans), was_cut


def _code_points(texts: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """All the texts' characters, and where each text ends."""
    ends = np.fromiter(accumulate(map(len, texts)), np.int64, len(texts))
    return np.frombuffer("".join(texts).encode("utf-32-le"), "<u4"), ends


def _treatment(normal: str) -> tuple[int, int]:
    if normal in ("", WORD_START):
        return SPACE if normal else DROPPED, 0
    if len(normal) == 1:
        return LETTER, ord(normal)
    return (MARK, ord(normal[1])) if normal == WORD_START + normal[1] + WORD_START else (OTHER, 0)
