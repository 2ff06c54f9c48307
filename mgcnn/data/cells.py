"""What kind of thing a cell holds."""

import re
from collections.abc import Sequence
from typing import Literal

from mgcnn.data.labels import number

_SPREADSHEET_ERROR = re.compile(r"#(N/A|GETTING_DATA|NAME\?|(DIV/0|VALUE|REF|NUM|NULL|SPILL|CALC)!)")
_SENTENCE_ENDS = tuple(".?!。？！")
_NAME = re.compile(r"\D*[^\W\d]\D*|(?=\D{3})\D*\d\D*|[sqSQ][12]")
_WORD = re.compile(r"(?<!\S)[^\w\s]*[^\W\d_]")
_DATE = re.compile(r"(?=.*\b\d\d?(st|nd|rd|th)?\b).*\b(1[89]|20)\d\d\b")


def cell_content(cell: str) -> str:
    """The text to match, of which a spreadsheet's error, such as #N/A, has none."""
    text = cell.strip()
    return "" if text.startswith("#") and _SPREADSHEET_ERROR.fullmatch(text) else text


def is_name(cell: str) -> bool:
    """Like a column's or a class's name: up to three words that are no sentence, number, date or code."""
    cell = cell.strip()
    is_short = len(cell) <= 40 and len(cell.split()) <= 3
    return is_short and bool(_NAME.fullmatch(cell)) and not cell.endswith(_SENTENCE_ENDS)


def kind_of(cell: str) -> Literal["number", "code", "sentence", "words"]:
    """A code has digits, as an id, a date or a price does."""
    if number(cell) is not None:
        return "number"
    if _is_sentence(cell):
        return "sentence"
    return "code" if any(map(str.isdigit, cell)) and not is_name(cell) else "words"


def is_prose(column: Sequence[str]) -> bool:
    """Whether most cells hold three words or more, or a sentence."""
    filled = [cell.strip() for cell in column if cell.strip()]
    return 2 * sum(map(_is_sentence, filled)) > len(filled)


def _is_sentence(cell: str) -> bool:
    words = _WORD.findall(cell[:200])
    if len(cell) <= 50 and _DATE.match(cell) and len(re.findall(r"[^\W\d_]{4,}", cell)) <= 2:
        return False  # a date, with at most its weekday and its month spelled out
    has_no_spaces = len(cell) > 40 and not cell.isascii()  # as in Chinese or Thai
    return len(words) >= 3 or bool(words and (cell.endswith(_SENTENCE_ENDS) or has_no_spaces))
