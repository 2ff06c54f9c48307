"""Which characters an embedding model can read. Texts in any others would all look alike to it."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Sequence
from typing import Self

import numpy as np

from mgcnn.search.normalisation import Translation, plain_character, without_accents, without_idle_marks

# With fewer tokens than this, a model only spells a script out. English ones have a few dozen for each.
_TOKENS_A_SCRIPT, _TOKENS_FOR_CHINESE = 200, 1000
_UNREAD = "\0"
_WORD = 4  # the letters that a Chinese character or an emoji counts as


class Alphabet:
    def __init__(self, characters: str) -> None:
        self._known = set(characters)  # those beyond ASCII, decomposed
        self._translation = Translation(self._translate)

    @classmethod
    def of_tokens(cls, tokens: Collection[str]) -> Self:
        foreign = [unicodedata.normalize("NFKD", token.replace("▁", "").casefold()) for token in tokens]
        foreign = [token for token in foreign if not token.isascii()]
        scripts = {c: _script(c) for c in set("".join(foreign)) if not c.isascii()}
        counts = Counter(script for token in foreign for script in set(map(scripts.get, token)))

        def is_read(character: str) -> bool:
            category, script = unicodedata.category(character), scripts[character]
            least = min(_TOKENS_FOR_CHINESE if script == "CJK" else _TOKENS_A_SCRIPT, len(tokens) / 10)
            # A model may have a token for an emoji, but its training rarely gave it a meaning.
            return category in ("Sc", "Sm") or (category != "So" and counts[script] >= least)

        return cls("".join(filter(is_read, scripts)))

    def readable(self, texts: Sequence[str]) -> tuple[list[str], np.ndarray]:
        """What the model should be given of each text, and the share of the text that this is."""
        joined = self._translation.lines(texts)
        lines = without_idle_marks(unicodedata.normalize("NFC", joined)).split("\n")[: len(texts)]
        read = [" ".join(line.replace(_UNREAD, " ").split()) for line in lines]
        lengths, unread = np.array([*map(len, read)]), np.array([line.count(_UNREAD) for line in lines])
        return read, lengths / np.maximum(lengths + unread, 1)

    def _translate(self, character: str) -> str:
        plain = plain_character(character)
        for form in (plain, without_accents(plain)):
            if all(part.isascii() or part in self._known for part in form.casefold()):
                return form
        return _UNREAD * (_WORD if unicodedata.east_asian_width(character) == "W" else 1)


def _script(character: str) -> str:
    """Accents and Latin letters beyond ASCII count as one script."""
    name = unicodedata.name(character, "").replace("-", " ").partition(" ")[0]
    return "LATIN" if name == "COMBINING" else name
