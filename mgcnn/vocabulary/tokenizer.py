"""Text to token ids, with SentencePiece."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import sentencepiece

PAD_ID = 0
WORD_START = "▁"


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
        pieces = self._processor.id_to_piece(list(range(self.vocab_size)))
        kinds = np.array([_kinds(piece) for piece in pieces])
        kinds[PAD_ID] = False
        return kinds

    def words(self, text: str) -> tuple[list[tuple[int, int]], list[int]]:
        """Each word's characters `start, end` in `text`, and the word of each token of `encode([text])`."""
        text = text.encode(errors="replace").decode()
        pieces = self._processor.encode(text, out_type=str)[: self.max_tokens]
        word_of_token = (np.cumsum([piece.startswith(WORD_START) for piece in pieces]) - 1).tolist()
        spans: list[tuple[int, int]] = []
        count, in_word = len(set(word_of_token)), False
        for index, character in enumerate(text):
            if len(spans) > count:  # the rest was cut
                break
            # Characters are normalised one by one. Between letters, their spaces aren't trimmed.
            for normal in self._processor.normalize(f"a{character}a")[2:-1]:
                if normal != WORD_START:
                    spans.append((spans.pop()[0] if in_word else index, index + 1))
                in_word = normal != WORD_START
        return spans[:count], word_of_token


def stands_alone(character: str) -> bool:
    """Punctuation marks and symbols are words of their own."""
    return unicodedata.category(character)[0] in "PS"


def _kinds(piece: str) -> tuple[bool, bool, bool]:
    if piece.startswith("<0x"):
        piece = bytes.fromhex(piece[3:-1]).decode(errors="ignore")
    body = piece.removeprefix(WORD_START)
    return any(map(str.isdigit, body)), body != piece, len(body) == 1 and stands_alone(body)
