"""The Numba kernels behind `mgcnn.nn.fast` and compiled scoring."""

from mgcnn.kernels.feature_maps import convolve_and_pool, pooled_gradients
from mgcnn.kernels.linear import pad_to_vectors
from mgcnn.kernels.phrase_sums import Words
from mgcnn.kernels.training.phrase_sums import batch_best_cosines, batch_cosine_gradients
from mgcnn.kernels.training.selection import (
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
    "pad_to_vectors",
    "phrase_cells",
    "pooled_gradients",
]
