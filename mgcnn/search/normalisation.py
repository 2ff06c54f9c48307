"""What search overlooks in a text, and what it must not.

A saved index holds embeddings and n-gram counts of normalised texts, so a change here is a new format.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable

from anyascii import anyascii

from mgcnn.data.identity import text_key

_SUPERSCRIPTS = re.compile("[⁰¹²³⁴-⁹⁺⁻]+")
_BEYOND_ASCII = re.compile(r"([^\0-\x7f][^\n]*)")  # and the rest of its line
_PLAIN_MARKS = dict(zip("−⁄∕‘’ʼ′´“”″٫٬", "-//'''''\"\"\".,", strict=True))
# Punctuation is idle unless it changes what a word or a number says.
_IDLE_MARK = re.compile(
    r"""[!"#%&'()*,\-./:;?@\[\\\]_{}]
    (?! (?<=\d[,:*]) \d )                       # 1,5  10:30  2*3
    (?! (?<=[^\W_][-./'_]) [^\W_] )             # 2.5  1/2  PS-LX350H  don't
    (?! (?<![\w.-].) (?<=[-.]) [.$€£]? \d )     # -18  .5  -$5
    (?! (?<=[\s$€£-]\.) \d )                    # -.5
    (?<! \d[%'"] ) (?<! \d\ % )                 # 5%  6'
    (?! (?<=\b[a-hj-zA-HJ-Z][#*-]) (?![\w-]) )  # C#  A*  O-
    """,
    re.VERBOSE,
)
# Marks that are as often left out. Those in 2.5, 1/2 and 1-2 are not among them.
_JOINER = re.compile(
    r"""[-./'_,] (?:
    (?<=[^\W\d].) \b | (?<=\d.) (?=[^\W\d])  # PS-LX350H
    | (?<=\d\d\d-) (?=\d) | (?<=\d-) (?=\d\d\d)  # 555-1234
    | (?<=,) (?=\d\d\d(?!\d))  # 1,000
    | (?<=_) )""",
    re.VERBOSE,
)


class Translation(dict[int, str]):
    """A table for `str.translate` that fills as characters are met."""

    def __init__(self, translate: Callable[[str], str]) -> None:
        self._translate = translate

    def __missing__(self, code: int) -> str:
        self[code] = translated = self._translate(chr(code))
        return translated

    def lines(self, texts: Iterable[str]) -> str:
        """A line for each text. Python translates pure ASCII much faster, so the rest is set apart."""
        joined = "\n".join([text.replace("\n", " ") for text in texts])
        return "".join([run.translate(self) for run in _BEYOND_ASCII.split(joined)])


def copy_key(text: str) -> str:
    """Equal for copies, which alone score 1. Unicode's own folding would make 10² a copy of 102."""
    return text_key(text if text.isascii() else _SUPERSCRIPTS.sub(r"^\g<0>", text))


def plain_character(character: str) -> str:
    """Decomposed, with nothing invisible, and with digits and marks in ASCII."""
    decomposed = _PLAIN_MARKS.get(character) or unicodedata.normalize("NFKD", character)
    if _SUPERSCRIPTS.match(character):
        decomposed = "^" + decomposed
    elif unicodedata.decomposition(character).startswith("<fraction>"):
        decomposed = " " + decomposed  # 1½ is not 11/2
    return "".join(map(_plain_mark, decomposed))


def _plain_mark(character: str) -> str:
    category = unicodedata.category(character)
    if category in ("Cf", "Cs") or "\ufe00" <= character <= "\ufe0f":  # the last choose an emoji's style
        return ""
    if category == "Cc" and character != "\n":
        return " "
    if category == "Nd":
        return str(unicodedata.decimal(character))
    if category[0] == "P" and not character.isascii() and character not in "‰‱§":
        return _PLAIN_MARKS.get(character, "-" if category == "Pd" else ";")
    return _PLAIN_MARKS.get(character, character)


def without_accents(decomposed: str) -> str:
    """Also with Latin letters such as ł and ı in ASCII. The stroke of ≠ is no accent."""
    return "".join(
        anyascii(character) if unicodedata.name(character, "").startswith("LATIN") else character
        for character in decomposed
        if not "\u0300" <= character <= "\u036f" or character == "\u0338"
    )


def without_idle_marks(plain: str) -> str:
    return _IDLE_MARK.sub(" ", plain)


def _fold(character: str) -> str:
    folded = without_accents("".join(map(plain_character, plain_character(character).casefold())))
    return "".join(f" {part} " if _is_a_word(part) else part for part in folded)


def _is_a_word(character: str) -> bool:
    return unicodedata.category(character) == "So" or unicodedata.name(character, "").startswith("CJK")


_FOLDED = Translation(_fold)


def folded_lines(texts: Iterable[str]) -> str:
    """A line for each text, in lower case and without accents. A Chinese character or an emoji is a word."""
    return "\n".join([" ".join(line.split()) for line in _FOLDED.lines(texts).split("\n")])


def bare_words(folded: str) -> str:
    """With only the punctuation that can't be left out."""
    return _JOINER.sub("", without_idle_marks(folded))


def words(texts: Iterable[str]) -> list[str]:
    return bare_words(folded_lines(texts)).split()
