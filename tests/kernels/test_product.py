import numpy as np
import pytest

from mgcnn.kernels import native
from mgcnn.kernels.arrays import round_up


@pytest.mark.parametrize("columns", [8, 16, 24, 56, 64])
def test_a_product_of_any_height_is_right_and_stays_within_whole_tiles(columns):
    rng, depth = np.random.default_rng(0), 5
    left, right, bias = (
        rng.standard_normal(shape, np.float32) for shape in [(32, depth), (depth, columns), columns]
    )
    for rows in range(25):
        out = np.full((32, columns), np.nan, np.float32)
        native.call("linear.product", out, left, rows, depth, right, (1, depth, columns), bias, 0)
        np.testing.assert_allclose(out[:rows], left[:rows] @ right + bias, atol=1e-5)
        assert np.isnan(out[round_up(rows) :]).all()
