"""JSON: one object a line, or one array of objects."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from mgcnn.errors import InputError
from mgcnn.files.display import quoted
from mgcnn.files.lines import Line
from mgcnn.files.tables.records import Grid, Nested, Record, limited, peek

MAX_ARRAY = 1 << 28  # unlike lines, an array is read whole
MAX_KEYS = 10_000

_START = re.compile(r"""\s*(\{\s*(["'}{]|$)|\[\s*(["{]|\[\s*(["{\[]|-?\d[\d.]*,)|\]?\s*$))""")
_SURROGATE = re.compile("[\ud800-\udfff]")
_CURE = 'Write one object a line, as in {"text_a": "...", "text_b": "...", "label": 1}, or an array of them.'

_Objects = Iterable[tuple[int, dict[str, Any]]]


class _Number(str):
    """A number as the file spells it, so that 1.10 stays 1.10."""


_DECODER = json.JSONDecoder(parse_float=_Number, parse_int=_Number, parse_constant=lambda name: None)


def is_json(sample: list[Line]) -> bool:
    """Looks past a comment or a Markdown fence, so that the message will be about that line."""
    texts = (text for _, text in sample if text.strip() and not text.startswith(("# ", "//", "```")))
    return bool(_START.match(next(texts, "")))


def read_json(lines: Iterator[Line], lines_with_keys: Iterable[Line], source: str) -> Grid:
    """The columns are the keys of the array's objects, or else those in `lines_with_keys`."""
    sample, lines = peek(lines)
    if next(text for _, text in sample if text.strip()).lstrip().startswith("["):
        objects = with_keys = _array(lines, source)
    else:
        objects, with_keys = _lines(lines, source), _lines(lines_with_keys, source)
    columns: dict[str, int] = {}
    names: list[str] = []
    by_spelling: dict[str, str] = {}
    for number, values in with_keys:
        for key in [key for key in values if key not in columns]:
            # A known key in another case is that key, unless one object holds both.
            if (known := by_spelling.setdefault(key.strip().casefold(), key)) in values:
                names.append(key)
            columns[key] = len(names) - 1 if known in values else columns[known]
        if len(names) > MAX_KEYS:
            raise InputError(f"{source}, line {number}: there are over {MAX_KEYS:,} different keys. {_CURE}")
    return Grid(source, _records(objects, columns, len(names), source), list(map(_text, names)))


def _records(objects: _Objects, columns: dict[str, int], width: int, source: str) -> Iterator[Record]:
    for number, values in objects:
        cells = [""] * width
        for key, value in values.items():
            if key not in columns or cells[columns[key]]:
                problem = "stands twice, in another case" if key in columns else "is new, far down a pipe"
                cure = "Give the first object every key, as the others spell it."
                raise InputError(f"{source}, line {number}: the key {quoted(key)} {problem}. {cure}")
            cells[columns[key]] = _text(value)
        yield number, cells


def _lines(lines: Iterable[Line], source: str) -> _Objects:
    for number, text in limited(lines, source):
        if text.strip():
            yield number, _object(_parse(text.rstrip(), number, source), f"{source}, line {number}")


def _array(lines: Iterable[Line], source: str) -> _Objects:
    parts, size = [], 0
    for _, text in lines:
        parts.append(text)
        if (size := size + len(text)) > MAX_ARRAY:
            raise InputError(f"{source}: a JSON array can hold up to 256 MB. Write one object a line.")
    items = enumerate(_parse("".join(parts), 1, source), 1)
    return [(number, _object(item, f"{source}, item {number}")) for number, item in items]


def _parse(text: str, number: int, source: str) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        place = f"{source}, line {number + error.lineno - 1}"
        raise InputError(f"{place}: this is not JSON ({error.msg}: column {error.colno}). {_CURE}") from error
    except RecursionError as error:
        raise InputError(f"{source}, line {number}: the JSON is nested too deep. {_CURE}") from error


def _object(value: Any, place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"{place}: this is not a JSON object. {_CURE}")
    return value


def _text(value: Any) -> str:
    text = "" if value is None else str(value) if isinstance(value, str) else _spelled(value)
    text = _SURROGATE.sub("\ufffd", text)  # half an emoji, left by a cut, can't be encoded
    return Nested(text) if isinstance(value, list | dict) else text


def _spelled(value: Any, depth: int = 0) -> str:
    """`json.dumps` would put quotes around our numbers."""
    if isinstance(value, list) and depth < 100:
        return f"[{', '.join(_spelled(item, depth + 1) for item in value)}]"
    if isinstance(value, dict) and depth < 100:
        return f"{{{', '.join(f'{_spelled(k)}: {_spelled(v, depth + 1)}' for k, v in value.items())}}}"
    return value if isinstance(value, _Number) else json.dumps(value, ensure_ascii=False)
