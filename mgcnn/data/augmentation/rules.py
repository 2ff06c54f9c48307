"""What a rule is, and the ways to build one."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from random import Random

# Makes one random change to a text, or returns the text as it is if it has no place for one.
Rule = Callable[[str, Random], str]


def rewrite(pattern: str, *replacements: str | Callable[[re.Match[str], Random], str]) -> Rule:
    """Replaces one match of `pattern` by one of the templates, or by one of the functions of it."""
    compiled = re.compile(pattern)

    def rule(text: str, rng: Random) -> str:
        if not (matches := list(compiled.finditer(text))):
            return text
        found, replacement = rng.choice(matches), rng.choice(replacements)
        new = found.expand(replacement) if isinstance(replacement, str) else replacement(found, rng)
        return text[: found.start()] + new + text[found.end() :]

    return rule


def substitute(table: Mapping[str, Sequence[str]]) -> Rule:
    """Replaces one word, or run of two or three, by one of its entries in a lower-case `table`."""

    def rule(text: str, rng: Random) -> str:
        words = list(WORD.finditer(text))
        spans = [(word.start(), last.end()) for at, word in enumerate(words) for last in words[at : at + 3]]
        if not (known := [(start, end) for start, end in spans if _plain(text[start:end]) in table]):
            return text
        start, end = rng.choice(known)
        new = rng.choice(table[_plain(text[start:end])])
        return text[:start] + (new[:1].upper() + new[1:] if text[start].isupper() else new) + text[end:]

    return rule


def any_of(*rules: Rule) -> Rule:
    """One of those `rules` that change the text."""

    def rule(text: str, rng: Random) -> str:
        changed = (chosen(text, rng) for chosen in rng.sample(rules, len(rules)))
        return next((new for new in changed if new != text), text)

    return rule


def alternatives(sets: Iterable[Sequence[str]]) -> dict[str, list[str]]:
    """A table in which each member of a set can stand for any other."""
    table: dict[str, list[str]] = {}
    for members in sets:
        for member in members:
            table.setdefault(member, []).extend(other for other in members if other != member)
    return table


def listing(words: str) -> list[str]:
    return words.split()


def word_sets(entries: str) -> list[list[str]]:
    """`big/large, over/more than` -> [["big", "large"], ["over", "more than"]]"""
    return [" ".join(entry.split()).split("/") for entry in entries.split(",")]


WORD = re.compile(r"\w+(?:['’]\w+)?")


def _plain(words: str) -> str:
    return words.lower().replace("’", "'")
