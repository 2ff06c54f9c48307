"""The recommended model up to its head."""

import math

import numpy as np

from mgcnn.kernels.constants import KINDS, LONGEST_RUN
from mgcnn.kernels.forward import cosines
from mgcnn.kernels.forward.exact import fill_runs, overlap
from mgcnn.kernels.forward.words import text_ids
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import IMPORTANCE, AlignmentMemory, AlignmentWeights, PackedTexts, SideMemory
from mgcnn.kernels.linear import product
from mgcnn.kernels.rows import clear, dot
from mgcnn.kernels.simd import SIMD_WIDTH, load, maximum, multiply_add, splat, store


@routine
def compare(
    features: np.ndarray,
    wholes: np.ndarray,
    model: AlignmentWeights,
    texts: PackedTexts,
    pairs: np.ndarray,
    memory: AlignmentMemory,
) -> None:
    """Fill each pair's two rows of `features`, and `wholes`: its texts' cosine, and if they are copies.

    A text that stays from one pair to the next, on either side, is encoded once.
    """
    a, b, levels = memory.a, memory.b, model.levels
    for pair in range(len(pairs)):
        first, second = pairs[pair, 0], pairs[pair, 1]
        ids_a, ids_b = text_ids(texts, first), text_ids(texts, second)
        rows, columns = len(ids_a), len(ids_b)
        if pair == 0 or first != pairs[pair - 1, 0]:
            cosines.encode(a, model, ids_a)
        if pair == 0 or second != pairs[pair - 1, 1]:
            cosines.encode(b, model, ids_b)
            cosines.fill_columns(memory, columns, levels)
        cosines.fill_best(memory, rows, columns, levels)
        fill_runs(memory, model.traits, ids_a, ids_b)
        chunks = dot(a.chunk, 0, b.chunk, 0, len(a.chunk))
        wholes[pair, 0] = chunks * a.scales[levels * rows] * b.scales[levels * columns]
        wholes[pair, 1] = rows == columns and a.runs[rows - 1] == rows and ids_a[0] != 0

        for row, ids, side in ((features[pair, 0], ids_a, a), (features[pair, 1], ids_b, b)):
            pool(row, model, ids, side, memory)
            overlap(row[2 * (model.hidden + levels) + 1 :], model.traits, ids, side.runs)


@routine
def pool(
    out: np.ndarray, model: AlignmentWeights, ids: np.ndarray, side: SideMemory, memory: AlignmentMemory
) -> None:
    """One side of `AlignmentPooling`."""
    length, levels, hidden = len(ids), model.levels, model.hidden
    _judge(out, model, ids, side, memory)
    for level in range(levels):
        mass, first, second = 1e-6, 0.0, 0.0
        for i in range(length):
            weight, match = model.traits[ids[i], IMPORTANCE], side.best[level * length + i]
            mass, first, second = mass + weight, first + weight * match, second + weight * match * match
        out[2 * hidden + level] = 4 * first / mass - 2
        out[2 * hidden + levels + level] = 4 * second / mass - 2
    out[2 * (hidden + levels)] = 4 * side.best[levels * length] - 2


@routine
def _judge(
    out: np.ndarray, model: AlignmentWeights, ids: np.ndarray, side: SideMemory, memory: AlignmentMemory
) -> None:
    """The tokens' judgements: their weighted sum, then their maximum. Both are also left in `lines`."""
    length, levels, hidden, padded = len(ids), model.levels, model.hidden, len(model.judge_bias)
    width, one = levels + LONGEST_RUN + KINDS, np.float32(1)
    judged, evidence = memory.judged, memory.evidence
    clear(evidence, 0, width)
    for i in range(length):
        row, traits = evidence[(i + 1) * width :], model.traits[ids[i]]
        for level in range(levels):
            row[level] = np.float32(2) * side.best[np.uint64(level * length + i)] - one
        for run in range(LONGEST_RUN):
            row[np.uint64(levels + run)] = model.exact & (side.runs[i] > run)
        for kind in range(KINDS):
            row[np.uint64(levels + LONGEST_RUN + kind)] = traits[kind]
    clear(evidence, (length + 1) * width, (length + 2) * width)
    product(judged, evidence, length, width, model.judge, model.judge.shape, model.judge_bias, width)

    sums, largest = memory.lines, memory.lines[padded:]
    clear(sums, 0, 2 * padded)
    for i in range(length):
        unmatched = splat(one - side.best[i])
        after_break = splat(one - np.float32(model.exact & (side.runs[i] > 1)))
        importance, content = splat(model.traits[ids[i], IMPORTANCE]), model.content[ids[i]]
        for lane in range(0, padded, SIMD_WIDTH):
            value = multiply_add(load(content, lane), unmatched, load(judged, i * padded + lane))
            value = maximum(splat(0.0), multiply_add(load(content, padded + lane), after_break, value))
            store(judged, i * padded + lane, value)
            store(sums, lane, multiply_add(importance, value, load(sums, lane)))
            store(largest, lane, maximum(value, load(largest, lane)))
    scale = np.float32(1 / math.sqrt(length))
    for k in range(hidden):
        out[k], out[hidden + k] = sums[k] * scale, largest[k]
