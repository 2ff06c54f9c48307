"""A workbook stores 501 and shows 00501. This applies its number formats (ECMA-376, part 1, 18.8.31)."""

import datetime
import operator
import re
from decimal import ROUND_HALF_UP, Decimal, localcontext
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any

_TOKEN = re.compile(
    r'"[^"]*"|[\\_*].|\[[^\]]*\]|General|AM/PM|A/P|E[+-]|y+|m+|d+|h+|s+|(?<=s)\.0+|.', re.IGNORECASE
)
_CONDITION = re.compile(r"\[([<>=]+)(-?[\d.]+)\]")
_COMPARE = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "=": operator.eq}
_DIGITS = ("0", "#", "?")
# These two follow the reader's own country, which the file doesn't record.
_LOCAL_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd h:mm"}
_MONTHS = "January February March April May June July August September October November December"
_DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"


def displayed(value: Any, code: str) -> str:
    if isinstance(value, bool):
        return str(value).upper()
    sections = _sections(_LOCAL_DATES.get(code, code))
    if not isinstance(value, int | float):
        return (str(value) if code == "General" else _time(value, sections[0])).strip()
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
        sections.append([]) if token == ";" else sections[-1].append(token)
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
    if fraction := re.fullmatch(r"([#0]+\\? )?[?#]+/([?#]*)(\d*)", pattern + "".join(after)):
        return _fraction(number, bool(fraction[1]), len(fraction[2]), fraction[3])
    if scientific := re.fullmatch(r"[#0]+\.?([#0]*)E[+-]0+", pattern):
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
    digits = list(whole.lstrip("0").zfill(before.count("0")))
    if "," in before:
        whole = re.sub(r"\B(?=(\d{3})+$)", ",", "".join(digits))
    else:  # digits fill their places from the right, between any dashes and brackets
        filled = [(digits.pop() if digits else "") if t in _DIGITS else _literal(t) for t in before[::-1]]
        whole = "".join(digits + filled[::-1])
    return whole + "." * bool(fraction) + fraction


def _time(value: Any, tokens: list[str]) -> str:
    epoch = datetime.datetime(1899, 12, 30)
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(epoch, value)
    elif isinstance(value, datetime.timedelta):
        value = epoch + value
    elif not isinstance(value, datetime.datetime):
        value = datetime.datetime.combine(value, datetime.time())
    codes = [token.lower() for token in tokens]
    hour = (value.hour - 1) % 12 + 1 if {"am/pm", "a/p"} & set(codes) else value.hour
    month, day = _MONTHS.split()[value.month - 1], _DAYS.split()[value.weekday()]
    seconds, half = int((value - epoch).total_seconds()), "AP"[value.hour >= 12]
    names = {"mmm": month[:3], "mmmm": month, "mmmmm": month[0], "ddd": day[:3], "dddd": day}
    names |= {"yy": f"{value:%y}", "yyyy": str(value.year), "am/pm": half + "M", "a/p": half}
    numbers = {"m": value.month, "d": value.day, "h": hour, "s": value.second}
    numbers |= {"[h": seconds // 3600, "[m": seconds // 60, "[s": seconds}
    units = [(index, code.strip("[")[0]) for index, code in enumerate(codes) if re.match(r"\[?[ymdhs]", code)]
    minutes = {b for (_, x), (b, y) in pairwise(units) if x + y == "hm"}
    minutes |= {a for (a, x), (_, y) in pairwise(units) if x + y == "ms"}

    def spelled(index: int, code: str) -> str:
        if found := re.fullmatch(r"(\[?([mdhs]))(\2?)\]?", code):
            count = value.minute if index in minutes and found[1] == "m" else numbers.get(found[1], 0)
            return str(count).zfill(1 + len(found[3]))
        return (
            f".{value:%f}"[: len(code)]
            if code.startswith(".0")
            else names.get(code) or _literal(tokens[index])
        )

    return "".join(spelled(index, code) for index, code in enumerate(codes))
