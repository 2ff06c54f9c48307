"""JSON Lines: one object a line."""

import json
import re
from collections.abc import Iterator
from itertools import accumulate
from typing import Any

from mgcnn.errors import InputError
from mgcnn.files.lines import Line
from mgcnn.files.tables.records import CountedWarning, Grid, Record, cell_text, peek, plain_name

MAX_DEPTH = 100

_START = re.compile(r"""\s*(\{\s*(["'}{]|$)|\[\s*")""")
_ARRAY = re.compile(r"\s*\[\s*([{\[\]]|$)")
_STRING = re.compile(r'"(?:[^"\\]++|\\.)*+"?')
_SURROGATE = re.compile("[\ud800-\udfff]")
_CURE = 'Write one object a line, as in {"text_a": "...", "text_b": "...", "label": 1}.'


def is_json(sample: list[Line], source: str) -> bool:
    """Looks past a comment or a Markdown fence, so that the message will be about that line."""
    lines = (line for line in sample if line[1].strip() and not line[1].startswith(("# ", "//", "```")))
    number, text = next(lines, (0, ""))
    if _ARRAY.match(text):
        raise InputError(
            f"{source}, line {number}: this is a JSON array, and JSON is read as one object a line. "
            "Convert it with: jq -c '.[]' FILE"
        )
    return bool(_START.match(text))


def read_json_lines(lines: Iterator[Line], source: str) -> Grid:
    """The columns are the keys of the first objects."""
    sample, lines = peek(line for line in lines if line[1].strip())
    names: dict[str, None] = {}
    plain: dict[str, str] = {}
    for number, text in sample:
        keys = _parse(text, number, source)
        for key in keys:
            # Another spelling of a known key is that key, unless one object holds both.
            if (known := plain.setdefault(plain_name(key), key)) == key or known in keys:
                names[key] = None
        if len(names) > 10_000:
            raise InputError(f"{source}, line {number}: there are more than 10,000 different keys. {_CURE}")
    return Grid(source, _records(lines, names, plain, source), list(names))


def _records(
    lines: Iterator[Line], names: dict[str, None], plain: dict[str, str], source: str
) -> Iterator[Record]:
    late = CountedWarning(source, "ignored keys that the first rows lack, in {}, starting here.")
    for number, text in lines:
        values = _parse(text, number, source)
        if not values.keys() <= names.keys():
            values = {k if k in names else plain.get(plain_name(k), k): v for k, v in values.items()}
            if not values.keys() <= names.keys():
                late.add(number)
        cells = [cell_text(values.get(name)) for name in names]
        if "\\ud" in text or "\\uD" in text:  # half an emoji, left by a cut, can't be encoded
            cells = [type(cell)(_SURROGATE.sub("\ufffd", cell)) for cell in cells]
        yield number, cells
    late.report()


def _parse(text: str, number: int, source: str) -> dict[str, Any]:
    if text.count("[") + text.count("{") > MAX_DEPTH and _is_too_deep(text):
        raise InputError(f"{source}, line {number}: the JSON is nested more than {MAX_DEPTH} deep. {_CURE}")
    try:
        values = json.loads(text)
    except ValueError as error:
        reason = f"{error.msg}: column {error.pos + 1}" if isinstance(error, json.JSONDecodeError) else error
        raise InputError(
            f"{source}, line {number}: this is not a line of JSON ({reason}). {_CURE}"
        ) from error
    if not isinstance(values, dict):
        raise InputError(f"{source}, line {number}: this is not a JSON object. {_CURE}")
    return values


def _is_too_deep(text: str) -> bool:
    brackets = re.finditer(r"[\[\]{}]", _STRING.sub("", text))
    return any(depth > MAX_DEPTH for depth in accumulate(1 if found[0] in "[{" else -1 for found in brackets))
