"""Sentence splitting by rule: fast enough for a whole corpus, and good enough to train on."""

import re
from collections.abc import Iterator

_CLOSERS = "\"'”’»)]"
_OPENERS = "\"'“‘«(["
_BOUNDARY = re.compile(rf"[.!?…।؟][{re.escape(_CLOSERS)}]*\s+|[。！？][」』”）]*\s*")
ABBREVIATIONS = (
    "mr|mrs|ms|dr|prof|sr|jr|st|mt|ft|gen|col|lt|sgt|capt|gov|sen|rep|rev|inc|corp|co|ltd|bros|vs|approx"
    "|no|vol|fig|pp|jan|feb|aug|sep|sept|oct|nov|dec"
)
_ABBREVIATED = re.compile(rf"([^\W\d_]\.)+|({ABBREVIATIONS})\.", re.IGNORECASE)
_LONGEST_ABBREVIATION = 16


def split_sentences(document: str) -> Iterator[str]:
    """A line end always ends a sentence. So does a stop, unless it marks an abbreviation."""
    for line in document.split("\n"):
        line = " ".join(line.split())
        start = 0
        for boundary in _BOUNDARY.finditer(line):
            if _is_real(line, boundary):
                yield line[start : boundary.end()].rstrip()
                start = boundary.end()
        if start < len(line):
            yield line[start:]


def ends_sentence(line: str) -> bool:
    return line.rstrip().rstrip(_CLOSERS).endswith(tuple(".!?…।؟。！？"))


def _is_real(line: str, boundary: re.Match[str]) -> bool:
    stop = boundary.start()
    # A stop that stands alone comes from tokenised text, which may be all lower case.
    if line[stop - 1 : stop] == " ":
        return True
    if line[boundary.end() : boundary.end() + 1].islower():
        return False
    word = line[max(0, stop - _LONGEST_ABBREVIATION) : stop + 1].rpartition(" ")[2].lstrip(_OPENERS)
    return not _ABBREVIATED.fullmatch(word)
