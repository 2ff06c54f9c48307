import pytest

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.uncertainty import headline_interval
from support.models import TASKS


def pairs(count, queries=None):
    firsts = [f"a{row % (queries or count)}" for row in range(count)]
    return Pairs(firsts, ["b"] * count, ["1"] * count)


def test_accuracy_gets_wilsons_interval():
    interval = headline_interval(TASKS["binary"], pairs(100), {"accuracy": 0.8})
    assert interval == pytest.approx({"accuracy_low": 0.711, "accuracy_high": 0.867}, abs=1e-3)


def test_ranking_counts_groups_and_not_rows():
    interval = headline_interval(TASKS["ranking"], pairs(500, queries=100), {"p_at_1": 0.8})
    assert list(interval.values()) == pytest.approx([0.711, 0.867], abs=1e-3)


@pytest.mark.parametrize(("count", "value", "ends"), [(103, 0.8, [0.703, 0.868]), (3, 1.0, [-1, 1])])
def test_a_correlations_interval(count, value, ends):
    interval = headline_interval(TASKS["similarity"], pairs(count), {"spearman": value})
    assert list(interval.values()) == pytest.approx(ends, abs=1e-3)
