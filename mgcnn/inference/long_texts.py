"""Scoring a pair that passes the token limit, passage by passage."""

from collections.abc import Callable

import numpy as np

from mgcnn.inference.paired_passages import Pair, pair_passages
from mgcnn.inference.stored import StoredModel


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
        sides = [sides[int(lengths[1].sum() < lengths[0].sum())]]
    bests, weights = (np.concatenate(arrays) for arrays in zip(*sides, strict=True))
    return _mean(model, logits[bests].astype(np.float64), weights)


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
