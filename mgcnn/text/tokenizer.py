"""Text to token ids, with SentencePiece."""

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
    cut: int  # how many texts were cut at the token limit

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
        too_long = np.flatnonzero(lengths > self.max_tokens)
        for row in too_long:
            rows[row] = rows[row][: self.max_tokens]
        offsets = np.zeros(len(rows) + 1, dtype=np.int64)
        np.cumsum(np.minimum(lengths, self.max_tokens), out=offsets[1:])
        return Tokens(np.concatenate([np.empty(0, np.int32), *rows], dtype=np.int32), offsets, len(too_long))

    def spans(self, text: str) -> list[tuple[int, int]]:
        """Where each token of `encode([text])` stands in `text`, as character offsets."""
        mapping = self._processor.encode(text.encode(errors="replace").decode(), out_type="offset_mapping")
        return [(start, end) for start, end in mapping["offsets"][: self.max_tokens]]
