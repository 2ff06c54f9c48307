"""Scoring a pair that passes the token limit, passage by passage."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from mgcnn.data.passages import passage_spans, require_within_limit
from mgcnn.inference.stored import StoredModel
from mgcnn.vocabulary.tokenizer import Tokenizer, Tokens

Pair = tuple[str, str]

_CHARACTERS_A_TOKEN = 3
_BUCKETS = 1024
_AT_ONCE = 1024
_COST_A_PLACE = 1e-6  # only breaks ties, so that passages that recur meet in order


class Passages(NamedTuple):
    """Each passage meets the most alike one of the other text, so time grows only as the texts do."""

    a: list[str]
    b: list[str]
    lengths: tuple[np.ndarray, np.ndarray]  # in tokens
    met: np.ndarray  # [pairs, 2]
    likeness: np.ndarray  # [pairs]


def pair_passages(tokenizer: Tokenizer, pair: Pair) -> Passages:
    require_within_limit(pair, "texts")
    (a, tokens_a), (b, tokens_b) = (_passages(tokenizer, text) for text in pair)
    met, likeness = _most_alike(_word_counts(tokens_a), _word_counts(tokens_b))
    return Passages(a, b, (tokens_a.lengths, tokens_b.lengths), met, likeness)


def long_pair_logits(model: StoredModel, pair: Pair, score: Callable[[list[Pair]], np.ndarray]) -> np.ndarray:
    """A symmetric model needs all of both texts to be matched. Any other needs only all of the shorter."""
    a, b, lengths, met, likeness = pair_passages(model.tokenizer, pair)
    logits = score([(a[i], b[j]) for i, j in met.tolist()])
    order = np.argsort(-(logits[:, 0] if logits.shape[1] == 1 else likeness), kind="stable")
    sides = [
        (order[np.unique(met[order, side], return_index=True)[1]], np.maximum(lengths[side], 1))
        for side in (0, 1)
    ]
    if not model.description["symmetric"]:
        sides = [sides[len(b) < len(a)]]
    bests, weights = (np.concatenate(arrays) for arrays in zip(*sides, strict=True))
    return _mean(model, logits[bests].astype(np.float64), weights)


def _passages(tokenizer: Tokenizer, text: str) -> tuple[list[str], Tokens]:
    passages = [text]
    size = _CHARACTERS_A_TOKEN * tokenizer.max_tokens
    while (tokens := tokenizer.encode(passages)).cut and size:
        passages = [
            passage[start:end]
            for passage, was_cut in zip(passages, tokens.was_cut, strict=True)
            for start, end in (passage_spans(passage, size) if was_cut else [(0, len(passage))])
        ]
        size //= 2
    return passages, tokens


def _word_counts(tokens: Tokens) -> np.ndarray:
    """[passages, buckets], of hashed tokens and neighbouring pairs of them. Each row has length 1."""
    counts = np.zeros((len(tokens.lengths), _BUCKETS), np.float32)
    rows, ids = np.repeat(np.arange(len(counts)), tokens.lengths), tokens.ids.astype(np.int64)
    counts[rows, ids % _BUCKETS] = counts[rows[1:], (ids[:-1] * 31 + ids[1:]) % _BUCKETS] = 1
    return counts / np.sqrt(np.maximum(counts.sum(axis=1, keepdims=True), 1))


def _most_alike(a: np.ndarray, b: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct pairs [pairs, 2] of each row with the other side's nearest, and their cosines."""

    def nearest(rows: np.ndarray, others: np.ndarray) -> np.ndarray:
        places, found = np.arange(len(rows)), []
        for part in np.split(places, places[_AT_ONCE::_AT_ONCE]):
            distances = np.abs(part[:, None] - np.arange(len(others)))
            found.append((rows[part] @ others.T - _COST_A_PLACE * distances).argmax(1))
        return np.column_stack([places, np.concatenate(found)])

    met = np.unique(np.vstack([nearest(a, b), nearest(b, a)[:, ::-1]]), axis=0)
    return met, np.einsum("ij,ij->i", a[met[:, 0]], b[met[:, 1]])


def _mean(model: StoredModel, logits: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Of probabilities it is geometric, so that a passage that surely differs is not outvoted."""
    kind, calibration = model.task and model.task.kind, model.calibration
    if kind in ("ranking", "classes"):
        return np.average(logits, axis=0, weights=weights)
    logs = -np.logaddexp(0, -(calibration.scale * logits + calibration.shift))
    if kind == "binary":
        mean = np.exp(np.average(logs, axis=0, weights=weights))
    else:
        mean = np.average(np.exp(logs), axis=0, weights=weights)
    mean = mean.clip(1e-12, 1 - 1e-12)
    return (np.log(mean / (1 - mean)) - calibration.shift) / calibration.scale
