"""Text to token ids, with SentencePiece."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

import numpy as np
import sentencepiece

PAD_ID = 0
WORD_START = "▁"
# The insides of character classes: Chinese characters, and then all that is written without spaces, which
# adds Thai, Lao, Myanmar, Khmer and the Japanese kana.
HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
UNSPACED = HAN + "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff"

_UNSPACED = re.compile(f"[{UNSPACED}]")


@dataclass
class Tokens:
    """Many texts' ids end to end: text i is `ids[offsets[i]:offsets[i + 1]]`."""

    ids: np.ndarray  # int32
    offsets: np.ndarray  # int64, one more than there are texts
    was_cut: np.ndarray  # bool, one a text: whether it passed the token limit

    @property
    def cut(self) -> int:
        return int(self.was_cut.sum())

    @property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)


class Tokenizer:
    """A SentencePiece model and a token limit. All normalising is inside the SentencePiece model."""

    def __init__(self, proto: bytes, max_tokens: int = 512) -> None:
        self.proto = proto
        self.max_tokens = max_tokens
        self._processor = sentencepiece.SentencePieceProcessor(model_proto=proto)

    @property
    def vocab_size(self) -> int:
        return self._processor.vocab_size()

    def encode(self, texts: Sequence[str]) -> Tokens:
        # As bytes, so that a lone surrogate, which JSON allows, is no crash.
        encoded = [text.encode(errors="replace") for text in texts]
        rows = self._processor.encode(encoded, out_type="numpy", num_threads=1) if encoded else []
        lengths = np.fromiter(map(len, rows), dtype=np.int64, count=len(rows))
        too_long = lengths > self.max_tokens
        for row in np.flatnonzero(too_long):
            rows[row] = rows[row][: self.max_tokens]
        offsets = np.zeros(len(rows) + 1, dtype=np.int64)
        np.cumsum(np.minimum(lengths, self.max_tokens), out=offsets[1:])
        return Tokens(np.concatenate([np.empty(0, np.int32), *rows], dtype=np.int32), offsets, too_long)

    def kinds(self) -> np.ndarray:
        """[vocab_size, 3]: whether a token holds a digit, starts a word, and is punctuation or a symbol."""
        kinds = np.array([_kinds(piece) for piece in self.tokens()])
        kinds[PAD_ID] = False
        return kinds

    def tokens(self) -> list[str]:
        """Every token, in SentencePiece's spelling."""
        return self._processor.id_to_piece(list(range(self.vocab_size)))

    def has_token(self, character: str) -> bool:
        """False if it can only be spelled in bytes."""
        if not self._processor.is_unknown(self._processor.piece_to_id(character)):
            return True  # encoding it would take much longer
        return not any(map(self._processor.is_byte, self.encode([character]).ids.tolist()))

    def scored_pieces(self) -> tuple[list[str], list[float]]:
        """Every piece and its log probability, by id. That of a reserved piece is 0."""
        ids = list(range(self.vocab_size))
        return self._processor.id_to_piece(ids), self._processor.get_score(ids)

    def normalize(self, character: str) -> str:
        """Characters are normalised one by one. Between letters, their spaces aren't trimmed."""
        return self._processor.normalize(f"a{character}a")[2:-1]

    def words(self, text: str) -> tuple[list[tuple[int, int]], list[int]]:
        """Each word's characters `start, end` in `text`, and the word of each token of `encode([text])`.

        In a script without spaces, each piece counts as a word.
        """
        text = text.encode(errors="replace").decode()
        normalised = (
            (index, normal)
            for index, character in enumerate(text)
            for normal in self.normalize(character).replace(WORD_START, "")
        )
        spans: list[tuple[int, int]] = []
        word_of_token, spaced = [], False
        for piece in self._processor.encode(text, out_type=str)[: self.max_tokens]:
            spaced = spaced or piece.startswith(WORD_START)
            if covered := list(islice(normalised, _characters(piece))):
                (start, first), end = covered[0], covered[-1][0] + 1
                if not spaced and not (start >= spans[-1][1] and _starts_unspaced_word(first)):
                    start = spans.pop()[0]
                spans.append((start, end))
                spaced = False
            word_of_token.append(len(spans) - (not spaced))
        if spaced:  # the text was cut between a word's start and its first character
            spans.extend((index, index + 1) for index, _ in islice(normalised, 1))
        return spans, word_of_token


def _characters(piece: str) -> int:
    """How many characters start in `piece`. One that has no piece is spelled in bytes, as in `<0xE6>`."""
    if piece.startswith("<0x"):
        return int(not 0x80 <= int(piece[3:-1], 16) < 0xC0)
    return len(piece.removeprefix(WORD_START))


def _starts_unspaced_word(character: str) -> bool:
    return bool(_UNSPACED.match(character)) and unicodedata.category(character) == "Lo"


def stands_alone(character: str) -> bool:
    """Punctuation marks and symbols are words of their own."""
    return unicodedata.category(character)[0] in "PS"


def _kinds(piece: str) -> tuple[bool, bool, bool]:
    if piece.startswith("<0x"):
        piece = bytes.fromhex(piece[3:-1]).decode(errors="ignore")
    body = piece.removeprefix(WORD_START)
    return any(map(str.isdigit, body)), body != piece, len(body) == 1 and stands_alone(body)
