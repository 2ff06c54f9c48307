"""From a network's logits to scores and labels."""

from dataclasses import dataclass, replace

import numpy as np

from mgcnn.errors import InputError
from mgcnn.task import Task


@dataclass(frozen=True)
class Calibration:
    """Fitted on validation data. Only yes/no tasks use the threshold, and `classes` has no shift."""

    scale: float = 1.0
    shift: float = 0.0
    threshold: float = 0.5


def with_threshold(task: Task, calibration: Calibration, threshold: float | None) -> Calibration:
    """A user's choice. None leaves the threshold as it is."""
    if threshold is None:
        return calibration
    require_two_classes(task)
    if not 0 <= threshold <= 1:
        raise InputError(f"the threshold is a probability from 0 to 1, such as 0.8, and not {threshold:g}.")
    return replace(calibration, threshold=float(threshold))


def require_two_classes(task: Task) -> None:
    if task.kind != "binary":
        raise InputError(f"only a model of two classes has a threshold, and this one's task is {task.kind}.")


def _squashed(calibration: Calibration, logits: np.ndarray) -> np.ndarray:
    against = np.multiply(logits[:, 0], -calibration.scale, dtype=np.float64) - calibration.shift
    return np.exp(-np.logaddexp(0.0, against))


def probabilities(task: Task, calibration: Calibration, logits: np.ndarray) -> np.ndarray:
    """[pairs, outputs] -> [pairs, classes]"""
    if task.kind == "binary":
        positive = _squashed(calibration, logits)
        return np.stack([1 - positive, positive], axis=1)
    scaled = calibration.scale * logits.astype(np.float64)
    return np.exp(scaled - np.logaddexp.reduce(scaled, axis=1, keepdims=True))


def scores(task: Task, calibration: Calibration, logits: np.ndarray) -> np.ndarray:
    """The positive or the predicted class's probability, the ranking score, or the similarity."""
    if task.kind == "ranking":
        return logits[:, 0].astype(np.float64)
    if task.kind == "classes":
        return probabilities(task, calibration, logits).max(axis=1)
    squashed = _squashed(calibration, logits)
    return squashed if task.kind == "binary" else task.low + (task.high - task.low) * squashed


def class_indices(task: Task, calibration: Calibration, logits: np.ndarray) -> np.ndarray:
    if task.kind == "binary":
        return (_squashed(calibration, logits) >= calibration.threshold).astype(np.int64)
    return logits.argmax(axis=1)
