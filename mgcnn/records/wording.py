"""The small changes that decide whether two texts say the same, however alike they look."""

import re
from collections.abc import Callable
from itertools import filterfalse, pairwise, product
from typing import NamedTuple

from rapidfuzz.distance import OSA, Postfix, Prefix

from mgcnn.data.augmentation.english import NEGATIVES
from mgcnn.data.augmentation.lexicon import OPPOSITES
from mgcnn.data.augmentation.numbers import SERIES, SPELLED
from mgcnn.data.augmentation.rules import listing

_NEGATIONS = frozenset(
    NEGATIVES
    + [
        f"{verb}nt"
        for verb in listing("is are was were has have had do does did would could should must ca wo")
    ]
    + listing("unable nicht kein keine keinen nie pas jamais nunca nao niet geen не нет 不 没 未")
)
_NEGATED = re.compile("(?:un|in|im|il|ir|dis|non|de)(.{4,})")
_AS_DIGITS = {word: digits for digits, word in SPELLED.items() if word != "one"}  # which is also a pronoun
_RIVALS = {(a, b) for words in OPPOSITES + SERIES for a in words for b in words if a != b}
_SYMMETRIC = frozenset(listing("and or nor & vs versus with und oder et ou y o e 和 与"))
_ARTICLES = frozenset(listing("a an the my our your"))
_SOURCES, _GOALS = {"from"}, {"to", "into", "onto"}
_FROM_TO = re.compile(r"\bfrom ((?:\S+ ){1,6}?)(?:in|on)?to\b")
_NUMBER = re.compile(r"(?:(?<!\w)[-.]{1,2})?\d+(?:[.,/:]\d+)*")
_IDLE_DECIMALS = re.compile(r"\.0+$")
_CODE = re.compile(r"[\d#+*]")
_LONGEST_COMPARED = 300  # words that differ


class Changes(NamedTuple):
    meaning: bool  # by a number, a sign, a code, a negation, a direction or an opposite
    typo: bool  # and nothing else


def changes(text_a: str, text_b: str, is_word: Callable[[str], bool]) -> Changes:
    """Of two normalised texts. `is_word` tells a word in its own right from what may be a slip."""
    a, b = _words(text_a), _words(text_b)
    if "".join(a) == "".join(b) and _NUMBER.findall(" ".join(a)) == _NUMBER.findall(" ".join(b)):
        return Changes(False, True)  # only the spacing differs
    only_a, only_b = _surpluses(a, b)
    del only_a[_LONGEST_COMPARED:], only_b[_LONGEST_COMPARED:]
    slips = [
        (x, y)
        for x, y in product(only_a, only_b)
        if -2 < len(x) - len(y) < 2 and _is_slip(x, y) and not (is_word(x) and is_word(y))
    ]
    if mended := dict(slips):
        a, only_b = [mended.get(word, word) for word in a], [y for y in only_b if y not in mended.values()]
        only_a = [word for word in only_a if word not in mended]
    return Changes(
        meaning=_other_number(a, b, only_a, only_b)
        or sum(map(_NEGATIONS.__contains__, a)) != sum(map(_NEGATIONS.__contains__, b))
        or _negates(only_a, only_b)
        or _negates(only_b, only_a)
        or _turned(a, b)
        or not _RIVALS.isdisjoint(product(only_a, only_b)),
        typo=a == b and 0 < len(slips) <= 1 + len(a) // 6,
    )


def _words(text: str) -> list[str]:
    words = text.split()
    return [*map(_AS_DIGITS.get, words, words)]


def _surpluses(a: list[str], b: list[str]) -> tuple[list[str], list[str]]:
    """What each has more often than the other. Counters are several times slower."""
    net = dict.fromkeys(a + b, 0)
    for word in a:
        net[word] += 1
    for word in b:
        net[word] -= 1
    return [x for x in net if net[x] > 0], [y for y in dict.fromkeys(b) if net[y] < 0]


def _is_slip(x: str, y: str) -> bool:
    if OSA.distance(x, y, score_cutoff=1) > 1 or not (x + y).isalpha() or (x, y) in _RIVALS:
        return False
    return max(len(x), len(y)) >= 4 or (len(x) == 3 and sorted(x) == sorted(y))


def _negates(words: list[str], stems: list[str]) -> bool:
    return any(found[1] in stems for found in filter(None, map(_NEGATED.fullmatch, words)))


def _numbers(words: list[str]) -> list[str]:
    text = " ".join(filterfalse(str.isalpha, words))  # the pattern is slow to pass over letters
    return sorted([_IDLE_DECIMALS.sub("", number) for number in _NUMBER.findall(text)])


def _other_number(a: list[str], b: list[str], only_a: list[str], only_b: list[str]) -> bool:
    numbers_a, numbers_b = _numbers(a), _numbers(b)
    if numbers_a != numbers_b and all(_surpluses(numbers_a, numbers_b)):
        return True
    if len(only_a) == len(only_b) == 1 and len(a) == len(b):
        x, y = only_a[0], only_b[0]
        # As in "vitamin B" and "vitamin D", "5 mg" and "5 g", or "C" and "C#".
        follows_number = a.index(x) > 0 and a[a.index(x) - 1][-1].isdigit()
        is_short = max(len(x), len(y)) <= (3 if follows_number else 1) and (x + y).isascii()
        is_roman = re.fullmatch("[ivx]+", x + y)
        if is_short or is_roman or ("one" in (x, y) and (x.isdigit() or y.isdigit()) and "1" not in (x, y)):
            return True
    if all(map(str.isalpha, only_a + only_b)):
        return False
    if not {x.rstrip("#+*") for x in only_a}.isdisjoint([y.rstrip("#+*") for y in only_b]):
        return True
    # The same digits may stand in another code, as in fx820w and fx820r.
    whole_a, whole_b = "".join(a), "".join(b)
    new_a = [x for x in filter(_CODE.search, only_a) if x not in whole_b]
    new_b = [y for y in filter(_CODE.search, only_b) if y not in whole_a]
    return bool(new_a and new_b and numbers_a == numbers_b and not all(map(_NUMBER.fullmatch, new_a + new_b)))


def _turned(a: list[str], b: list[str]) -> bool:
    """Whether two things have changed places, as in "from A to B" and "from B to A"."""
    if not ("from" in a and "from" in b) and set(a) - _ARTICLES != set(b) - _ARTICLES:
        return False
    starts = [_FROM_TO.findall(" ".join(words)) for words in (a, b)]
    if all(starts) and sorted(starts[0]) != sorted(starts[1]) and sorted(a) == sorted(b):
        return True
    a, b = _without_articles(a), _without_articles(b)
    ends_a, ends_b = ((_after(words, _SOURCES), _after(words, _GOALS)) for words in (a, b))
    if ends_a[0] & ends_b[1] and ends_a[1] & ends_b[0] and ends_a != ends_b:
        return True
    return _has_turned_pivot(a, b)


def _without_articles(words: list[str]) -> list[str]:
    """One that no noun follows is a name, as in "from A to B"."""
    return [x for x, y in pairwise([*words, "to"]) if x not in _ARTICLES or y in _GOALS | _SOURCES]


def _has_turned_pivot(a: list[str], b: list[str]) -> bool:
    """X P Y against Y P X, where the rest is the same."""
    if a == b or len(a) > _LONGEST_COMPARED or sorted(a) != sorted(b):
        return False
    start, end = Prefix.similarity(a, b), Postfix.similarity(a, b)
    # The two may share words, as "my card" and "my bank" do, so the stretch that differs can be too short.
    for before, after in product(range(min(start, 2) + 1), range(min(end, 2) + 1)):
        c, d = (words[start - before : len(words) - end + after] for words in (a, b))
        for x in range(1, len(c) - 1):
            for y in range(1, len(c) - x) if c[:x] == d[-x:] else ():
                if (
                    c[-y:] == d[:y]
                    and (pivot := c[x:-y]) == d[y:-x]
                    and (before + after == 0 or pivot[0] in _GOALS)
                ):
                    return not _SYMMETRIC.issuperset(pivot)
    return False


def _after(words: list[str], markers: set[str]) -> set[str]:
    return {following for word, following in pairwise(words) if word in markers}
