import pytest
import torch

from mgcnn.training.averaging import WeightAverage
from mgcnn.training.optimiser import linear_schedule


def test_the_average_weighs_recent_steps_and_forgets_the_start():
    weight = torch.tensor([100.0])
    average = WeightAverage({"weight": weight})
    for value in (1.0, 2.0, 4.0):
        weight.fill_(value)
        average.update(horizon=2)
    mean = pytest.approx((1 * 0.25 + 2 * 0.5 + 4) / 1.75)
    for applied in (True, True, False):
        average.apply(applied)
        assert weight.item() == (mean if applied else 4)
        assert (average.weights(True)["weight"].item(), average.weights(False)["weight"].item()) == (mean, 4)


def test_a_long_average_from_every_fourth_step_is_close_to_one_from_all():
    weight = torch.zeros(())
    average = WeightAverage({"weight": weight})
    for step in range(400):
        weight.fill_(step)
        average.update(horizon=100)
    shares = 0.99 ** torch.arange(399, -1, -1)
    assert average.weights(True)["weight"] == pytest.approx(
        shares @ torch.arange(400.0) / shares.sum(), abs=2
    )


def test_the_linear_schedule_warms_up_then_falls():
    factors = [linear_schedule(step, 100) for step in (0, 4, 5, 62, 99, 100)]
    assert factors == pytest.approx([0.2, 1, 1, 0.4, 1 / 95, 0])
    assert linear_schedule(0, 1) == 1
