"""Changes to how a text is typed. They keep its meaning, in any language that has a place for them."""

import re
from random import Random

from mgcnn.data.augmentation.english import NEGATIVES
from mgcnn.data.augmentation.lexicon import OPPOSITES
from mgcnn.data.augmentation.numbers import NUMBER_WORDS, SERIES
from mgcnn.data.augmentation.rules import any_of, rewrite

# Latin, Greek and Cyrillic. In a script of syllables or signs, another character is another word.
_LETTER = "[A-Za-zÀ-ÖØ-öø-ɏΆ-ӿ]"
_KEYBOARD = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_NEXT_KEYS = {
    key: "".join(near[max(0, column - 1) : column + 2] for near in _KEYBOARD[max(0, row - 1) : row + 2])
    for row, keys in enumerate(_KEYBOARD)
    for column, key in enumerate(keys)
}
_MEANINGFUL = NUMBER_WORDS.union(NEGATIVES)
_LISTED = _MEANINGFUL.union(*OPPOSITES, *SERIES)


def _mistype(found: re.Match[str], rng: Random) -> str:
    word = found[0]
    at = rng.randrange(len(word) - 1)
    before, letter, after = word[: at + 1], word[at + 1], word[at + 2 :]
    near = rng.choice(_NEXT_KEYS.get(letter, word))
    slips = [
        word[:at] + letter + word[at] + after,
        word[:at] + letter + word[at] + after,
        before + after,
        before + after,
        before + after,
        before + letter + letter + after,
        before + near + after,
        before + near + letter + after,
        word[:at] + rng.choice(word.lower()) + letter + after,
    ]
    slip = rng.choice(slips)
    # "note" without its e, or "then" without its h, is no longer a mere slip.
    return word if slip.lower() in _MEANINGFUL or word.lower() in ("not", "non") else slip


def case(text: str, rng: Random) -> str:
    return rng.choice([str.lower, str.upper, str.title, str.capitalize])(text)


def _typo_in_a_listed_word(text: str, rng: Random) -> str:
    """Or a model would learn that any change to a word which other rules replace is a mismatch."""
    if not (words := [word for word in re.finditer("[A-Za-z]{4,}", text) if word[0].lower() in _LISTED]):
        return text
    word = rng.choice(words)
    return text[: word.start()] + _mistype(word, rng) + text[word.end() :]


typo = any_of(
    _typo_in_a_listed_word, *(rewrite(rf"\b{_LETTER}{{{least},30}}\b", _mistype) for least in (3, 4, 4))
)
spacing = any_of(
    rewrite(rf"(?<={_LETTER}{{2}}) (?={_LETTER}{{2}})", "", "", "  "),
    rewrite(rf"(?<={_LETTER}{{3}})(?={_LETTER}{{3}})", " "),
    rewrite(r"(?<=\D)([,.?!;:]) ?", r" \1 ", r"\1"),
)
punctuation = any_of(
    rewrite(r"[.?!。？！]+$", "", "", "!", "...", r"\g<0>\g<0>"),
    rewrite(r"(?<=\w)$", ".", "?", "!"),
    rewrite(r"[,;:](?= )|[，、]", "", " -"),
    rewrite(rf"(?<={_LETTER})-(?={_LETTER})", " ", ""),
    rewrite(rf"(?<={_LETTER})['’](?={_LETTER})", ""),
    lambda text, _: re.sub(r'["“”]|(?<!\d)[,.?!;:()]|[,.?!;:()](?!\d)', "", text),
)
