"""From columns to fields: what each holds, which are row ids, and which of two tables' go together."""

import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from statistics import median
from typing import Literal

import numpy as np

from mgcnn.data.cells import cell_content
from mgcnn.files.tables.records import plain_name
from mgcnn.search.ngrams import BUCKETS, CharNgrams
from mgcnn.search.normalisation import bare_words, folded_lines

Kind = Literal["prose", "name", "code", "number", "date"]
Cells = dict[str, list[str]]  # by column

_SAMPLE = 1000
_MOST = 0.8  # of a column's values, which make its kind
_LEAST_LIKENESS = 0.1  # of two columns with different names
_PLACEHOLDER = re.compile(r"n/?a|n\.a\.|nan|nat|null|none|unknown|<na>|[-–—?.]*", re.IGNORECASE)
_AMOUNT = re.compile(r"(?:[$€£¥] ?)?([+−-]?(?:[1-9][\d.,]*|0(?:[.,]\d+)?))(?: ?[$€£%])?", re.ASCII)
_DECIMALS = re.compile(r"[.,](\d\d?|\d{4,})$|(?<=\b0)[.,](\d+)$|\.(\d+)$")
_MONTH = r"\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_DAY = r"\d\d?(st|nd|rd|th)?"
_DATE = re.compile(
    rf"(\d{{4}}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.](\d\d){{1,2}}|{_MONTH} {_DAY},? \d{{4}}"
    rf"|{_DAY}[ .-]+{_MONTH}[ ,-]+(\d\d){{1,2}})([ T]\d\d?:\d\d.*)?",
    re.IGNORECASE,
)
_SERIAL = re.compile(r"[1-6]\d{4}(\.\d+)?", re.ASCII)  # from 1927 to 2091
_DAY_FIRST = re.compile(r"(1[3-9]|[23]\d)[-/.]\d\d?[-/.]|\d\d?\.\d\d?\.")
_ID_NAME = re.compile(r"(^|[\W_])(?i:id|uuid|guid|key|index)$|[a-z]I[dD]$")
_GENERATED = re.compile(r"[\da-fA-F-]{16,}|\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d\S*")
_LONG_NUMBER = re.compile(r"\d{5,}(\.0)?")
_CODE = re.compile(r"(?=.{1,24}$)(?!.*([^\W\d]{4} | [^\W\d]{4})).*\d.*")  # a digit, and no word beside it
_SENTENCE_END = re.compile(r"[.?!]$")
_COUNTER = re.compile(r"(\D*)(\d{1,15})(?:\.0)?")


@dataclass(frozen=True)
class Field:
    """A column of each table. One that the other table lacks counts only as part of the whole row."""

    left: str | None
    right: str | None
    kind: Kind
    day_first: tuple[bool, bool] = (False, False)  # how each table writes dates such as 3/4/2020

    @property
    def name(self) -> str:
        return self.left or self.right or ""

    @property
    def is_shared(self) -> bool:
        return self.left is not None and self.right is not None

    @property
    def is_text(self) -> bool:
        return self.kind in ("name", "prose")

    def values(self, cells: Sequence[str], side: int) -> list[str]:
        """The cells as they are compared, so that two spellings of a value are equal. A blank is ""."""
        if not cells:
            return []
        contents = [_content(cell) for cell in cells]
        if self.kind == "date":
            contents = [_iso_date(text, self.day_first[side]) for text in contents]
        lines = folded_lines(contents)
        if self.kind in ("code", "date"):
            lines = re.sub(r"(?m)(?<=\d)\.0$", "", lines)  # as a spreadsheet leaves whole numbers
        plain = [" ".join(line.split()) for line in bare_words(lines).split("\n")]
        if self.kind in ("code", "date"):
            plain = [re.sub(r" |^\+" if self.kind == "code" else "-", "", text) for text in plain]
        elif self.kind == "number":
            plain = [_plain_amount(text) or other for text, other in zip(contents, plain, strict=True)]
        return [value or text for value, text in zip(plain, contents, strict=True)]


def choose_fields(left: Cells, right: Cells | None) -> list[Field]:
    """The fields of one table or of two, without empty columns and row ids."""
    tables = [left] if right is None else [left, right]
    samples = [{name: found for name in table if (found := _sample(table[name]))} for table in tables]
    names = [
        [name for name in sample if not _counts_rows(name, table[name])] or list(sample)
        for sample, table in zip(samples, tables, strict=True)
    ]
    partners = {name: name for name in names[0]} if right is None else _partners(names, samples)
    fields = []
    for a, b in [(a, partners.get(a)) for a in names[0]] + [(None, b) for b in names[-1]]:
        if a is None and b in partners.values():
            continue
        values = [samples[0].get(a, []) if a else [], samples[-1].get(b, []) if b else []]
        kind = _kind(values[0] + values[1])
        first, second = (kind == "date" and any(map(_DAY_FIRST.match, side)) for side in values)
        fields.append(Field(a, b, kind, (first, second)))
    return [field for field in fields if not _is_key(field, left, right)] or fields


def may_be_key(name: str, cells: list[str]) -> bool:
    """Whether a few rows more or fewer could decide if this column is left out as a row id."""
    if 2 * len(set(cells)) < len(cells):
        return False
    values = _sample(cells)
    is_numbered = all(_COUNTER.fullmatch(value) or _GENERATED.fullmatch(value) for value in values)
    return bool(_ID_NAME.search(name)) or is_numbered or _kind(values) == "code"


def _content(cell: str) -> str:
    text = cell_content(cell)
    return "" if len(text) < 8 and _PLACEHOLDER.fullmatch(text) else text


def _sample(cells: list[str]) -> list[str]:
    """Some distinct values, the same in whatever order the rows come."""
    distinct = sorted(set(cells))
    return list(filter(None, map(_content, distinct[:: 1 + len(distinct) // _SAMPLE])))


def _kind(values: list[str]) -> Kind:
    def most(test: Callable[[str], object]) -> bool:
        return sum(bool(test(value)) for value in values) >= _MOST * len(values)

    # A spreadsheet leaves some dates as its count of days. Alone, those could be any numbers.
    is_dated = 10 * sum(bool(_DATE.fullmatch(value)) for value in values) >= len(values)
    if is_dated and most(lambda value: _DATE.fullmatch(value) or _SERIAL.fullmatch(value)):
        return "date"
    if most(_plain_amount):
        # Long whole numbers, such as postal codes and phone numbers, are mistyped and not nearly equal.
        return "code" if most(_LONG_NUMBER.fullmatch) else "number"
    if most(_CODE.fullmatch):
        return "code"
    words = median(len(line.split()) for line in folded_lines(values).split("\n"))
    is_prose = words > 4 or median(map(len, values)) > 40 or (words > 2 and most(_SENTENCE_END.search))
    return "prose" if is_prose else "name"


def _plain_amount(text: str) -> str:
    """`$1,299.50` and `1.299,5` are both 1299.5. Anything but an amount gives ""."""
    if not (found := _AMOUNT.fullmatch(text)):
        return ""
    whole, decimals = found[1], ""
    if point := _DECIMALS.search(whole):
        whole, decimals = whole[: point.start()], point[0][1:].rstrip("0")
    if not re.fullmatch(r"\D?(\d+|\d{1,3}(,\d{3})+|\d{1,3}(\.\d{3})+)", whole) or len(whole) > 30:
        return ""
    return re.sub("[+.,]", "", whole).replace("−", "-") + ("." + decimals if decimals else "")


def _iso_date(text: str, day_first: bool) -> str:
    if _SERIAL.fullmatch(text):
        moment = datetime(1899, 12, 30) + timedelta(seconds=round(float(text) * 86_400))
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    if not _DATE.fullmatch(text) or re.fullmatch(r"\d{4}-\d\d-\d\d", text):
        return text
    from dateutil.parser import parse

    with suppress(ValueError, OverflowError):
        moment = parse(
            text, default=datetime.min, dayfirst=day_first and not text[:4].isdigit(), ignoretz=True
        )
        return moment.isoformat(" ").removesuffix(" 00:00:00")
    return text


def _counts_rows(name: str, cells: list[str]) -> bool:
    """Whether it holds numbers such as 1, 2, 3 or R-17, R-18, each once and with few gaps."""
    if len(set(cells)) < len(cells):
        return False
    parts = [found for cell in cells if (found := _COUNTER.fullmatch(cell.strip()))]
    if len(parts) < len(cells) or len({found[1] for found in parts}) > 1:
        return False
    numbers = [int(found[2]) for found in parts]
    # A few years or sizes in a row are no ids.
    is_likely = len(cells) >= 10 or min(numbers) <= 1 or _ID_NAME.search(name)
    return bool(is_likely) and max(numbers) - min(numbers) < 4 * len(cells)


def _is_key(field: Field, left: Cells, right: Cells | None) -> bool:
    """Whether no two rows share a value of this id, code or time, which then only tells rows apart."""
    columns = [left.get(field.left or "", [])] + ([] if right is None else [right.get(field.right or "", [])])
    cells = [cell for column in columns for cell in column]
    is_unnamed_key = len(cells) >= 10 and field.is_shared and field.kind == "code"
    if not (is_unnamed_key or _ID_NAME.search(field.name) or all(map(_GENERATED.fullmatch, cells[:_SAMPLE]))):
        return False
    return len(set(cells)) == len(cells) and len(set(field.values(cells, 0))) == len(cells)


def _partners(names: list[list[str]], samples: list[dict[str, list[str]]]) -> dict[str, str]:
    """Each left column's right one: that of the same name, or else the one whose values are most alike."""
    from scipy.optimize import linear_sum_assignment

    if max(map(len, names)) == 1 or not all(names):
        return dict(zip(*names, strict=False))
    values = [sample[name] for side, sample in zip(names, samples, strict=True) for name in side]
    kinds = np.array([_kind(column) for column in values])
    texts = [" ".join(value[:200] for value in column) for column in values]
    vectors, count = CharNgrams(np.zeros(BUCKETS), 0).encode(texts), len(names[0])
    likeness = (vectors[:count] @ vectors[count:].T).toarray()
    is_text = np.isin(kinds, ("name", "prose"))
    same_kind = kinds[:count, None] == kinds[count:]
    likeness *= is_text[:count, None] == is_text[count:]
    # Dates and amounts may be spelled in other ways, so their kind is enough.
    likeness += 0.05 * same_kind + _LEAST_LIKENESS * (same_kind & np.isin(kinds[count:], ("date", "number")))
    for (i, j), _ in np.ndenumerate(likeness):
        a, b = plain_name(names[0][i]), plain_name(names[1][j])
        if a and b and not re.fullmatch(r"column\d+", a):
            likeness[i, j] += 2 if a == b else 0.2 * (a in b or b in a)
    likeness[likeness < _LEAST_LIKENESS + 0.05] = 0
    rows, columns = linear_sum_assignment(likeness, maximize=True)
    return {names[0][i]: names[1][j] for i, j in zip(rows, columns, strict=True) if likeness[i, j]}
