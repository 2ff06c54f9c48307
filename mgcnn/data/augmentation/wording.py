"""Other English words: those that leave the meaning as it was, and those that don't."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from random import Random

from mgcnn.data.augmentation.english import FUNCTION_WORDS
from mgcnn.data.augmentation.lexicon import OPPOSITES, SYNONYMS
from mgcnn.data.augmentation.negation import is_negated
from mgcnn.data.augmentation.numbers import NUMBER_WORDS
from mgcnn.data.augmentation.rules import Rule, alternatives, any_of, rewrite, substitute

_SYNONYMS = alternatives(SYNONYMS)
_CONTENT_WORD = rf"\b(?!(?i:{'|'.join(FUNCTION_WORDS)})\b)[A-Za-z][a-z]{{3,20}}\b(?!['’]t)"

opposite = substitute(alternatives(OPPOSITES))
synonym = substitute(_SYNONYMS)
filler = any_of(
    rewrite(r"\b(?:[Tt]he|that|also|just|really|very|actually|already|currently|[Pp]lease) ", ""),
    rewrite(
        r"\b(is|are|was|were|will|would|can|has|have|had) ",
        *(
            rf"\1 {word} "
            for word in ["also", "actually", "really", "indeed", "certainly", "now", "simply", "just"]
        ),
    ),
    rewrite(r"^", "Well, ", "So ", "And ", "Also, ", "In fact, ", "Hi, ", "Hello. ", "OK, ", "By the way, "),
    rewrite(r"(?<=\?)$", " Thanks.", " Thank you!", " Please help.", " Any ideas?"),
    rewrite(r"(?=[.?!]$)", ", please", ", then", " as well", ", of course", ", you know"),
)
word_order = any_of(
    rewrite(r"^((?:In|On|At|After|Before|During|If|When|Last) [^,]+), (.+?)([.?!]?)$", r"\2 \1\3"),
    rewrite(r"^(.+),(\"?) ([^,\"]+ said)\.$", r"\3, \1.\2"),
    rewrite(r"^([^.]+) ((?:on|in) (?:[A-Z][a-z]+day|[0-9]{4}))\.$", r"\2, \1."),
)
phrase_dropped = rewrite(
    r"(?<=\w),? (?:in|on|at|for|with|after|before|because|while|which|who|and|but|when|if)"
    r"(?: [^ ,.?]+){3,12}(?=[,.?])",
    "",
)


def as_in_a_match(matches: Iterable[tuple[str, str]]) -> Rule:
    """Rewords a few words of a text as its real match does. These are the user's own synonyms."""
    partners = {text: match for a, b in matches for text, match in ((a, b), (b, a))}

    def rule(text: str, rng: Random) -> str:
        ours, theirs = text.split(), partners.get(text, text).split()
        rewordings = [
            ours[:start] + theirs[new_start:new_end] + ours[end:]
            for kind, start, end, new_start, new_end in SequenceMatcher(None, ours, theirs).get_opcodes()
            if kind == "replace"
            and _is_reworded(ours[start:end], theirs)
            and _is_reworded(theirs[new_start:new_end], ours)
        ]
        return " ".join(rng.choice(rewordings)) if rewordings else text

    return rule


def _is_reworded(words: list[str], other: list[str]) -> bool:
    """A few plain words that have not merely moved. Names, numbers and negations don't change alone."""
    phrase = " ".join(words)
    is_plain = re.fullmatch(r"[a-z]+( [a-z]+)?[,.?]?", phrase) and not is_negated(phrase)
    return bool(is_plain) and NUMBER_WORDS.isdisjoint(words) and set(other).isdisjoint(words)


def other_word(texts: Iterable[str]) -> Rule:
    """Replaces a name by another name of `texts`, or a word by another with the same ending."""
    alike: dict[str, list[str]] = {}
    for text in texts:
        for word in re.findall(_CONTENT_WORD, text):
            alike.setdefault(_shape(word), []).append(word)

    def another(found: re.Match[str], rng: Random) -> str:
        word = found[0]
        new = rng.choice(alike.get(_shape(word), [word]))
        related = new[:3].lower() == word[:3].lower() or new.lower() in _SYNONYMS.get(word.lower(), ())
        return word if related else new

    return rewrite(_CONTENT_WORD, another)


def _shape(word: str) -> str:
    return "name" if word[0].isupper() else next(filter(word.endswith, ("ed", "ing", "ly", "s", "")))
