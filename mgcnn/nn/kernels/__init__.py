"""The Numba kernels behind `mgcnn.nn.fast` and compiled scoring."""

from mgcnn.nn.kernels.feature_maps import convolve_and_pool, pooled_gradients
from mgcnn.nn.kernels.linear import widened
from mgcnn.nn.kernels.phrase_sums import Words
from mgcnn.nn.kernels.phrase_sums_batch import batch_best_cosines, batch_cosine_gradients
from mgcnn.nn.kernels.selection import (
    best_cells,
    factor_gradients,
    grid_cells,
    k_max_positions,
    longest_runs,
    phrase_cells,
)

__all__ = [
    "Words",
    "batch_best_cosines",
    "batch_cosine_gradients",
    "best_cells",
    "convolve_and_pool",
    "factor_gradients",
    "grid_cells",
    "k_max_positions",
    "longest_runs",
    "phrase_cells",
    "pooled_gradients",
    "widened",
]
