"""Hugging Face tokens in our spelling, in which "▁word" starts a word and "ing" continues one."""

import re
import unicodedata
from collections.abc import Container, Iterable, Mapping

from mgcnn.vocabulary.pieces import is_han, split_words
from mgcnn.vocabulary.tokenizer import WORD_START

_SPECIAL = re.compile(r"\[(PAD|UNK|CLS|SEP|MASK|unused\d+)\]|</?s>|<(pad|unk|mask|unused\d+|0x[0-9A-F]{2})>")


def spell_tokens(vocabulary: Mapping[str, int], special: Container[str] = ()) -> dict[str, int]:
    """Each ordinary token's id, in the model's order and case, whichever way the model marks its words."""
    ids = {
        token: vocabulary[token]
        for token in sorted(vocabulary, key=vocabulary.__getitem__)
        if token and token not in special and not _SPECIAL.fullmatch(token)
    }
    marks = {mark: sum(mark in token for token in ids) for mark in ("##", "Ġ", WORD_START, "</w>")}
    match max(marks, key=marks.__getitem__) if any(marks.values()) else None:
        case "##":
            return _from_wordpiece(ids)
        case "Ġ":
            return _from_bytes(ids)
        case "▁":
            return ids
        case "</w>":  # marks where words end, so only whole words have a place in our spelling
            return {WORD_START + token[:-4]: index for token, index in ids.items() if token.endswith("</w>")}
    return {WORD_START + token: index for token, index in ids.items()}


def normalised_pieces(tokens: Iterable[tuple[str, int]]) -> dict[str, int]:
    """Spelled tokens as our tokenizer would meet them, in lower case. Of several alike, the first is kept."""
    pieces: dict[str, int] = {}
    for token, index in tokens:
        words = split_words(token)
        if token == WORD_START:  # a Unigram model starts with it the words that it has no first piece for
            pieces.setdefault(token, index)
        elif len(words) == 1:  # "u.s." is four words to the tokenizer, so it could never be a piece
            prefix = WORD_START if token.startswith(WORD_START) or is_han(words[0]) else ""
            pieces.setdefault(prefix + words[0], index)
    return pieces


def _from_wordpiece(ids: dict[str, int]) -> dict[str, int]:
    spelled: dict[str, int] = {}
    for token, index in ids.items():
        if token.startswith("##") and token != "##":
            spelled.setdefault(token[2:], index)
        else:
            spelled[WORD_START + token] = index
            # BERT cuts these off as words, so "," is the row that it trained for "yes,", and "##," is unused.
            if len(token) == 1 and _is_a_word_to_bert(token):
                spelled[token] = index
    return spelled


def _is_a_word_to_bert(character: str) -> bool:
    if character.isascii():
        return not character.isalnum()
    return unicodedata.category(character)[0] == "P" or unicodedata.name(character, "").startswith("CJK")


def _from_bytes(ids: dict[str, int]) -> dict[str, int]:
    from tokenizers.decoders import ByteLevel

    texts = {ByteLevel().decode([token]): index for token, index in ids.items()}
    return {
        text.replace(" ", WORD_START): index
        for text, index in texts.items()
        if text.isprintable() and "\ufffd" not in text  # a token may be only part of a character
    }
