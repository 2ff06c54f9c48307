"""A Hugging Face model's own tokenizer, behind the interface of ours."""

import re
import zlib
from collections.abc import Sequence
from typing import Any

import numpy as np

from mgcnn.vocabulary.tokenizer import UNSPACED, Tokenizer, Tokens

# Words that the model has no token for get one of these ids by their hash, so that they don't all match.
_UNKNOWN_IDS = 4096
_UNSPACED = re.compile(f"[{UNSPACED}]")


def load_tokenizer(content: bytes, max_tokens: int) -> Tokenizer:
    """From a stored `Tokenizer.proto`, which is a SentencePiece model or a tokenizer.json."""
    return (HubTokenizer if content.startswith(b"{") else Tokenizer)(content, max_tokens)


class HubTokenizer(Tokenizer):
    """Its ids are the model's plus one, since 0 is padding. `proto` holds its tokenizer.json."""

    def __init__(self, proto: bytes, max_tokens: int = 512) -> None:
        import tokenizers

        self.proto, self.max_tokens = proto, max_tokens
        self._backend = tokenizers.Tokenizer.from_buffer(proto)
        self._backend.no_padding()
        self._backend.no_truncation()
        self._backend.encode_special_tokens = True  # a user's "[SEP]" is text
        self.token_ids = max(self._backend.get_vocab().values()) + 1
        known = map(self._backend.token_to_id, ("[UNK]", "<unk>"))
        self.unknown = next((token for token in known if token is not None), -1)

    def __reduce__(self) -> tuple[type, tuple[bytes, int]]:
        return HubTokenizer, (self.proto, self.max_tokens)

    @property
    def vocab_size(self) -> int:
        return 1 + self.token_ids + _UNKNOWN_IDS

    def special_tokens(self) -> tuple[list[int], list[int]]:
        """The model's ids that go before a text, and those that go after it."""
        example = self._backend.encode("a")
        own = [place for place, special in enumerate(example.special_tokens_mask) if not special]
        return example.ids[: own[0]], example.ids[own[-1] + 1 :]

    def encode(self, texts: Sequence[str]) -> Tokens:
        rows = [self._ids(text) for text in texts]
        kept = [row[: self.max_tokens] for row in rows]
        return Tokens(
            1 + np.array([token for row in kept for token in row], dtype=np.int32),
            np.cumsum([0, *map(len, kept)], dtype=np.int64),
            np.array([len(row) > self.max_tokens for row in rows], dtype=bool),
        )

    def tokens(self) -> list[str]:
        from mgcnn.vocabulary.spelling import spell_tokens  # needs protobuf, which scoring doesn't

        tokens = [""] * self.vocab_size  # for padding, special tokens, parts of characters and unknown words
        special = {token.content for token in self._backend.get_added_tokens_decoder().values()}
        for token, number in spell_tokens(self._backend.get_vocab(), special=special).items():
            tokens[1 + number] = tokens[1 + number] or token
        return tokens

    def has_token(self, character: str) -> bool:
        """False if it is the unknown token, or is spelled in bytes."""
        ids = self._encoding(character).ids
        return self.unknown not in ids and not any("\ufffd" in self._backend.decode([one]) for one in ids)

    def words(self, text: str) -> tuple[list[tuple[int, int]], list[int]]:
        encoding = self._encoding(text)
        spans: list[tuple[int, int]] = []
        word_of_token, previous = [], None
        for word, (start, end) in list(zip(encoding.word_ids, encoding.offsets, strict=True))[
            : self.max_tokens
        ]:
            # Without spaces, the model's "word" is a whole clause.
            unspaced = spans and start >= spans[-1][1] and _UNSPACED.match(text, start)
            start = spans.pop()[0] if word == previous and not unspaced else start
            spans.append((end - len(text[start:end].lstrip()), end))
            word_of_token.append(len(spans) - 1)
            previous = word
        return spans, word_of_token

    def _encoding(self, text: str) -> Any:
        return self._backend.encode(text.encode(errors="replace").decode(), add_special_tokens=False)

    def _ids(self, text: str) -> list[int]:
        encoding = self._encoding(text)
        if self.unknown not in (ids := encoding.ids):
            return ids
        hashes = (zlib.crc32(text[start:end].encode(errors="replace")) for start, end in encoding.offsets)
        return [
            self.token_ids + code % _UNKNOWN_IDS if token == self.unknown else token
            for token, code in zip(ids, hashes, strict=True)
        ]
