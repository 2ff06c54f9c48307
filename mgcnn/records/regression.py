"""Regression that starts from what is believed, and moves only as far as the data warrants."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.optimize import Bounds, minimize
from scipy.special import expit

from mgcnn.records.comparisons import PAIRS_AT_ONCE, Comparisons
from mgcnn.search.similarity import slices

_KNOTS = np.array([0, 0.35, 0.7], np.float32)
_SLIPS = 0.03  # the share of labels that is taken to be wrong
_PLAUSIBLE = 0.1  # the probability from which a non-match is not obvious
_SUREST = 10  # log-odds
_STIFFNESS = 2.0, 2.0, 1.5  # of the constant, of the log-odds' weight, and of the rest


def least(
    loss: Callable[[np.ndarray], tuple[float, np.ndarray]],
    prior: np.ndarray,
    stiffness: np.ndarray | float,
    free: int,
) -> np.ndarray:
    """The weights with the least loss near `prior`. Only the `free` first may be negative."""

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss(weights.astype(np.float32))
        pull = stiffness * (weights - prior)
        return float(value) + pull @ (weights - prior) / 2, gradient + pull

    bounds = Bounds(np.where(np.arange(len(prior)) < free, -np.inf, 0), np.inf)
    return minimize(penalised, prior, jac=True, method="L-BFGS-B", bounds=bounds, options={"maxiter": 100}).x


@dataclass
class Correction:
    """What labels add to the log-odds that were found without them."""

    centre: np.ndarray
    weights: np.ndarray

    @classmethod
    def fit(cls, pairs: Comparisons, logits: np.ndarray, labels: np.ndarray) -> Self:
        features = _features(pairs.values, logits)
        start, signs = logits.clip(-_SUREST, _SUREST), np.where(labels, 1, -1).astype(np.float32)
        # Obvious non-matches would draw the centre so far off that one surprise moved all likely pairs.
        shares = np.where(labels, _PLAUSIBLE, np.minimum(expit(start), _PLAUSIBLE))
        centre = np.average(features, axis=0, weights=shares) * (np.arange(features.shape[1]) > 1)
        features -= centre

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            right = expit(signs * (start + features @ weights))
            seen = _SLIPS + (1 - 2 * _SLIPS) * right
            slopes = -(1 - 2 * _SLIPS) * signs * right * (1 - right) / seen
            return -np.log(seen).sum(), slopes.astype(np.float32) @ features

        stiffness = np.repeat(_STIFFNESS, [1, 1, len(centre) - 2])
        return cls(centre, least(loss, np.zeros(len(centre)), stiffness, free=len(centre)))

    def __call__(self, pairs: Comparisons, logits: np.ndarray) -> np.ndarray:
        found, weights = logits.clip(-_SUREST, _SUREST), self.weights.astype(np.float32)
        for part in slices(len(pairs), PAIRS_AT_ONCE // 10):
            found[part] += _features(pairs.values[part], logits[part]) @ weights - self.centre @ weights
        return found


def _features(values: np.ndarray, logits: np.ndarray) -> np.ndarray:
    """A constant, the log-odds, which measures are blank, and each measure above each knot."""
    blank, values = np.isnan(values), values.astype(np.float32)
    ramps = [np.where(blank, 0, (values - knot).clip(0, 0.35) / 0.35 - 0.5) for knot in _KNOTS]
    start = np.stack([np.ones_like(logits), logits.clip(-_SUREST, _SUREST) / 4], axis=1)
    return np.hstack([start, 0.5 * blank, *ramps], dtype=np.float32)
