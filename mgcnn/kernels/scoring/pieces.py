"""SentencePiece's unigram encoding, for tokenizers whose pieces never span two words.

It adds scores in the same order and precision, and so breaks ties between spellings in the same way.
"""

import numpy as np

from mgcnn.kernels.jit import routine
from mgcnn.kernels.scoring.texts import DROPPED, LETTER, LONGEST_WORD, MARK, OTHER, SPACE, Lattice, Pieces
from mgcnn.vocabulary.tokenizer import WORD_START

_WORD_START = ord(WORD_START)
# FNV-1a. With 64 bits, a hash stands for its piece.
_BASIS, _PRIME = np.uint64(0xCBF29CE484222325), np.uint64(0x100000001B3)
_LOWEST_TOTAL = -5e4  # below this, fp32 is too coarse for `unbeatable`


@routine
def _extend(prefix: np.uint64, character: np.uint32) -> np.uint64:
    return (prefix ^ np.uint64(character)) * _PRIME


@routine
def _slot(hashes: np.ndarray, key: np.uint64) -> np.uint64:
    """That of `key`, or else a free one."""
    mask = np.uint64(len(hashes) - 1)
    slot = (key ^ key >> np.uint64(29)) & mask
    while hashes[slot] != key and hashes[slot]:
        slot = (slot + np.uint64(1)) & mask
    return slot


@routine
def fill_table(pieces: Pieces, characters: np.ndarray, ends: np.ndarray) -> None:
    for piece in range(len(ends)):
        if pieces.scores[piece] < 0:  # the rest are reserved
            key = _BASIS
            for character in characters[ends[piece - 1] if piece else 0 : ends[piece]]:
                key = _extend(key, character)
            slot = _slot(pieces.hashes, key)
            pieces.hashes[slot], pieces.ids[slot] = key, piece


@routine
def encode(
    ids: np.ndarray,
    spans: np.ndarray,
    was_cut: np.ndarray,
    characters: np.ndarray,
    ends: np.ndarray,
    limit: int,
    tables: tuple[Pieces, Lattice],
) -> None:
    """A text that is left to SentencePiece gets a span from -1. `ids[0]` is the padding of empty texts."""
    used, (pieces, lattice) = 1, tables
    for text in range(len(ends)):
        start = ends[text - 1] if text else 0
        count = _encode_text(ids[used:], pieces, characters[start : ends[text]], limit, lattice)
        if count > 0:
            spans[text, 0], was_cut[text] = used, count > limit
            spans[text, 1] = used = used + min(count, limit)
        else:
            spans[text, 0], spans[text, 1], was_cut[text] = count, 1, False


@routine
def _encode_text(
    out: np.ndarray, pieces: Pieces, characters: np.ndarray, limit: int, lattice: Lattice
) -> int:
    """The number of tokens, or -1. It stops after the word that passes `limit`."""
    word, count, at, total = lattice.word, 0, 0, np.float32(0)
    word[0] = _WORD_START
    while at < len(characters) and count <= limit:
        length, key = 1, _extend(_BASIS, word[0])
        while at < len(characters):
            character = characters[np.uint64(at)]
            treatment = pieces.characters[character, 0] if character < len(pieces.characters) else OTHER
            if treatment == OTHER or length == LONGEST_WORD:
                return -1
            if treatment == MARK and length > 1:
                break
            at += 1
            if treatment != SPACE and treatment != DROPPED:
                word[np.uint64(length)] = normal = pieces.characters[character, 1]
                length, key = length + 1, _extend(key, normal)
            if treatment != LETTER and treatment != DROPPED:
                break
        if length == 1:
            continue
        whole = pieces.ids[_slot(pieces.hashes, key)]
        if whole and pieces.scores[whole] > pieces.unbeatable:
            out[count], total = whole, total + pieces.scores[whole]
            count += 1
        else:
            if not _best_spellings(lattice, length, total, pieces):
                return -1
            count, total = count + _trace_back(out[count:], lattice, length), lattice.scores[length]
        if total < _LOWEST_TOTAL:
            return -1
    return count


@routine
def _best_spellings(lattice: Lattice, length: int, total: np.float32, pieces: Pieces) -> bool:
    """Viterbi's search. False if a character is no piece, and so might be spelled as bytes."""
    lattice.scores[0] = total
    for end in range(1, length + 1):
        lattice.scores[end] = -np.inf
    for start in range(length):
        key = _BASIS
        for end in range(start + 1, length + 1):
            key = _extend(key, lattice.word[end - 1])
            piece = pieces.ids[_slot(pieces.hashes, key)]
            if piece:
                score = lattice.scores[start] + pieces.scores[piece]
                if score > lattice.scores[end]:
                    lattice.scores[end], lattice.starts[end], lattice.ids[end] = score, start, piece
            elif end == start + 1:
                return False
    return True


@routine
def _trace_back(out: np.ndarray, lattice: Lattice, length: int) -> int:
    count, end = 0, length
    while end:
        count, end = count + 1, lattice.starts[end]
    end = length
    for place in range(count - 1, -1, -1):
        out[place], end = lattice.ids[end], lattice.starts[end]
    return count
