"""Exact matches. They have no gradient."""

import math

import numpy as np

from mgcnn.kernels.constants import DIGIT, LONGEST_RUN
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.training.buffers import empty, plain
from mgcnn.nn import Phrases


def longest_runs(a: Phrases, b: Phrases) -> tuple[np.ndarray, np.ndarray]:
    """For each text, [pairs, tokens]."""
    of_a, of_b = (np.zeros(side.ids.shape, np.int32) for side in (a, b))
    _fill_runs(of_a, of_b, *map(plain, (a.ids, a.lengths, b.ids, b.lengths)))
    return of_a, of_b


def overlaps(a: Phrases, b: Phrases) -> np.ndarray:
    out = empty(len(a.ids), 2, 2 * LONGEST_RUN + 4)
    for side, (text, runs) in enumerate(zip((a, b), longest_runs(a, b), strict=True)):
        _fill_overlap(out, side, runs, plain(text.lengths), plain(text.kinds))
    return out


@kernel
def _fill_runs(
    of_a: np.ndarray,
    of_b: np.ndarray,
    a: np.ndarray,
    a_lengths: np.ndarray,
    b: np.ndarray,
    b_lengths: np.ndarray,
) -> None:
    for pair in range(len(a)):
        for i in range(min(a_lengths[pair], a.shape[1])):
            for j in range(min(b_lengths[pair], b.shape[1])):
                if a[pair, i] == b[pair, j]:
                    run = 1
                    while run < min(LONGEST_RUN, i + 1, j + 1) and a[pair, i - run] == b[pair, j - run]:
                        run += 1
                    of_a[pair, i], of_b[pair, j] = max(of_a[pair, i], run), max(of_b[pair, j], run)


@kernel
def _fill_overlap(
    out: np.ndarray, side: int, runs: np.ndarray, lengths: np.ndarray, kinds: np.ndarray
) -> None:
    for pair in range(len(out)):
        features, length = out[pair, side], lengths[pair]
        for run in range(LONGEST_RUN):
            found = 0
            for i in range(runs.shape[1]):
                found += runs[pair, i] > run
            features[run] = 2 * found / max(1, length - run)
            features[LONGEST_RUN + run] = math.log(1 + length - found) / 2
        digits_found = digits_missing = 0.0
        for i in range(runs.shape[1]):
            digits_found += kinds[pair, i, DIGIT] * (runs[pair, i] > 0)
            digits_missing += kinds[pair, i, DIGIT] * (runs[pair, i] == 0)
        rest = features[2 * LONGEST_RUN :]
        rest[0], rest[1] = math.log(length) - 3, math.log(1 + digits_found)
        rest[2], rest[3] = math.log(1 + digits_missing), min(digits_missing, 1.0)
