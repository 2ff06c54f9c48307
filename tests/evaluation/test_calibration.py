import numpy as np
import pytest
from scipy.special import expit, softmax

from mgcnn.evaluation.calibration import calibrate
from mgcnn.evaluation.metrics import measure
from mgcnn.inference.decision import Calibration, class_indices, probabilities
from support.models import TASKS

BINARY = TASKS["binary"]


def sample(rng, size, share, separation=1.5):
    """Logits that are perfectly calibrated, and their labels."""
    truth = rng.random(size) < share
    evidence = separation * (rng.normal(size=size) + separation * (truth - 0.5))
    return (evidence + np.log(share / (1 - share)))[:, None], truth.astype(np.float32)


def test_platt_scaling_undoes_a_distortion():
    logits, targets = sample(np.random.default_rng(0), 20_000, 0.6)
    calibration = calibrate(BINARY, 4 * logits + 2, targets)
    assert (calibration.scale, calibration.shift) == pytest.approx((0.25, -0.5), abs=0.04)


def test_temperature_undoes_overconfidence():
    rng = np.random.default_rng(0)
    logits = rng.normal(size=(10_000, 3))
    targets = (logits + rng.gumbel(size=logits.shape)).argmax(1)
    assert calibrate(TASKS["classes"], 5 * logits, targets).scale == pytest.approx(0.2, abs=0.01)


def test_similarity_recovers_its_scale_and_shift():
    logits = np.random.default_rng(0).normal(size=(2000, 1))
    calibration = calibrate(TASKS["similarity"], logits, expit(2 * logits[:, 0] - 1))
    assert (calibration.scale, calibration.shift) == pytest.approx((2, -1), abs=0.03)


def test_ranking_scores_stay_as_they_are():
    assert calibrate(TASKS["ranking"], *sample(np.random.default_rng(0), 50, 0.2)) == Calibration()


def test_a_few_separable_pairs_do_not_make_the_model_certain():
    targets = np.arange(40) % 2
    logits = (6.0 * targets - 3)[:, None]
    calibration = calibrate(BINARY, logits, targets)
    assert 0.9 < probabilities(BINARY, calibration, logits).max() < 0.97
    assert calibration.threshold == 0.5

    classes = np.arange(40) % 3
    logits = 9 * np.eye(3)[classes]
    assert 0.9 < softmax(calibrate(TASKS["classes"], logits, classes).scale * logits[0]).max() < 0.995


def test_the_order_of_scores_is_never_reversed():
    logits, targets = sample(np.random.default_rng(0), 400, 0.5)
    assert calibrate(BINARY, -logits, targets).scale > 0


def test_noise_in_a_small_sample_does_not_move_the_threshold():
    rng = np.random.default_rng(0)
    thresholds = [calibrate(BINARY, *sample(rng, 400, 0.67)).threshold for _ in range(40)]
    assert thresholds.count(0.5) >= 39


def test_a_clearly_better_threshold_is_taken():
    # No sigmoid fits these: the pairs at 0 are mostly positive, and those far above it no more so.
    logits = np.repeat([-1.0, 0.0, 30.0], [1000, 500, 200])[:, None]
    targets = np.concatenate([np.zeros(1000), np.arange(700) % 10 > 0])
    calibration = calibrate(BINARY, logits, targets)
    assert calibration.threshold < 0.5
    assert measure(BINARY, calibration, logits, targets)["accuracy"] > 0.95


@pytest.mark.parametrize(("share", "rare"), [(0.04, 1), (0.96, 0)])
def test_a_rare_class_is_predicted_about_as_often_as_it_occurs(share, rare):
    rng = np.random.default_rng(0)
    calibration = calibrate(BINARY, *sample(rng, 1000, share, separation=1.0))
    unseen, _ = sample(rng, 20_000, share, separation=1.0)
    assert np.mean(class_indices(BINARY, Calibration(), unseen) == rare) < 0.002
    assert 0.02 < np.mean(class_indices(BINARY, calibration, unseen) == rare) < 0.07


@pytest.mark.parametrize("positives", [0, 1, 19, 20])
def test_constant_logits_predict_the_majority(positives):
    logits, targets = np.zeros((20, 1)), np.arange(20) < positives
    predicted = class_indices(BINARY, calibrate(BINARY, logits, targets), logits)
    assert set(predicted) == {positives > 10}
