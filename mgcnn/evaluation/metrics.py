"""Each task's metrics, computed once over a whole split."""

import logging
from dataclasses import replace

import numpy as np
import torch
from scipy.stats import spearmanr
from torch import Tensor
from torch.nn import functional as F
from torchmetrics.functional import classification

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.names import HEADLINES
from mgcnn.evaluation.ranking import measure_ranking, relevant_rows
from mgcnn.evaluation.thresholds import choose_threshold
from mgcnn.inference.decision import Calibration, class_indices, require_two_classes, scores
from mgcnn.inference.matcher import Matcher
from mgcnn.task import Task

logger = logging.getLogger(__name__)


def headline(task: Task) -> str:
    """The one metric that stands for a task. Higher is better."""
    return HEADLINES[task.kind]


def evaluate(
    matcher: Matcher, pairs: Pairs, *, precision: float | None = None, recall: float | None = None
) -> dict[str, float]:
    """A model's metrics on labelled pairs, and how many pairs there were.

    With a wanted `precision` or `recall`, they are those at the threshold that gives it on these pairs.
    """
    task, calibration, choosing = matcher.task, matcher.calibration, (precision, recall) != (None, None)
    if choosing:
        require_two_classes(task)
    targets = task.targets(pairs)
    groups = pairs.group_ids() if task.kind == "ranking" else None
    if groups is not None:
        _report_unanswerable(pairs.source, targets, groups)
    logits = matcher.logits(zip(pairs.text_a, pairs.text_b, strict=True))
    if choosing:
        labelled = scores(task, calibration, logits), true_classes(task, targets)
        calibration = replace(
            calibration, threshold=choose_threshold(*labelled, precision=precision, recall=recall)
        )
    threshold = {"threshold": calibration.threshold} if task.kind == "binary" else {}
    return {**measure(task, calibration, logits, targets, groups), **threshold, "pairs": len(pairs)}


def measure(
    task: Task,
    calibration: Calibration,
    logits: np.ndarray,
    targets: np.ndarray,
    groups: np.ndarray | None = None,
) -> dict[str, float]:
    """`logits` is [pairs, outputs], `targets` is as `Task.targets` gives them, and ranking needs `groups`."""
    if task.kind == "ranking":
        if groups is None:
            raise ValueError("ranking metrics need each pair's group")
        return measure_ranking(scores(task, calibration, logits), targets, groups)

    if task.kind == "similarity":
        labels = task.low + (task.high - task.low) * targets.astype(np.float64)
        return _similarity(scores(task, calibration, logits).astype(np.float64), labels)

    expected = torch.tensor(targets, dtype=torch.float64)
    chosen = torch.tensor(class_indices(task, calibration, logits), dtype=torch.int64)
    scaled = calibration.scale * torch.tensor(logits, dtype=torch.float64)
    if task.kind == "binary":
        metrics = _binary(scaled[:, 0] + calibration.shift, chosen, expected)
    else:
        metrics = _classes(scaled, chosen, expected.long())
    return {name: float(value) for name, value in metrics.items()}


def true_classes(task: Task, targets: np.ndarray) -> np.ndarray:
    """Class indices. A soft label of a half or more counts as positive."""
    return (targets >= 0.5 if task.kind == "binary" else targets).astype(np.int64)


def _binary(logits: Tensor, chosen: Tensor, soft: Tensor) -> dict[str, Tensor | float]:
    # Probabilities throughout: given anything else, torchmetrics guesses whether they are logits.
    probability = logits.sigmoid()
    hard = (soft >= 0.5).long()
    both_classes = bool(hard.min() < hard.max())
    return {
        "accuracy": classification.binary_accuracy(chosen, hard),
        "f1": classification.binary_f1_score(chosen, hard),
        "precision": classification.binary_precision(chosen, hard),
        "recall": classification.binary_recall(chosen, hard),
        "auroc": classification.binary_auroc(probability, hard) if both_classes else 0.5,
        "average_precision": (
            classification.binary_average_precision(probability, hard) if hard.any() else 0.0
        ),
        "log_loss": F.binary_cross_entropy_with_logits(logits, soft),
        "calibration_error": classification.binary_calibration_error(probability, soft, validate_args=False),
    }


def _classes(logits: Tensor, chosen: Tensor, truth: Tensor) -> dict[str, Tensor | float]:
    count = logits.shape[1]
    return {
        "accuracy": classification.multiclass_accuracy(chosen, truth, count, average="micro"),
        "f1": classification.multiclass_f1_score(chosen, truth, count, average="macro"),
        "log_loss": F.cross_entropy(logits, truth),
        "calibration_error": classification.multiclass_calibration_error(logits.softmax(1), truth, count),
    }


def _similarity(predicted: np.ndarray, labels: np.ndarray) -> dict[str, float]:
    """Not by torchmetrics, whose Spearman overflows from about 100,000 tied pairs."""
    varied = np.ptp(predicted) > 0 and np.ptp(labels) > 0
    return {
        "spearman": float(spearmanr(predicted, labels).statistic) if varied else 0.0,
        "pearson": float(np.corrcoef(predicted, labels)[0, 1]) if varied else 0.0,
        "rmse": float(np.sqrt(np.mean((predicted - labels) ** 2))),
    }


def _report_unanswerable(source: str, labels: np.ndarray, groups: np.ndarray) -> None:
    total = len(np.unique(groups))
    if left_out := total - len(np.unique(groups[relevant_rows(labels, groups)])):
        logger.warning(
            "%s: %d of %d groups have no relevant candidate, and are left out of the metrics.",
            source,
            left_out,
            total,
        )
