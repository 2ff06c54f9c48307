"""Learning SentencePiece pieces, and editing the model that holds them."""

import io
import re
import string
import sys
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Any

import sentencepiece
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from mgcnn.errors import InputError
from mgcnn.vocabulary.tokenizer import HAN, PAD_ID, WORD_START, stands_alone

RESERVED = 2 + 256  # padding, the unknown piece and one piece a byte
_LONGEST_WORD = 200  # characters; SentencePiece silently drops lines of over 4,192 bytes
_INVISIBLE = "\u00ad\u200b\u200e\u200f\u2060\ufeff"
_HAN = re.compile(f"[{HAN}]")
_PLAIN_MARKS = str.maketrans("‘’`“”‐‑–—−", "'''\"\"-----")


def _model_message() -> Any:
    """The fields of SentencePiece's model that are edited here. Protobuf passes the others through.

    SentencePiece's own generated module refuses any protobuf older than the one that generated it.
    """
    field = descriptor_pb2.FieldDescriptorProto
    schema = descriptor_pb2.FileDescriptorProto(name="model.proto")
    piece = schema.message_type.add(name="Piece")
    piece.field.add(name="piece", number=1, type=field.TYPE_STRING)
    piece.field.add(name="score", number=2, type=field.TYPE_FLOAT)
    model = schema.message_type.add(name="Model")
    model.field.add(name="pieces", number=1, type_name="Piece", label=field.LABEL_REPEATED)
    return message_factory.GetMessages([schema], descriptor_pool.DescriptorPool())["Model"]


ModelProto = _model_message()


def is_han(word: str) -> bool:
    return bool(_HAN.fullmatch(word))


def _normal_form(character: str) -> str:
    """Lower case, decomposed, and with each mark, symbol or Chinese character a word of its own."""
    if character in _INVISIBLE:
        return ""
    if character.isspace() or unicodedata.category(character) == "Cc":
        return " "
    folded = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", character).casefold())
    plain = folded.translate(_PLAIN_MARKS)
    return "".join(f" {mark} " if stands_alone(mark) or is_han(mark) else mark for mark in plain)


def _rules() -> Iterator[tuple[str, str]]:
    for character in map(chr, range(1, sys.maxunicode + 1)):
        if unicodedata.category(character) in ("Cn", "Co", "Cs"):
            continue
        normal = " " if character == WORD_START else _normal_form(character)
        if normal != character:
            yield character, normal
        if unicodedata.category(character) == "No" and normal[:1].isdecimal():  # 10² isn't 102, nor 1½ 11/2
            yield from ((digit + character, f"{digit} {normal}") for digit in string.digits)


@cache
def _normalizer() -> sentencepiece.SentencePieceNormalizer:
    sentencepiece.set_min_log_level(2)
    return sentencepiece.SentencePieceNormalizer(
        norm_map=list(_rules()), add_dummy_prefix=True, escape_whitespaces=True, remove_extra_whitespaces=True
    )


def split_words(text: str) -> list[str]:
    """The words of `text` as the tokenizer sees them."""
    return _normalizer().normalize(text.encode(errors="replace").decode()).split(WORD_START)[1:]


def learn_pieces(words: Counter[str], size: int) -> Any:
    """A unigram model of about `size` pieces: fewer for a small corpus, more if its alphabet needs them."""
    if not words:
        raise InputError("the training text has no words. Check the file and its columns.")
    alphabet = {character for word in words for character in word}
    written = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=(
            word[:_LONGEST_WORD] for word, count in words.items() for _ in range(min(count, 30))
        ),
        model_writer=written,
        normalizer=_normalizer(),
        vocab_size=max(size, RESERVED + len(alphabet) + 1),
        hard_vocab_limit=False,
        byte_fallback=True,  # or all unseen characters would be one token, and match each other
        pad_id=PAD_ID,
        unk_id=1,
        bos_id=-1,
        eos_id=-1,
        num_threads=1,  # the result depends on the number of threads
        minloglevel=2,
    )
    return ModelProto.FromString(written.getvalue())


def scored_pieces(model: Any) -> dict[str, float]:
    return {piece.piece: piece.score for piece in model.pieces[RESERVED:]}


def with_pieces(model: Any, pieces: Iterable[tuple[str, float]]) -> bytes:
    """`model`, serialised, with these pieces and scores after its reserved ones."""
    edited = ModelProto()
    edited.CopyFrom(model)
    del edited.pieces[RESERVED:]
    for piece, score in pieces:
        edited.pieces.add(piece=piece, score=score)
    return edited.SerializeToString()


def score_by_length(piece: str) -> float:
    """Borrowed pieces have no probabilities. These pick the fewest pieces, then the longest first one."""
    return -10.0 + (0.1 * min(len(piece), 30) if piece.startswith(WORD_START) else 0.0)
