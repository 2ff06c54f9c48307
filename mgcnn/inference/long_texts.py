"""Scoring a pair that passes the token limit, passage by passage."""

from collections.abc import Callable

import numpy as np

from mgcnn.data.passages import passage_spans, require_within_limit
from mgcnn.inference.stored import StoredModel
from mgcnn.vocabulary.tokenizer import Tokens

Pair = tuple[str, str]

_CHARACTERS_A_TOKEN = 3
_BUCKETS = 1024
_AT_ONCE = 1024


def long_pair_logits(model: StoredModel, pair: Pair, score: Callable[[list[Pair]], np.ndarray]) -> np.ndarray:
    """Each passage meets the most alike one of the other text, so time grows only as the texts do.

    A symmetric model needs all of both texts to be matched. Any other needs only all of the shorter.
    """
    require_within_limit(pair, "texts")
    (a, tokens_a), (b, tokens_b) = (_passages(model, text) for text in pair)
    met, likeness = _most_alike(_word_counts(tokens_a), _word_counts(tokens_b))
    logits = score([(a[i], b[j]) for i, j in met.tolist()])
    order = np.argsort(-(logits[:, 0] if logits.shape[1] == 1 else likeness), kind="stable")
    sides = [
        (order[np.unique(met[order, side], return_index=True)[1]], np.maximum(tokens.lengths, 1))
        for side, tokens in enumerate((tokens_a, tokens_b))
    ]
    if not model.description["symmetric"]:
        sides = [sides[len(b) < len(a)]]
    bests, weights = (np.concatenate(arrays) for arrays in zip(*sides, strict=True))
    return _mean(model, logits[bests].astype(np.float64), weights)


def _passages(model: StoredModel, text: str) -> tuple[list[str], Tokens]:
    tokenizer, passages = model.tokenizer, [text]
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
        parts = [
            (rows[start : start + _AT_ONCE] @ others.T).argmax(1) for start in range(0, len(rows), _AT_ONCE)
        ]
        return np.column_stack([np.arange(len(rows)), np.concatenate(parts)])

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
