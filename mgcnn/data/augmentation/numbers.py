"""Other numbers, and other ways to write the same one."""

import re
from random import Random

from mgcnn.data.augmentation.rules import alternatives, any_of, listing, rewrite, substitute, word_sets

_CARDINALS = listing("""
    one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen twenty thirty forty fifty sixty seventy eighty ninety
    """)
_DIGITS = [str(value) for value in (*range(1, 20), *range(20, 100, 10))]
_ORDINALS = listing("first second third fourth fifth sixth seventh eighth ninth tenth")
SERIES = [
    _CARDINALS[:12],
    _CARDINALS[9:],
    _ORDINALS,
    *word_sets("""
        dozen/hundred/thousand/million/billion/trillion, dozens/hundreds/thousands/millions/billions,
        once/twice/thrice, half/double/triple, minute/hour/day/week/month/year/decade/century,
        seconds/minutes/hours/days/weeks/months/years/decades/centuries, yesterday/today/tomorrow,
        monday/tuesday/wednesday/thursday/friday/saturday/sunday,
        january/february/april/june/july/august/september/october/november/december
        """),
]
NUMBER_WORDS = frozenset(_CARDINALS + _ORDINALS)
SPELLED = dict(zip(_DIGITS, _CARDINALS, strict=True))
_SMALL_NUMBER = r"(?<!\S)(1?[1-9]|[1-9]0)(?= [a-z])"


def _other_digit(found: re.Match[str], rng: Random) -> str:
    return str((int(found[0]) + rng.randrange(1, 10)) % 10)


def _other_number(found: re.Match[str], rng: Random) -> str:
    value = int(found[0])
    return str(rng.choice([value + 1, abs(value - 1), 2 * value + 2, rng.randint(value + 1, 10 * value + 9)]))


def _another_of_the_text(found: re.Match[str], rng: Random) -> str:
    """Such a change brings in no new token, and is the hardest to see."""
    return rng.choice(re.findall("[0-9]+", found.string))


def _other_in_words(found: re.Match[str], rng: Random) -> str:
    return rng.choice([word for digits, word in SPELLED.items() if digits != found[0]])


other_digits = any_of(
    rewrite(r"[0-9]+", _another_of_the_text),
    rewrite(r"[0-9]", _other_digit),
    rewrite(r"(?<![0-9])[0-9]", _other_digit),
    rewrite(r"(?<![0-9])[1-9][0-9]{0,8}(?![0-9])", _other_number, _other_number, r"\g<0>0"),
)
other_sign = any_of(
    rewrite(r"(?<!\S)(?=[0-9])", "-"),
    rewrite(r"(?<!\S)-(?=[0-9])", "", "+"),
    rewrite(r"(?<![0-9][.,/])\b([0-9]+)([0-9]+)\b(?![.,/][0-9])", r"\1.\2", r"\1.\2", r"\1/\2"),
    rewrite(r"(?<=[0-9])[./](?=[0-9]{1,2}\b)", ""),
    rewrite(r"(?<!\S)[B-HJ-Z](?=[?,]?(?!\S))", r"\g<0>#", r"\g<0>++", r"\g<0>+"),
    rewrite(r"[$€£](?=[0-9])", *"$€£"),
)
# Few texts have a place for a sign, so most get one first.
with_place_for_sign = rewrite(
    r"^(?=\S)|(?<=\w)(?= \w|[.?!]?$)",
    lambda found, rng: (" {}" if found.start() else "{} ").format(
        rng.choice([rng.randint(1, 99), rng.randint(10, 999), f"${rng.randint(1, 99)}", rng.choice("BCDFGR")])
    ),
)
_other_word = substitute(alternatives(SERIES))
other_number_word = any_of(_other_word, _other_word, rewrite(_SMALL_NUMBER, _other_in_words))
same_number = any_of(
    rewrite(_SMALL_NUMBER, lambda found, _: SPELLED[found[0]]),
    substitute({word: [digits] for digits, word in SPELLED.items() if digits != "1"}),
    rewrite(r"(?<=[0-9]) ?%", " percent", " per cent"),
    rewrite(r"(?<=[0-9]) per ?cent\b", "%"),
)
