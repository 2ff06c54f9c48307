"""Cheap scorers that a model must beat to be worth using. They learn from the training pairs only."""

from collections.abc import Callable, Mapping

import numpy as np
from scipy.special import logit
from sklearn.feature_extraction.text import HashingVectorizer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.calibration import RARE_SHARE, calibrate
from mgcnn.evaluation.metrics import headline, measure, true_classes
from mgcnn.evaluation.names import BASELINES, HEADLINES
from mgcnn.evaluation.overlap import common_words, overlap_features
from mgcnn.evaluation.ranking import measure_ranking, relevant_rows
from mgcnn.inference.decision import Calibration
from mgcnn.task import Task

_MAX_FITTED_PAIRS = 20_000
_KEPT_METRICS = ("accuracy", "f1", "auroc", "p_at_1", "mrr", "map", "spearman", "pearson")
_PRETRAINING_BASELINES = {"unigram": "a model that ignores context"}
_TINY = 1e-6

Baseline = Callable[[Pairs], dict[str, float]]
Features = Callable[[Pairs], np.ndarray]


def baselines(task: Task, splits: dict[str, Pairs]) -> dict[str, float]:
    """Metrics such as `val_overlap_accuracy`, for every split but "train"."""
    fitted = _fit(task, splits["train"])
    return {
        f"{split}_{name}_{metric}": value
        for split, pairs in splits.items()
        if split != "train"
        for name, baseline in fitted.items()
        for metric, value in baseline(pairs).items()
        if metric in _KEPT_METRICS
    }


def unbeaten(task: Task, metrics: Mapping[str, float]) -> list[str]:
    """A warning for each baseline that the model doesn't beat. `metrics` holds the values of both."""
    return [sentence for lead, sentence in _leads(headline(task), metrics) if not lead > 0]


def verdict(metrics: Mapping[str, float]) -> str:
    """One sentence on how the model compares with its strongest baseline, or nothing if it has none."""
    main = next((name for name in HEADLINES.values() if f"val_{name}" in metrics), "loss")
    return min(_leads(main, metrics), default=(0.0, ""))[1]


def _leads(metric: str, metrics: Mapping[str, float]) -> list[tuple[float, str]]:
    """By how much the model beats each baseline on the validation data, and a sentence that says so."""
    if metrics.get("val_majority_accuracy", 0.0) > 1 - RARE_SHARE:  # accuracy then says little
        metric = "auroc" if "val_auroc" in metrics else "f1"
    leads = []
    for name, description in (BASELINES | _PRETRAINING_BASELINES).items():
        if (theirs := metrics.get(f"val_{name}_{metric}")) is not None:
            ours = metrics[f"val_{metric}"]
            lead = theirs - ours if metric == "loss" else ours - theirs
            outcome = f"The model {'beats' if lead > 0 else 'does not beat'} {description}"
            leads.append((lead, f"{outcome}: validation {metric} is {ours:.3f}, against {theirs:.3f}."))
    return leads


def _fit(task: Task, train: Pairs) -> dict[str, Baseline]:
    rows = np.sort(np.random.default_rng(0).permutation(len(train))[:_MAX_FITTED_PAIRS])
    sample, targets = train.select(rows.tolist()), task.targets(train)
    if task.kind == "ranking":
        relevant = relevant_rows(targets, train.group_ids())[rows]
        return {
            "chance": lambda pairs: _chance(task, pairs),
            "second_text": _ranker(task, _second_text_scorer(sample, relevant)),
            "overlap": _ranker(task, lambda pairs: common_words(pairs)[:, 0]),
        }
    regression = _linear if task.kind == "similarity" else _logistic
    fitted = {
        "common_words": regression(task, common_words, sample, targets[rows]),
        "overlap": regression(task, overlap_features, sample, targets[rows]),
    }
    return fitted if task.kind == "similarity" else {"majority": _majority(task, targets), **fitted}


def _majority(task: Task, targets: np.ndarray) -> Baseline:
    commonest = np.bincount(true_classes(task, targets)).argmax()
    row = np.where(np.arange(len(task.classes)) == commonest, 1.0, -1.0)[-task.outputs :]
    return lambda pairs: measure(task, Calibration(), np.tile(row, (len(pairs), 1)), task.targets(pairs))


def _logistic(task: Task, features: Features, train: Pairs, targets: np.ndarray) -> Baseline:
    classes, inputs = true_classes(task, targets), features(train)
    if classes.min() == classes.max():
        return _majority(task, targets)
    model = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000)).fit(inputs, classes)

    def logits(inputs: np.ndarray) -> np.ndarray:
        if task.kind == "binary":
            return model.decision_function(inputs)[:, None]
        probabilities = np.zeros((len(inputs), task.outputs))  # the sample may lack a class
        probabilities[:, model.classes_] = model.predict_proba(inputs)
        return np.log(probabilities + _TINY)

    calibration = calibrate(task, logits(inputs), targets)  # the model's own rule for a rare class
    return lambda pairs: measure(task, calibration, logits(features(pairs)), task.targets(pairs))


def _linear(task: Task, features: Features, train: Pairs, targets: np.ndarray) -> Baseline:
    model = make_pipeline(StandardScaler(), Ridge()).fit(features(train), targets)

    def baseline(pairs: Pairs) -> dict[str, float]:
        predicted = model.predict(features(pairs)).clip(_TINY, 1 - _TINY)
        return measure(task, Calibration(), logit(predicted)[:, None], task.targets(pairs))

    return baseline


def _chance(task: Task, pairs: Pairs) -> dict[str, float]:
    groups = pairs.group_ids()
    shares = np.bincount(groups, relevant_rows(task.targets(pairs), groups)) / np.bincount(groups)
    return {"p_at_1": float(shares[shares > 0].mean()) if shares.any() else 0.0}


def _second_text_scorer(train: Pairs, relevant: np.ndarray) -> Features:
    if relevant.min() == relevant.max():
        return lambda pairs: np.zeros(len(pairs))
    words = HashingVectorizer(n_features=2**16, alternate_sign=False)
    model = make_pipeline(words, LogisticRegression(max_iter=1000)).fit(train.text_b, relevant)
    return lambda pairs: model.decision_function(pairs.text_b)


def _ranker(task: Task, score: Features) -> Baseline:
    def baseline(pairs: Pairs) -> dict[str, float]:
        # These scores often tie, and ties count against the scorer, which would flatter the model.
        tie_break = np.random.default_rng(0).random(len(pairs)) * 1e-9
        return measure_ranking(score(pairs) + tie_break, task.targets(pairs), pairs.group_ids())

    return baseline
