import numpy as np
import pytest
from sklearn.metrics import precision_recall_curve, precision_score, recall_score

from mgcnn import InputError
from mgcnn.evaluation.thresholds import choose_threshold

RNG = np.random.default_rng(0)
SCORES = RNG.random(300).round(2)  # with ties
POSITIVE = RNG.random(300) < SCORES


@pytest.mark.parametrize("wanted", [0.3, 0.75, 0.9, 1.0])
def test_the_wanted_figure_is_reached_and_the_other_is_the_best_possible(wanted):
    precisions, recalls, _ = (values[:-1] for values in precision_recall_curve(POSITIVE, SCORES))
    predicted = choose_threshold(SCORES, POSITIVE, precision=wanted) <= SCORES
    assert precision_score(POSITIVE, predicted) >= wanted
    assert recall_score(POSITIVE, predicted) == recalls[precisions >= wanted].max()
    predicted = choose_threshold(SCORES, POSITIVE, recall=wanted) <= SCORES
    assert recall_score(POSITIVE, predicted) >= wanted
    assert precision_score(POSITIVE, predicted) == precisions[recalls >= wanted].max()


@pytest.mark.parametrize(
    ("positive", "wanted", "message"),
    [
        ([1, 0], {"precision": 0.9}, "The best is 0.5"),
        ([0, 1], {"precision": 90}, "at most 1"),
        ([0, 1], {"precision": 0.5, "recall": 0.5}, "either"),
        ([0, 0], {"recall": 0.5}, "without positive"),
        (["no", "yes"], {"recall": 0.5}, "True or 1"),
    ],
)
def test_what_cannot_be_had_is_explained(positive, wanted, message):
    with pytest.raises(InputError, match=message):
        choose_threshold([0.1, 0.9], positive, **wanted)
