"""Long texts, cut into passages that a model can read whole."""

import re
from collections.abc import Sequence

from mgcnn.errors import InputError

MOST_CHARACTERS = 2_000_000  # some four novels
# Not after an initial or a title such as Dr., nor where a line is only wrapped.
_SENTENCE_END = (
    r"""(?:(?<=[.!?…।؟])(?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)["'”’)\]]{0,3}(?=\s)|(?<=[。！？])|(?=\n[^a-z]))"""
)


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
