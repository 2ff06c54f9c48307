import logging
import math

import numpy as np
import pytest
import torch
from scipy import stats
from scipy.special import expit, softmax
from sklearn import metrics as reference
from torchmetrics import retrieval

from mgcnn import Matcher
from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.metrics import evaluate, headline, measure
from mgcnn.inference.decision import Calibration
from support.models import SENTENCES, TASKS, tiny_model


def ranking(scores, labels, groups):
    logits = np.array(scores, dtype=np.float32)[:, None]
    return measure(TASKS["ranking"], Calibration(), logits, np.array(labels, np.float32), np.array(groups))


def test_binary_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.integers(2, size=300)
    logits = rng.random(300) * 0.7 + 0.3 * truth  # all within 0..1, where they could pass for probabilities
    probability = expit(4 * logits - 2)
    chosen = probability >= 0.4

    metrics = measure(TASKS["binary"], Calibration(4, -2, 0.4), logits[:, None], truth.astype(np.float32))

    del metrics["calibration_error"]
    assert metrics == pytest.approx(
        {
            "accuracy": reference.accuracy_score(truth, chosen),
            "f1": reference.f1_score(truth, chosen),
            "precision": reference.precision_score(truth, chosen),
            "recall": reference.recall_score(truth, chosen),
            "auroc": reference.roc_auc_score(truth, probability),
            "average_precision": reference.average_precision_score(truth, probability),
            "log_loss": reference.log_loss(truth, probability),
        }
    )


def test_soft_labels_are_rounded_for_accuracy_but_not_for_calibration():
    soft = np.array([0.25, 0.75], np.float32)
    metrics = measure(TASKS["binary"], Calibration(), np.log(soft / (1 - soft))[:, None], soft)
    assert metrics["accuracy"] == 1
    assert metrics["calibration_error"] == pytest.approx(0, abs=1e-6)
    assert metrics["log_loss"] == pytest.approx(stats.entropy(soft))


def test_calibration_error_is_the_gap_between_confidence_and_frequency():
    logits = np.full((10, 1), math.log(9))
    metrics = measure(TASKS["binary"], Calibration(), logits, np.array([1.0] * 6 + [0.0] * 4))
    assert metrics["calibration_error"] == pytest.approx(0.3)


def test_class_metrics_match_scikit_learn():
    rng = np.random.default_rng(0)
    truth = rng.choice(3, size=300, p=[0.7, 0.2, 0.1])
    logits = np.eye(3)[truth] + rng.normal(size=(300, 3))
    metrics = measure(TASKS["classes"], Calibration(scale=2), logits, truth.astype(np.float32))
    assert metrics["accuracy"] == pytest.approx(reference.accuracy_score(truth, logits.argmax(1)))
    assert metrics["f1"] == pytest.approx(reference.f1_score(truth, logits.argmax(1), average="macro"))
    assert metrics["log_loss"] == pytest.approx(reference.log_loss(truth, softmax(2 * logits, axis=1)))


@pytest.mark.parametrize(("size", "spread"), [(50, 1.0), (50, 1e-8), (200_000, 1.0)])
def test_similarity_metrics_match_scipy(size, spread):
    rng = np.random.default_rng(0)
    targets = rng.integers(3, size=size) / 2
    logits = spread * (targets + rng.normal(size=size))
    metrics = measure(TASKS["similarity"], Calibration(), logits[:, None], targets)
    assert metrics == pytest.approx(
        {
            "spearman": stats.spearmanr(logits, targets).statistic,
            "pearson": stats.pearsonr(expit(logits), targets).statistic,
            "rmse": reference.root_mean_squared_error(5 * targets, 5 * expit(logits)),
        },
        abs=1e-5,
    )


def test_ranking_matches_torchmetrics_where_that_is_right():
    rng = np.random.default_rng(0)
    groups, relevant, scores = rng.integers(60, size=400) * 7, rng.random(400) < 0.3, rng.random(400) + 1
    expected = {
        name: float(metric(torch.tensor(scores), torch.tensor(relevant), torch.tensor(groups)))
        for name, metric in {
            "p_at_1": retrieval.RetrievalPrecision(empty_target_action="skip", top_k=1),
            "mrr": retrieval.RetrievalMRR(empty_target_action="skip"),
            "map": retrieval.RetrievalMAP(empty_target_action="skip"),
        }.items()
    }
    assert ranking(scores, relevant, groups) == pytest.approx(expected)
    assert ranking(scores - 5, relevant, groups) == pytest.approx(expected)


@pytest.mark.parametrize("score", [0.0, math.nan])
@pytest.mark.parametrize("place", range(5))
def test_ties_count_against_the_model(place, score):
    assert ranking([score] * 5, np.eye(5)[place], [0] * 5) == {"p_at_1": 0, "mrr": 0.2, "map": 0.2}


@pytest.mark.parametrize("labels", [[1, 3, 2], [0.1, 0.4, 0.2]])
def test_of_graded_labels_only_the_best_is_relevant(labels):
    assert ranking([3, 2, 1], labels, [0] * 3) == {"p_at_1": 0, "mrr": 0.5, "map": 0.5}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("targets", [[0, 1, 0, 1], [0, 0, 0, 0], [1, 1, 1, 1], [1]])
@pytest.mark.parametrize("logit", [0.0, 1e4, -1e4])
@pytest.mark.parametrize("kind", TASKS)
def test_constant_predictions_give_finite_metrics(kind, logit, targets):
    task, size = TASKS[kind], len(targets)
    logits = np.full((size, task.outputs), logit, np.float32)
    metrics = measure(task, Calibration(), logits, np.array(targets, np.float32), np.zeros(size, np.int64))
    assert headline(task) in metrics
    assert all(map(math.isfinite, metrics.values()))


def test_evaluate_leaves_out_groups_with_no_relevant_candidate_aloud(caplog):
    matcher = Matcher(tiny_model("ranking"))
    pairs = Pairs(["first"] * 3 + ["second"] * 3, SENTENCES, list("100000"))
    logger = logging.getLogger("mgcnn.evaluation.metrics")
    logger.addHandler(caplog.handler)
    try:
        metrics = evaluate(matcher, pairs)
    finally:
        logger.removeHandler(caplog.handler)
    assert metrics == {**evaluate(matcher, pairs.select([0, 1, 2])), "pairs": 6}
    assert "1 of 2 groups" in caplog.text
