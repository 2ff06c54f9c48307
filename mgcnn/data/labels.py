"""What the spelling of a label means."""

import math
import re
from collections.abc import Iterable
from typing import Literal

from mgcnn.data.identity import text_key

TaskKind = Literal["binary", "classes", "ranking", "similarity"]

_NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_WHOLE = re.compile(r"\+?(-?(?:0|[1-9]\d*))(?:[.,]0*)?", re.ASCII)
_THOUSANDS = re.compile(r"[+−-]?[1-9]\d{0,2}[.,]\d{3}")
_TRUTHS = dict.fromkeys(("1", "true", "yes", "y", "t"), True) | dict.fromkeys(
    ("0", "false", "no", "n", "f"), False
)
_POSITIVE = re.compile(
    r"\+|(is ?)?(pos(itive)?|paraphrased?|dup(licate)?|match(ed)?|same|similar|equivalent|equal|relevant"
    r"|related|entail(ment|s|ed)|correct|coherent|ja|oui|s[ií]|wahr|vrai|verdadero)"
)
_NEGATIVE = re.compile(
    r"-1?|neg(ative)?|different|distinct|mismatch|dissimilar|irrelevant|unrelated|incorrect|incoherent"
    r"|nein|falsch|faux|falso|(not?|non)( .+)?"
)
_MISSING = frozenset({"na", "n/a", "#n/a", "nan", "null", "none", "?"})


def class_key(label: str) -> str:
    """Equal for the spellings of one class: `Yes` and `yes`, `1` and `1.0`, but not `007` and `7`."""
    key = text_key(label).replace("−", "-")
    return whole[1] if (whole := _WHOLE.fullmatch(key)) else key


def number(label: str) -> float | None:
    key = class_key(label).removesuffix("%").rstrip()
    if not _NUMBER.fullmatch(key):
        return None
    value = float(key.replace(",", ".")) / (100 if "%" in label else 1)
    return value if math.isfinite(value) else None


def truth(label: str) -> bool | None:
    """The value of 1/0, true/false or yes/no."""
    return _TRUTHS.get(class_key(label))


def is_value(label: str) -> bool:
    return number(label) is not None or truth(label) is not None


def polarity(label: str) -> bool | None:
    """Like `truth`, and it also knows names such as `duplicate` and `not_duplicate`."""
    if (value := truth(label)) is not None:
        return value
    words = re.sub(r"(?<=\w)[_-]", " ", class_key(label))
    if _POSITIVE.fullmatch(words):
        return True
    return False if _NEGATIVE.fullmatch(words) else None


def ambiguous_numbers(labels: Iterable[str]) -> set[str]:
    """Those of one file's labels, such as `1,250`, whose mark may be a decimal one or divide thousands."""
    numbers = {label for label in set(labels) if number(label) is not None}
    either = set(filter(_THOUSANDS.fullmatch, numbers))
    marks = {mark for label in numbers - either for mark in ".," if mark in label}  # surely decimal
    return {label for label in either if (marks != {","} if "," in label else marks == {","})}


def placeholders(labels: Iterable[str], no_label: str | int | None = None) -> set[str]:
    """Those of one file's labels that stand for "no label", as the user's `no_label` does."""
    keys = {label: class_key(label) for label in set(labels)}
    present = set(keys.values())
    absent = {"", class_key("" if no_label is None else str(no_label))}
    if "+" not in present:
        absent.add("-")
    # Among names, `NA` or `none` may well be a class. Among numbers it can't be.
    rest = present - absent - _MISSING
    if rest and all(map(is_value, rest)):
        absent |= _MISSING
    if rest == {"-1"}:  # as in GLUE's test files
        absent.add("-1")
    return {label for label, key in keys.items() if key in absent}
