"""`PhraseSums`, `Cosine` and each phrase's best match, in one go.

A phrase is a sum of words, so the product of two phrases is a sum of products of words. Only words are ever
multiplied, however many granularities there are. A text's phrases are numbered level by level, and the chunk
comes last.
"""

import math

import numpy as np

from mgcnn.kernels.constants import TINY_SQUARE
from mgcnn.kernels.indices import step
from mgcnn.kernels.jit import kernel, routine
from mgcnn.kernels.linear import flat_product, round_up, transpose
from mgcnn.kernels.simd import SIMD_WIDTH, if_greater, load, maximum, splat, store, total
from mgcnn.kernels.training.buffers import copy_scaled, dot, fill, whole_vectors, zeros

COSINE, PARTNER, SCALE = range(3)  # a phrase's best cosine, the phrase that it is with, and 1 / its own norm

_VALUES, _ZEROS, _SPARE = range(3)  # the rows of `lines`, which is scratch memory


def best_cosines(
    table: np.ndarray, weights: np.ndarray, rows: np.ndarray, starts: np.ndarray, levels: int
) -> np.ndarray:
    """[3, phrases of all texts], and room for a last vector. Text i's start at `starts[i] * levels + i`."""
    found = zeros(3, len(rows) * levels + len(starts) + SIMD_WIDTH)
    width, dim = whole_vectors(np.diff(starts).max(initial=0) + levels), whole_vectors(table.shape[1])
    words, lines = zeros(3, (width + SIMD_WIDTH) * dim), zeros(3, levels * (width + levels) + SIMD_WIDTH)
    products = zeros(2, (width + 2 * SIMD_WIDTH) * width)
    by_word = zeros((width + levels) * (levels * width + SIMD_WIDTH))
    _best_cosines(found, table, weights, rows, starts, levels, words, products, by_word, lines)
    return found


@kernel
def _best_cosines(
    found: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    levels: int,
    words: np.ndarray,
    products: np.ndarray,
    by_word: np.ndarray,
    lines: np.ndarray,
) -> None:
    pairs, dim, margin = len(starts) // 2, round_up(table.shape[1]), round_up(levels)
    straight, mirrored = products[0], products[1]
    for pair in range(pairs):
        other = pairs + pair
        a, b = rows[starts[pair] : starts[pair + 1]], rows[starts[other] : starts[other + 1]]
        of_a, of_b = starts[pair] * levels + pair, starts[other] * levels + other
        for side, (text, at) in enumerate(((a, of_a), (b, of_b))):
            weigh(words[side], 0, dim, table, weights, text)
            _fill_scales(found[SCALE][at:], words[side], dim, weights, text, levels, lines[_VALUES])
            fill(words[side], len(text) * dim, 0.0, (round_up(len(text)) - len(text)) * dim)
        # Zeros after each row, and before the first, stand for the words beyond a text's ends.
        a_width, b_width, used = (
            round_up(len(a) + levels // 2),
            round_up(len(b) + levels // 2),
            round_up(len(b)),
        )
        transpose(words[2], used, words[1], dim, len(b), dim)
        flat_product(by_word, words[0], len(a), dim, words[2], (1, dim, used), lines[_ZEROS], 0)
        fill(straight, margin, 0.0, round_up(len(a)) * b_width)
        for i in range(len(a)):
            copy_scaled(straight, margin + i * b_width, 1.0, by_word, i * used, used)
        fill(mirrored, margin, 0.0, len(b) * a_width)
        transpose(mirrored[margin:], a_width, straight[margin:], b_width, len(a), len(b))
        _best_of_columns(found, of_a, len(a), of_b, len(b), mirrored, a_width, levels, by_word, lines)
        _best_of_columns(found, of_b, len(b), of_a, len(a), straight, b_width, levels, by_word, lines)


@routine
def weigh(
    out: np.ndarray, first: int, stride: int, table: np.ndarray, weights: np.ndarray, rows: np.ndarray
) -> None:
    """From row `first` on: a text's weighted words, and then their sum."""
    dim = table.shape[1]
    for i in range(len(rows)):
        copy_scaled(out, (first + i) * stride, weights[rows[i]], table, rows[i] * dim, dim)
    for lane in range(0, stride, SIMD_WIDTH):
        chunk = splat(0.0)
        for row in range(first, first + len(rows)):
            chunk = chunk + load(out, row * stride + lane)
        store(out, (first + len(rows)) * stride + lane, chunk)


@routine
def _fill_scales(
    out: np.ndarray,
    words: np.ndarray,
    dim: int,
    weights: np.ndarray,
    rows: np.ndarray,
    levels: int,
    near: np.ndarray,
) -> None:
    length = len(rows)
    for i in range(length):
        for gap in range(min(levels, length - i)):
            near[i * levels + gap] = dot(words, i * dim, words, (i + gap) * dim, dim)
    for i in range(length):
        square, start, end = near[i * levels], i, i + 1
        # The model compares single words unweighted. The weight cancels, but for this term.
        out[i] = square + TINY_SQUARE * max(weights[rows[i]] ** 2, 1e-24)
        for level in range(1, levels):
            new = i + step(level)
            if 0 <= new < length:
                square += near[new * levels]
                for old in range(start, end):
                    square += np.float32(2) * near[np.uint64(min(old, new) * levels + abs(old - new))]
                start, end = min(start, new), max(end, new + 1)
            out[level * length + i] = abs(square) + TINY_SQUARE
    out[levels * length] = dot(words, length * dim, words, length * dim, dim) + TINY_SQUARE
    for phrase in range(levels * length + 1):
        out[phrase] = np.float32(1) / math.sqrt(out[phrase])


@routine
def _best_of_columns(
    found: np.ndarray,
    own: int,
    columns: int,
    other: int,
    rows: int,
    products: np.ndarray,
    stride: int,
    levels: int,
    by_word: np.ndarray,
    lines: np.ndarray,
) -> None:
    """`own` and `other` are where the phrases of the columns' and the rows' text start in `found`."""
    margin, phrases, scales = levels // 2, levels * columns + 1, found[SCALE][other:]
    span, first = round_up(phrases), round_up(levels)
    # Each word of the rows against every phrase of the columns, between rows of zeros.
    fill(by_word, 0, 0.0, margin * span)
    for i in range(rows):
        row, at = (margin + i) * span, first + i * stride
        # Each level's last store runs on into the next level, which then overwrites it.
        for level in range(levels):
            for lane in range(0, columns, SIMD_WIDTH):
                phrase = load(products, at + lane + step(level))
                if level:
                    phrase = phrase + load(lines, _SPARE * lines.shape[1] + lane)
                store(lines, _SPARE * lines.shape[1] + lane, phrase)
                store(by_word, row + level * columns + lane, phrase)
        chunk = splat(0.0)
        for lane in range(0, columns, SIMD_WIDTH):
            chunk = chunk + load(products, at + lane)
        store(by_word, row + levels * columns, splat(total(chunk)))
    fill(by_word, (margin + rows) * span, 0.0, margin * span)

    for lane in range(0, span, SIMD_WIDTH):
        largest, winner, chunk = splat(-np.inf), splat(0.0), splat(0.0)
        for i in range(rows):
            at, phrase = (margin + i) * span + lane, splat(0.0)
            chunk = chunk + load(by_word, at)
            for level in range(levels):
                phrase = phrase + load(by_word, at + step(level) * span)
                value = phrase * splat(scales[np.uint64(level * rows + i)])
                winner, largest = (
                    if_greater(value, largest, splat(level * rows + i), winner),
                    maximum(largest, value),
                )
        value = chunk * splat(scales[levels * rows])
        store(lines, lane, maximum(largest, value) * load(found[SCALE], own + lane))
        store(lines, _SPARE * lines.shape[1] + lane, if_greater(value, largest, splat(levels * rows), winner))
    copy_scaled(found[COSINE], own, 1.0, lines[_VALUES], 0, phrases)
    copy_scaled(found[PARTNER], own, 1.0, lines[_SPARE], 0, phrases)
