"""Fits a model's probabilities and its threshold to validation data."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize
from scipy.special import log_softmax

from mgcnn.inference.decision import Calibration, probabilities
from mgcnn.task import Task

# Deviations of a Gaussian prior on (log scale, shift), which holds a small sample near "change nothing".
_PRIOR = np.array([1.0, 2.0])
# Below this share, accuracy would reward never predicting a class.
RARE_SHARE = 0.2
# In standard errors. The best of many thresholds clears two by luck.
_CLEARLY_BETTER = 3.0


def calibrate(task: Task, logits: np.ndarray, targets: np.ndarray) -> Calibration:
    """Platt or temperature scaling. The scale is positive, so the order of scores never changes."""
    logits, targets = logits.astype(np.float64), targets.astype(np.float64)
    if task.kind == "ranking":
        return Calibration()
    if task.kind == "classes":
        return _fit_temperature(logits, targets.astype(np.int64))
    if task.kind == "similarity":
        return _fit_sigmoid(logits[:, 0], targets.clip(0, 1))
    calibration = _fit_sigmoid(logits[:, 0], _platt_targets(targets))
    probability = probabilities(task, calibration, logits)[:, 1]
    return replace(calibration, threshold=_choose_threshold(probability, targets >= 0.5))


def _platt_targets(targets: np.ndarray) -> np.ndarray:
    """n examples of a class justify a probability of (n + 1) / (n + 2), however well they separate."""
    positives = targets.sum()
    low, high = 1 / (len(targets) - positives + 2), (positives + 1) / (positives + 2)
    return low + (high - low) * targets


def _fit_sigmoid(logits: np.ndarray, targets: np.ndarray) -> Calibration:
    def loss(scale: float, shift: float) -> float:
        scaled = scale * logits + shift
        return np.mean(np.logaddexp(0, scaled) - targets * scaled)

    return _most_probable(loss, len(targets))


def _fit_temperature(logits: np.ndarray, classes: np.ndarray) -> Calibration:
    count = len(classes)
    doubt = 1 / (count + 2)  # smooths the labels, as Platt's targets do

    def loss(scale: float, _shift: float) -> float:
        log_probability = log_softmax(scale * logits, axis=1)
        correct = log_probability[np.arange(count), classes]
        return -((1 - doubt) * correct.mean() + doubt * log_probability.mean())

    return Calibration(scale=_most_probable(loss, count).scale)


def _most_probable(mean_loss: Callable[[float, float], float], count: int) -> Calibration:
    def objective(point: np.ndarray) -> float:
        return mean_loss(np.exp(point[0]), point[1]) + 0.5 * np.sum((point / _PRIOR) ** 2) / count

    log_scale, shift = minimize(objective, np.zeros(2), bounds=[(-10, 10), (None, None)], tol=1e-10).x
    return Calibration(scale=float(np.exp(log_scale)), shift=float(shift))


def _choose_threshold(probability: np.ndarray, positive: np.ndarray) -> float:
    share = positive.mean()
    if 0 < share < RARE_SHARE:
        return _break_even(probability, int(positive.sum()))
    if 1 - RARE_SHARE < share < 1:
        return 1 - _break_even(1 - probability, int((~positive).sum()))
    return _most_accurate(probability, positive)


def _break_even(probability: np.ndarray, count: int) -> float:
    """The threshold that predicts a rare class as often as it occurs, or a half if that is lower.

    Precision equals recall there. It is close to the best F1, and as a quantile it is far steadier.
    """
    highest_left_out = np.sort(probability)[-count - 1]
    predicted = probability[probability > highest_left_out]
    return min(0.5, float(highest_left_out + predicted.min()) / 2) if len(predicted) else 0.5


def _most_accurate(probability: np.ndarray, positive: np.ndarray) -> float:
    """A half, unless a sign test on the pairs that change sides shows another threshold to be better."""
    right_at_half = (probability >= 0.5) == positive
    best, best_gain = 0.5, 0
    for threshold in np.arange(5, 96) / 100:
        right = (probability >= threshold) == positive
        gain, changed = right.sum() - right_at_half.sum(), np.sum(right != right_at_half)
        if gain > max(best_gain, _CLEARLY_BETTER * np.sqrt(changed)):
            best, best_gain = float(threshold), gain
    return best
