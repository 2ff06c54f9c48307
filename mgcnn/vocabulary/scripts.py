"""Which scripts a model can read, and how far two texts differ in the others.

An unseen script reaches a network as bytes, single letters or the unknown token. Any two texts in it then
look alike, so only their characters can tell whether they match.
"""

import math
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache
from itertools import chain, islice

import numpy as np

from mgcnn.vocabulary.tokenizer import WORD_START, Tokenizer

_LEAST_SHARE = 0.01  # of the training text; less is a few quoted names
_LEAST_TOKENS = 1000  # of a vocabulary; fewer are little more than an alphabet
_SAMPLE_TEXTS = 100_000
_N_GRAM_WEIGHT = 4  # unrelated texts share many shorter n-grams


@cache
def script_of(character: str) -> str | None:
    """Such as LATIN, THAI or CJK, and SYMBOL for emoji. None for what all scripts share."""
    category = unicodedata.category(character)
    if category in ("So", "Co", "Cn"):
        return "SYMBOL"
    name = unicodedata.name(character, "UNNAMED").replace("-", " ").split()[0]
    is_shared = name in ("DIGIT", "COMBINING", "MODIFIER", "VARIATION")
    return name if category[0] in "LMN" and not is_shared else None


def known_scripts(texts: Iterable[str], tokenizer: Tokenizer) -> list[str]:
    """Those of the training texts, and those that the vocabulary has words of."""
    written: Counter[str | None] = Counter()
    for character, count in Counter(_folded(" ".join(islice(texts, _SAMPLE_TEXTS)))).items():
        written[script_of(character)] += count
    del written[None]
    tokens = Counter(script_of(token[-1]) for token in tokenizer.tokens() if token.strip(WORD_START))
    known = {script for script, count in written.items() if count >= _LEAST_SHARE * written.total()}
    known |= {script for script, count in tokens.items() if count >= _LEAST_TOKENS and script != "SYMBOL"}
    return sorted(filter(None, known))


class UnknownScripts:
    """Compares the characters that are outside the `known` scripts, or that `tokenizer` has no token for."""

    def __init__(self, known: Sequence[str], tokenizer: Tokenizer) -> None:
        self._known, self._tokenizer = frozenset(known), tokenizer
        self._weights: dict[str, int] = {}
        # A quick proof that a text has nothing unknown. Without Latin, only a blank one is sure.
        self._is_plain = str.isascii if "LATIN" in known else str.isspace

    def are_plain(self, pairs: Sequence[tuple[str, str]]) -> bool:
        """If so, every ceiling is infinite."""
        return all(map(self._is_plain, chain.from_iterable(pairs)))

    def ceilings(self, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """The highest log odds of a match that each pair's characters bear out. Most pairs have infinity.

        They fall with the share of the pair that is unknown and isn't in both texts: to 9 at a tenth, which
        a stray emoji may reach, to about 0 at a half, and to -9 where nothing is shared.
        """
        ceilings = np.full(len(pairs), np.inf)
        plain = np.fromiter(map(self._is_plain, chain.from_iterable(pairs)), bool, 2 * len(pairs))
        others = {row: "".join(pairs[row]) for row in (np.flatnonzero(~plain) // 2).tolist()}
        characters = set().union(*others.values())
        unknown = {each for each in characters if any(map(self._weight, _folded(each)))}
        for row, both in others.items() if unknown else ():
            if not unknown.isdisjoint(both) and (share := self._unmatched_share(*pairs[row])):
                ceilings[row] = 4 * math.log((1.1 - share) / share)
        return ceilings

    def _unmatched_share(self, a: str, b: str) -> float:
        (of_a, known_a), (of_b, known_b) = self._n_grams(a), self._n_grams(b)
        unmatched = (of_a - of_b) + (of_b - of_a)
        return unmatched.total() / max(1, of_a.total() + of_b.total() + known_a + known_b)

    def _n_grams(self, text: str) -> tuple[Counter[str], int]:
        """The n-grams that start at an unknown character, by weight, and the number of known characters."""
        text = "".join(each for each in _folded(text) if each.isalnum() or script_of(each))
        n_grams: Counter[str] = Counter()
        weights = list(map(self._weight, text))
        for start, weight in enumerate(weights):
            if weight and ((end := start + _N_GRAM_WEIGHT // weight) <= len(text) or not start):
                n_grams[text[start:end]] += weight
        return n_grams, weights.count(0)

    def _weight(self, character: str) -> int:
        """0 if it is known, 2 if it is a wide one such as an emoji or 猫, and else 1."""
        if (weight := self._weights.get(character)) is None:
            script, unaccented = script_of(character), unicodedata.normalize("NFD", character)[0]
            has_token = any(map(self._tokenizer.has_token, (character, unaccented)))
            is_known = script is None or (script in self._known and has_token)
            is_wide = unicodedata.east_asian_width(character) == "W"
            weight = self._weights[character] = 0 if is_known else 2 if is_wide else 1
        return weight


def _folded(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()
