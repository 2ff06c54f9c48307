"""The recommended model up to its head, one pair at a time."""

import math

import numpy as np

from mgcnn.kernels.constants import DIGIT, KINDS, LONGEST_RUN
from mgcnn.kernels.jit import routine
from mgcnn.kernels.linear import product, round_up
from mgcnn.kernels.scoring import cosines
from mgcnn.kernels.scoring.association import associate
from mgcnn.kernels.scoring.packing.alignment import FIRST_KIND, IMPORTANCE, Aligner, Side, Workspace
from mgcnn.kernels.scoring.packing.texts import Texts
from mgcnn.kernels.scoring.words import clear, text_ids
from mgcnn.kernels.simd import SIMD_WIDTH, equal, highest, load, maximum, multiply_add, splat, store


@routine
def compare(
    features: np.ndarray,
    wholes: np.ndarray,
    aligner: Aligner,
    texts: Texts,
    pairs: np.ndarray,
    summaries: np.ndarray,
    summary_size: int,
    memory: Workspace,
) -> None:
    """Fill each pair's `features`, and its `wholes`: the cosine of its texts, and whether they are copies.

    A text that stays from one pair to the next, on either side, is encoded once.
    """
    a, b, levels, side = memory.a, memory.b, aligner.levels, features.shape[1] // 2
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        ids_a, ids_b = text_ids(texts, first), text_ids(texts, second)
        rows, columns = len(ids_a), len(ids_b)
        if pair == 0 or first != pairs[pair - 1, 0]:
            cosines.encode(a, aligner, ids_a)
        if pair == 0 or second != pairs[pair - 1, 1]:
            cosines.encode(b, aligner, ids_b)
            cosines.fill_columns(memory, columns, levels)
        cosines.fill_best(memory, rows, columns, levels)
        _fill_runs(a.runs, b.runs, ids_a, ids_b, memory.lines)
        wholes[pair, 0] = cosines.dot(a.chunk, b.chunk) * a.scales[levels * rows] * b.scales[levels * columns]
        wholes[pair, 1] = rows == columns and a.runs[rows - 1] == rows and ids_a[0] != 0

        of_a, of_b = features[pair][:side], features[pair][side:]
        _describe(of_a, aligner, ids_a, a, memory.lines)
        _describe(of_b, aligner, ids_b, b, memory.lines)
        of_a[-1] = associate(summaries[first], summaries[second], summary_size) if summary_size else 0.0
        of_b[-1] = associate(summaries[second], summaries[first], summary_size) if summary_size else 0.0
        if aligner.symmetric:
            for k in range(side):
                of_a[k], of_b[k] = np.float32(0.5) * (of_a[k] + of_b[k]), abs(of_a[k] - of_b[k])


@routine
def _fill_runs(of_a: np.ndarray, of_b: np.ndarray, a: np.ndarray, b: np.ndarray, lines: np.ndarray) -> None:
    """For each token, the length of the longest shared run that ends at it."""
    width, one = round_up(len(b)), splat(1.0)
    for j in range(width):
        lines[j] = b[j] if j < len(b) else -1
    previous, current = width + SIMD_WIDTH, 2 * (width + SIMD_WIDTH)  # each has zeros before it
    clear(lines, width, current)
    clear(of_b, 0, width)
    for i in range(len(a)):
        token, longest = splat(a[i]), splat(0.0)
        for lane in range(0, width, SIMD_WIDTH):
            run = equal(load(lines, lane), token) * (load(lines, previous + lane - 1) + one)
            store(lines, current + lane, run)
            store(of_b, lane, maximum(load(of_b, lane), run))
            longest = maximum(longest, run)
        of_a[i], previous, current = highest(longest), current, previous


@routine
def _describe(out: np.ndarray, aligner: Aligner, ids: np.ndarray, side: Side, lines: np.ndarray) -> None:
    """One side of `AlignmentPooling`, and then of `ExactMatch`."""
    length, levels, hidden = len(ids), aligner.levels, aligner.hidden
    _judge(out, aligner, ids, side, lines)
    for level in range(levels):
        mass, first, second = 1e-6, 0.0, 0.0
        for i in range(length):
            weight, match = aligner.traits[ids[i], IMPORTANCE], side.best[level * length + i]
            mass, first, second = mass + weight, first + weight * match, second + weight * match * match
        out[2 * hidden + level] = 4 * first / mass - 2
        out[2 * hidden + levels + level] = 4 * second / mass - 2
    out[2 * (hidden + levels)] = 4 * side.best[levels * length] - 2
    _overlap(out[2 * (hidden + levels) + 1 :], aligner.traits, ids, side.runs)


@routine
def _judge(out: np.ndarray, aligner: Aligner, ids: np.ndarray, side: Side, lines: np.ndarray) -> None:
    """The tokens' judgements: their weighted sum, then their maximum."""
    length, levels, hidden, padded = len(ids), aligner.levels, aligner.hidden, len(aligner.judge_bias)
    width, one = levels + LONGEST_RUN + KINDS, np.float32(1)
    judged, evidence = lines, lines[round_up(length) * padded :]
    clear(evidence, 0, width)
    for i in range(length):
        row, traits = evidence[(i + 1) * width :], aligner.traits[ids[i]]
        for level in range(levels):
            row[level] = np.float32(2) * side.best[np.uint64(level * length + i)] - one
        for run in range(LONGEST_RUN):
            row[np.uint64(levels + run)] = aligner.exact & (side.runs[i] > run)
        for kind in range(KINDS):
            row[np.uint64(levels + LONGEST_RUN + kind)] = traits[FIRST_KIND + kind]
    clear(evidence, (length + 1) * width, (length + 2) * width)
    product(judged, evidence, length, width, aligner.judge, aligner.judge_bias, width)

    sums, largest = evidence, evidence[padded:]
    clear(sums, 0, 2 * padded)
    for i in range(length):
        unmatched = splat(one - side.best[i])
        after_break = splat(one - np.float32(aligner.exact & (side.runs[i] > 1)))
        importance, meanings = splat(aligner.traits[ids[i], IMPORTANCE]), aligner.meanings[ids[i]]
        for lane in range(0, padded, SIMD_WIDTH):
            value = multiply_add(load(meanings, lane), unmatched, load(judged, i * padded + lane))
            value = maximum(multiply_add(load(meanings, padded + lane), after_break, value), splat(0.0))
            store(sums, lane, multiply_add(importance, value, load(sums, lane)))
            store(largest, lane, maximum(value, load(largest, lane)))
    scale = np.float32(1 / math.sqrt(length))
    for k in range(hidden):
        out[k], out[hidden + k] = sums[k] * scale, largest[k]


@routine
def _overlap(out: np.ndarray, traits: np.ndarray, ids: np.ndarray, runs: np.ndarray) -> None:
    length = len(ids)
    for run in range(LONGEST_RUN):
        found = 0
        for i in range(length):
            found += runs[i] > run
        out[run], out[LONGEST_RUN + run] = 2 * found / max(1, length - run), math.log(1 + length - found) / 2
    digits_found = digits_missing = 0.0
    for i in range(length):
        digit = traits[ids[i], FIRST_KIND + DIGIT]
        digits_found, digits_missing = (
            digits_found + digit * (runs[i] > 0),
            digits_missing + digit * (runs[i] == 0),
        )
    rest = out[2 * LONGEST_RUN :]
    rest[0], rest[1] = math.log(length) - 3, math.log(1 + digits_found)
    rest[2], rest[3] = math.log(1 + digits_missing), min(digits_missing, 1.0)
