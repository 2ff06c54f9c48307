"""A workbook stores 501 and shows 00501. This applies its number formats (ECMA-376, part 1, 18.8.31)."""

import operator
import re
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise, takewhile
from typing import Any

from mgcnn.files.tables.records import cell_text

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|AM/PM|A/P|E[+-]|y+|m+|d+|h+|s+|(?<=s)\.0+|.', re.IGNORECASE
)
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIGITS = ("0", "#", "?")
# These two follow the reader's own country, which the file doesn't record.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}


def displayed(value: Any, code: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    sections = _sections(_LOCAL_DATES.get(code, code))
    if isinstance(value, str):  # the last section may frame a text
        frame = sections[-1] if "@" in sections[-1] else ["@"]
        return "".join(value if token == "@" else _literal(token) for token in frame)
    if isinstance(value, timedelta) and value.days < 0:
        return "-" + displayed(-value, code)
    if not isinstance(value, int | float):
        is_foreign = any(token.lower() in ("e", "g", "b", "general") for token in sections[0])  # as an era is
        return cell_text(value) if is_foreign or type(value) is date else _time(value, sections[0]).strip()
    # The sections are for positive numbers, negative ones and zero, unless they state their conditions.
    usual = [">" if len(sections) > 2 else ">=", "<"]
    for place, tokens in enumerate(sections[:3]):
        stated = _CONDITION.search("".join(tokens))
        sign, bound = stated.groups() if stated else (usual[min(place, 1)], "0")
        if _COMPARE.get(sign, operator.ne)(value, float(bound)):
            break
    has_own_sign = place == 1 and not _CONDITION.search(code)
    number = Decimal(value if isinstance(value, int) else f"{value:.15g}")  # Excel keeps 15 digits
    # A format may hide a value, but it is the user's all the same.
    return "-" * (value < 0 and not has_own_sign) + _number(abs(number), tokens).strip() or f"{number:f}"


@lru_cache(1024)
def _sections(code: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(code):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _literal(token: str) -> str:
    if token.startswith("[$"):  # a currency, before its locale
        return token[2:-1].partition("-")[0]
    return {'"': token[1:-1], "\\": token[1:], "[": "", "_": "", "*": ""}.get(token[0], token)


def _number(number: Decimal, tokens: list[str]) -> str:
    places = [index for index, token in enumerate(tokens) if token in _DIGITS]
    if not places:
        return "".join(f"{number:f}" if t.lower() in ("general", "@") else _literal(t) for t in tokens)
    start = places[0] - (tokens[places[0] - 1 : places[0]] == ["."])
    body, after = tokens[start : places[-1] + 1], tokens[places[-1] + 1 :]
    while after[:1] == [","]:  # shows thousands
        number, after = number / 1000, after[1:]
    number *= 100 ** tokens.count("%")
    pattern = "".join(body).upper()
    stated = "".join(takewhile(str.isdecimal, after[1:])) if after[:1] == ["/"] else ""
    if fraction := re.fullmatch(r"([#0]+\\? )?[?#]+/([?#]*)(\d*)", pattern + f"/{stated}" * bool(stated)):
        text = _fraction(number, bool(fraction[1]), len(fraction[2]), fraction[3])
        after = after[bool(stated) + len(stated) :]
    elif scientific := re.fullmatch(r"[#0]+\.?([#0]*)E[+-]0+", pattern):
        text = f"{float(number):.{len(scientific[1])}E}"
    else:
        text = _fixed(number, body)
    return "".join([*map(_literal, tokens[:start]), text, *map(_literal, after)])


def _fraction(number: Decimal, mixed: bool, digits: int, stated: str) -> str:
    below = int(stated) if stated else Fraction(number).limit_denominator(10**digits).denominator
    whole, above = divmod(round(number * below), below) if mixed else (0, round(number * below))
    return f"{whole or ''} {above}/{below}" if above else str(whole)


def _fixed(number: Decimal, body: list[str]) -> str:
    point = body.index(".") if "." in body else len(body)
    before, decimals = body[:point], [token for token in body[point + 1 :] if token in _DIGITS]
    with localcontext(rounding=ROUND_HALF_UP):
        whole, _, fraction = f"{number:.{len(decimals)}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals.count("0"), "0")
    least = len("".join(token for token in before if token in _DIGITS).lstrip("#?"))
    digits = list(whole.lstrip("0").zfill(least))
    if "," in before:
        whole = re.sub(r"\B(?=(\d{3})+$)", ",", "".join(digits))
    else:  # digits fill their places from the right, between any dashes and brackets
        filled = [(digits.pop() if digits else "") if t in _DIGITS else _literal(t) for t in before[::-1]]
        whole = "".join(digits + filled[::-1])
    return whole + "." * bool(fraction) + fraction


def _time(value: Any, tokens: list[str]) -> str:
    epoch = datetime(1899, 12, 30)
    if not isinstance(value, datetime):
        value = datetime.combine(epoch, value) if isinstance(value, time) else epoch + value
    codes = [token.lower() for token in tokens]
    hour = (value.hour - 1) % 12 + 1 if {"am/pm", "a/p"} & set(codes) else value.hour
    month, day = f"{value:%B}", f"{value:%A}"
    seconds, half = int((value - epoch).total_seconds()), "AP"[value.hour >= 12]
    names = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day}
    names |= {"yy": f"{value:%y}", "yyyy": str(value.year), "am/pm": half + "M", "a/p": half}
    names |= {".000"[:size]: f".{value:%f}"[:size] for size in (2, 3, 4)}
    numbers = {"m": value.month, "d": value.day, "h": hour, "s": value.second}
    numbers |= {"[h": seconds // 3600, "[m": seconds // 60, "[s": seconds}
    units = [(index, code.strip("[")[0]) for index, code in enumerate(codes) if re.match(r"\[?[ymdhs]", code)]
    minutes = {b for (_, x), (b, y) in pairwise(units) if x + y == "hm"}
    minutes |= {a for (a, x), (_, y) in pairwise(units) if x + y == "ms"}

    def spelled(index: int, code: str) -> str:
        if found := re.fullmatch(r"(\[?([mdhs]))(\2?)\]?", code):
            count = value.minute if index in minutes and found[1] == "m" else numbers.get(found[1], 0)
            return str(count).zfill(1 + len(found[3]))
        return names.get(code) or _literal(tokens[index])

    return "".join(spelled(index, code) for index, code in enumerate(codes))
