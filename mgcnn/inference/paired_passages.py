"""Cutting two long texts into passages that correspond."""

from bisect import bisect_left
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from mgcnn.data.passages import passage_spans, require_within_limit
from mgcnn.vocabulary.tokenizer import Tokenizer, Tokens

Pair = tuple[str, str]
Span = tuple[int, int]

_CHARACTERS_A_TOKEN = 3
_BUCKETS = 1024
_AT_ONCE = 1024
_COST_A_PLACE = 1e-6  # only breaks ties, so that passages that recur meet in order
_AROUND = 200  # the characters on each side by which a place is recognised in the other text
_SAME_PLACE = 0.4  # their least cosine; unrelated places stay below it, and reworded ones pass it
_AS_LIKELY = 0.05  # of places this close to the best, the one most in step with the cut before is taken
_SHORTEST_SENTENCE = 16  # characters


class Passages(NamedTuple):
    """Each passage meets the most alike one of the other text, so time grows only as the texts do."""

    a: list[str]
    b: list[str]
    lengths: tuple[np.ndarray, np.ndarray]  # in tokens
    met: np.ndarray  # [pairs, 2]
    likeness: np.ndarray  # [pairs]


class _Cut(NamedTuple):
    text: str
    spans: list[Span]
    passages: list[str]
    tokens: Tokens


def pair_passages(tokenizer: Tokenizer, pair: Pair) -> Passages:
    """The shorter text is cut where the longer is, or else one insertion would shift all later passages."""
    require_within_limit(pair, "texts")
    shorter, longer = sorted(pair, key=lambda text: (len(text), text))
    guide, other = (_cut(tokenizer, text, []) for text in (longer, shorter))
    if places := _same_places(tokenizer, guide, other):
        other = _cut(tokenizer, shorter, places)
    a, b = (guide, other) if pair[0] == longer else (other, guide)
    met, likeness = _most_alike(_word_counts(a.tokens), _word_counts(b.tokens))
    return Passages(a.passages, b.passages, (a.tokens.lengths, b.tokens.lengths), met, likeness)


def _cut(tokenizer: Tokenizer, text: str, places: list[int]) -> _Cut:
    """At those places, and wherever else the token limit demands."""
    spans, size = list(pairwise([0, *places, len(text)])), _CHARACTERS_A_TOKEN * tokenizer.max_tokens
    while True:
        passages = [text[start:end].strip() for start, end in spans]
        if not ((tokens := tokenizer.encode(passages)).cut and size):
            return _Cut(text, spans, passages, tokens)
        spans = [
            part
            for span, was_cut in zip(spans, tokens.was_cut, strict=True)
            for part in (_parts(text, span, size) if was_cut else [span])
        ]
        size //= 2


def _parts(text: str, span: Span, size: int, enough: int | None = None) -> list[Span]:
    return [
        (span[0] + start, span[0] + end) for start, end in passage_spans(text[slice(*span)], size, enough)
    ]


def _same_places(tokenizer: Tokenizer, guide: _Cut, other: _Cut) -> list[int]:
    """The ends of sentences in `other` that read like those where `guide` is cut."""

    def around(text: str, places: list[int]) -> np.ndarray:
        sides = [side for at in places for side in (text[max(0, at - _AROUND) : at], text[at : at + _AROUND])]
        return _word_counts(tokenizer.encode(sides)).reshape(len(places), 2 * _BUCKETS) / 2**0.5

    nearest = _nearest(_word_counts(guide.tokens), _word_counts(other.tokens))[:, 1]
    starts, last, shift, found = [start for start, _ in other.spans], len(other.text.rstrip()), 0, set()
    for (_, place), near in zip(guide.spans, pairwise(nearest.tolist()), strict=False):
        expected = place + shift
        spans = [other.spans[i] for i in sorted({*near, bisect_left(starts, expected) - 1})]
        ends = [end for span in spans for _, end in _parts(other.text, span, _AROUND, _SHORTEST_SENTENCE)]
        if ends := [end for end in ends if end < last]:
            likeness = around(other.text, ends) @ around(guide.text, [place])[0]
            likely = np.array(ends)[likeness >= max(_SAME_PLACE, likeness.max() - _AS_LIKELY)]
            if len(likely):
                found.add(end := int(likely[np.abs(likely - expected).argmin()]))
                shift = end - place
    return sorted(found)


def _word_counts(tokens: Tokens) -> np.ndarray:
    """[passages, buckets], of hashed tokens and neighbouring pairs of them. Each row has length 1."""
    counts = np.zeros((len(tokens.lengths), _BUCKETS), np.float32)
    rows, ids = np.repeat(np.arange(len(counts)), tokens.lengths), tokens.ids.astype(np.int64)
    second = np.flatnonzero(rows[:-1] == rows[1:]) + 1
    counts[rows, ids % _BUCKETS] = counts[rows[second], (ids[second - 1] * 31 + ids[second]) % _BUCKETS] = 1
    return counts / np.sqrt(np.maximum(counts.sum(axis=1, keepdims=True), 1))


def _nearest(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
    """[rows, 2]: each row's number, and that of the nearest of the others."""
    places, found = np.arange(len(rows)), []
    for part in np.split(places, places[_AT_ONCE::_AT_ONCE]):
        distances = np.abs(part[:, None] - np.arange(len(others)))
        found.append((rows[part] @ others.T - _COST_A_PLACE * distances).argmax(1))
    return np.column_stack([places, np.concatenate(found)])


def _most_alike(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs [pairs, 2] of each row with the other side's nearest, and their cosines."""
    met = np.unique(np.vstack([_nearest(a, b), _nearest(b, a)[:, ::-1]]), axis=0)
    return met, np.einsum("ij,ij->i", a[met[:, 0]], b[met[:, 1]])
