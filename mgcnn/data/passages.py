"""Long texts, cut into passages that a model can read whole."""

import re
from collections.abc import Sequence

from mgcnn.errors import InputError
from mgcnn.files.documents.sentences import ABBREVIATIONS

MOST_CHARACTERS = 2_000_000  # some four novels
# An initial, the end of "p.m.", or a short form such as "Dr." or "Inc."
_ABBREVIATED = ["[A-Z]", r"\.[a-z]", "[A-Z][a-z]", *ABBREVIATIONS.title().split("|")]
_STOP = "(?<=[.!?…।؟])" + "".join(rf"(?<!\b{form}\.)" for form in _ABBREVIATED)
# A line that starts in lower case is only wrapped.
_SENTENCE_END = rf"""(?:{_STOP}["'”’)\]]{{0,3}}(?=\s)|(?<=[。！？])|(?=\n[^a-z]))"""


def passage_spans(text: str, size: int, enough: int | None = None) -> list[tuple[int, int]]:
    """As many whole sentences as fit in `size` characters, or as few as have `enough`.

    A longer sentence is cut between words if it can be.
    """
    most = rf".{{0,{size - 1}}}"
    sentences = most if enough is None else rf".{{{enough - 1},{size - 1}}}?"
    passage = re.compile(rf"\S(?:{sentences}(?:\Z|{_SENTENCE_END})|{most}(?:\Z|(?=\s))|{most})", re.DOTALL)
    return [(found.start(), found.start() + len(found[0].rstrip())) for found in passage.finditer(text)]


def require_within_limit(texts: Sequence[str], name: str) -> None:
    if texts and len(longest := max(texts, key=len)) > MOST_CHARACTERS:
        raise InputError(
            f"one of the {name}, which starts {longest[:30]!r}, has {len(longest):,} characters. "
            f"Divide it into texts of at most {MOST_CHARACTERS:,}."
        )
