"""Exact matches: the runs of tokens that two texts share, and the features of `ExactMatch`."""

import math

import numpy as np

from mgcnn.kernels.arrays import round_up
from mgcnn.kernels.constants import DIGIT, LONGEST_RUN
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import TOKEN, AlignmentMemory
from mgcnn.kernels.rows import clear
from mgcnn.kernels.simd import SIMD_WIDTH, equal, highest, load, maximum, splat, store


@routine
def fill_runs(memory: AlignmentMemory, traits: np.ndarray, a: np.ndarray, b: np.ndarray) -> None:
    """For each token, the length of the longest shared run that ends at it."""
    in_a, in_b, lines, width, one = memory.a.runs, memory.b.runs, memory.lines, round_up(len(b)), splat(1.0)
    for j in range(width):
        lines[j] = traits[b[j], TOKEN] if j < len(b) else -1  # with a transformer, a token has many rows
    previous, current = width + SIMD_WIDTH, 2 * (width + SIMD_WIDTH)  # each has zeros before it
    clear(lines, width, current)
    clear(in_b, 0, width)
    for i in range(len(a)):
        token, longest = splat(traits[a[i], TOKEN]), splat(0.0)
        for lane in range(0, width, SIMD_WIDTH):
            run = equal(load(lines, lane), token) * (load(lines, previous + lane - 1) + one)
            store(lines, current + lane, run)
            store(in_b, lane, maximum(load(in_b, lane), run))
            longest = maximum(longest, run)
        in_a[i], previous, current = highest(longest), current, previous


@routine
def overlap(out: np.ndarray, kinds: np.ndarray, ids: np.ndarray, runs: np.ndarray) -> None:
    """One text's features. `ids` are its tokens' rows in `kinds`."""
    length = len(ids)
    for run in range(LONGEST_RUN):
        found = 0
        for i in range(length):
            found += runs[i] > run
        out[run], out[LONGEST_RUN + run] = 2 * found / max(1, length - run), math.log(1 + length - found) / 2
    digits_found = digits_missing = 0.0
    for i in range(length):
        digits_found += kinds[ids[i], DIGIT] * (runs[i] > 0)
        digits_missing += kinds[ids[i], DIGIT] * (runs[i] == 0)
    rest = out[2 * LONGEST_RUN :]
    rest[0], rest[1] = math.log(length) - 3, math.log(1 + digits_found)
    rest[2], rest[3] = math.log(1 + digits_missing), min(digits_missing, 1.0)
