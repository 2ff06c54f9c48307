"""From a teacher's logits to targets on the scale of the user's task."""

import logging

import numpy as np
from scipy.special import expit, softmax
from sklearn.metrics import roc_auc_score

from mgcnn.data.labels import class_key, polarity
from mgcnn.errors import InputError
from mgcnn.evaluation.calibration import calibrate
from mgcnn.files.display import listed
from mgcnn.supervision.examples import Examples
from mgcnn.supervision.teachers import Pair, Teacher
from mgcnn.task import Task

log = logging.getLogger(__name__)

_LEAST_AUROC = 0.55


class SoftTargets:
    """Checks that a teacher suits a task, and fits its scale to the labelled pairs unless it has its own."""

    def __init__(self, teacher: Teacher, task: Task, labelled: Examples) -> None:
        self._teacher, self._task = teacher, task
        self._projection = _class_order(teacher, task) if task.kind == "classes" else _contrast(teacher, task)
        logits, targets = self._logits(labelled.pairs()), labelled.targets
        self._check_agreement(logits, targets)
        if task.kind == "ranking":
            task, targets = Task("similarity"), targets / targets.max()
        # A model folder was calibrated on pairs that it had not seen. It may well have trained on these.
        self._calibration = teacher.own_calibration(self._task.kind) or calibrate(task, logits, targets)

    def __call__(self, pairs: list[Pair], group_ids: np.ndarray | None) -> np.ndarray:
        """Each pair's probability or similarity, its classes' probabilities, or its share of its group."""
        scaled = self._calibration.scale * self._logits(pairs)
        if self._task.kind == "classes":
            return softmax(scaled, axis=1).astype(np.float32)
        if group_ids is None:
            return expit(scaled[:, 0] + self._calibration.shift).astype(np.float32)
        highest = np.full(len(pairs), -np.inf)
        np.maximum.at(highest, group_ids, scaled[:, 0])
        return group_shares(np.exp(scaled[:, 0] - highest[group_ids]), group_ids)

    def _logits(self, pairs: list[Pair]) -> np.ndarray:
        return self._teacher.logits(pairs) @ self._projection

    def _check_agreement(self, logits: np.ndarray, targets: np.ndarray) -> None:
        if self._task.kind == "classes":
            present = np.unique(targets).astype(int)
            probabilities = softmax(logits, axis=1)
            auroc = np.mean([roc_auc_score(targets == index, probabilities[:, index]) for index in present])
        else:
            auroc = roc_auc_score(targets > targets.mean(), logits[:, 0])
        if auroc < _LEAST_AUROC:
            raise InputError(
                f"--teacher {self._teacher.name} doesn't suit this task: against the training labels, its "
                f"scores have an AUROC of {auroc:.2f}, where chance has 0.5. Choose another, or check "
                "--data.positive."
            )
        log.info("Teacher: %s has an AUROC of %.2f against the training labels.", self._teacher.name, auroc)


def group_shares(relevance: np.ndarray, group_ids: np.ndarray) -> np.ndarray:
    totals = np.bincount(group_ids, weights=relevance)[group_ids]
    return (relevance / np.where(totals > 0, totals, 1)).astype(np.float32)


def _class_order(teacher: Teacher, task: Task) -> np.ndarray:
    """[teacher's outputs, classes]"""
    same = np.equal.outer(*([class_key(name) for name in names] for names in (teacher.outputs, task.classes)))
    if not (same.sum(axis=0) == 1).all():
        gives = f"the classes {listed(teacher.outputs)}" if len(teacher.outputs) > 1 else "one score"
        raise InputError(
            f"--teacher {teacher.name} gives {gives}, but the data's classes are {listed(task.classes)}. "
            "Choose a teacher with those classes, or spell the labels as it does."
        )
    return same.astype(np.float64)


def _contrast(teacher: Teacher, task: Task) -> np.ndarray:
    """[teacher's outputs, 1]: its only logit, or that of yes less that of no."""
    if len(teacher.outputs) > 2:
        raise InputError(
            f"--teacher {teacher.name} chooses among the classes {listed(teacher.outputs)}, but a "
            f"{task.kind} task needs one score. Choose a teacher with one or two outputs."
        )
    if len(teacher.outputs) == 1:
        return np.ones((1, 1))
    first, second = map(polarity, teacher.outputs)
    return np.array([[1.0], [-1.0]] if first is True or second is False else [[-1.0], [1.0]])
