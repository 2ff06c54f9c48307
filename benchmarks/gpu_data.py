"""Synthetic data of MSRP's shape, so that the GPU check needs no download."""

import json
from pathlib import Path

import numpy as np

_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
WORDS = [first + second for first in _SYLLABLES for second in _SYLLABLES]
_FREQUENCIES = 1 / np.arange(10, 10 + len(WORDS))  # Zipf's law


def pairs(count: int, seed: int) -> list[tuple[str, str, int]]:
    """Texts of 26 words on average. The second keeps more of the first's words if the label is 1."""
    rng = np.random.default_rng(seed)
    rows = []
    for number in range(count):
        label = number % 2
        first, other = rng.choice(len(WORDS), (2, rng.integers(14, 39)), p=_FREQUENCIES / _FREQUENCIES.sum())
        second = np.where(rng.random(len(first)) < (0.8 if label else 0.3), first, other)
        rows.append((_text(first), _text(second), label))
    return rows


def write_pairs(path: Path, count: int, seed: int) -> None:
    rows = [dict(zip(("text_a", "text_b", "label"), row, strict=True)) for row in pairs(count, seed)]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def write_groups(path: Path, count: int, seed: int) -> None:
    """Each query with its match and the match of the query before it."""
    matches = [(a, b) for a, b, label in pairs(count, seed) if label]
    rows = [
        {"text_a": query, "text_b": matches[number - back][1], "label": 1 - back}
        for number, (query, _) in enumerate(matches)
        for back in (0, 1)
    ]
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def write_sentences(path: Path, count: int, seed: int) -> None:
    """Runs of a few hundred words in their listed order, so that neighbours give a word away."""
    starts = np.random.default_rng(seed).integers(200, size=count)
    sentences = [_text(np.arange(start, start + 20 + start % 13)).capitalize() + "." for start in starts]
    path.write_text("\n\n".join(sentences), encoding="utf-8")


def _text(words: np.ndarray) -> str:
    return " ".join(WORDS[word] for word in words)
