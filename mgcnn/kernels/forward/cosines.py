"""`PhraseSums`, `Cosine` and each phrase's best match.

A phrase is a sum of words, so the product of two phrases is a sum of products of words. Only words are ever
multiplied, however many granularities there are.
"""

import math

import numpy as np

from mgcnn.kernels.arrays import round_up
from mgcnn.kernels.constants import TINY_SQUARE
from mgcnn.kernels.forward.words import AHEAD, fetch, token_vector
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import WEIGHT, AlignmentMemory, AlignmentWeights, SideMemory
from mgcnn.kernels.linear import product, transpose
from mgcnn.kernels.rows import clear, dot
from mgcnn.kernels.simd import SIMD_WIDTH, highest, load, maximum, multiply_add, splat, store, total


@routine
def step(level: int) -> int:
    """Where the token that a phrase gains at `level` stands, from the phrase's centre."""
    return -(level + 1) // 2 if level % 2 else level // 2


@routine
def _weigh(side: SideMemory, model: AlignmentWeights, ids: np.ndarray) -> None:
    """Fill the side's words and chunk."""
    length, dim, margin, words = len(ids), len(side.chunk), model.levels // 2, side.words
    clear(words, 0, margin * dim)
    clear(side.chunk, 0, dim)
    for i in range(-AHEAD, length):
        if i + AHEAD < length:
            fetch(token_vector(model.vectors, ids[i + AHEAD]))
            fetch(model.traits[ids[i + AHEAD]])
            fetch(model.content[ids[i + AHEAD]])
        if i < 0:
            continue
        vector, weight = token_vector(model.vectors, ids[i]), splat(model.traits[ids[i], WEIGHT])
        for lane in range(0, dim, SIMD_WIDTH):
            word = weight * load(vector, lane)
            store(words, (margin + i) * dim + lane, word)
            store(side.chunk, lane, load(side.chunk, lane) + word)
    clear(words, (margin + length) * dim, (margin + round_up(length + margin)) * dim)


@routine
def encode(side: SideMemory, model: AlignmentWeights, ids: np.ndarray) -> None:
    """Fill the side's words, chunk and scales."""
    length, dim, levels = len(ids), len(side.chunk), model.levels
    margin, words, scales = levels // 2, side.words, side.scales
    _weigh(side, model, ids)
    for level in range(0, levels, 3):
        # Three levels at a time, since each phrase is the one before it and one more word.
        second, third = step(min(level + 1, levels - 1)) * dim, step(min(level + 2, levels - 1)) * dim
        for i in range(length):
            s0 = s1 = s2 = splat(0.0)
            for at in range((margin + i) * dim, (margin + i + 1) * dim, SIMD_WIDTH):
                p0 = load(words, at)
                for below in range(level):
                    p0 = p0 + load(words, at + step(below + 1) * dim)
                p1 = p0 + load(words, at + second)
                p2 = p1 + load(words, at + third)
                s0, s1, s2 = multiply_add(p0, p0, s0), multiply_add(p1, p1, s1), multiply_add(p2, p2, s2)
            for line, squares in enumerate((s0, s1, s2)):
                if level + line < levels:
                    scales[np.uint64((level + line) * length + i)] = total(squares)
    scales[levels * length] = dot(side.chunk, 0, side.chunk, 0, dim)
    for i in range(length):
        # The model compares single words unweighted. The weight cancels, but for this term.
        weight = model.traits[ids[i], WEIGHT]
        scales[i] += np.float32(TINY_SQUARE) * weight * weight
    for i in range(levels * length + 1):
        scales[i] = np.float32(1) / math.sqrt(scales[i] + np.float32(TINY_SQUARE) * np.float32(i >= length))


@routine
def fill_columns(memory: AlignmentMemory, length: int, levels: int) -> None:
    dim, margin = len(memory.b.chunk), levels // 2
    width = round_up(length + margin)
    transpose(memory.columns, width, memory.b.words[margin * dim :], dim, width, dim)


@routine
def fill_best(memory: AlignmentMemory, rows: int, columns: int, levels: int) -> None:
    """Both sides' best cosines, for texts of `rows` and `columns` tokens."""
    a, b, by_word = memory.a, memory.b, memory.by_word
    margin, cells = levels // 2, levels * columns + 1
    span, keep = round_up(cells), len(memory.cosines) > 0
    _fill_by_word(memory, rows, columns, levels)

    phrase, floor = memory.lines, memory.lines[span:]  # `floor` keeps the padding out of a row's maximum
    for cell in range(span):
        floor[cell], b.best[cell] = 0.0 if cell < cells else -np.inf, -np.inf
    for i in range(rows):
        for level in range(levels):
            at, largest = (margin + i + step(level)) * span, splat(-np.inf)
            scale = splat(a.scales[level * rows + i])
            for lane in range(0, span, SIMD_WIDTH):
                value = load(by_word, at + lane) + load(phrase, lane) if level else load(by_word, at + lane)
                store(phrase, lane, value)
                value = multiply_add(value, scale, load(floor, lane))
                store(b.best, lane, maximum(load(b.best, lane), value))
                largest = maximum(largest, value)
                if keep:
                    store(memory.cosines, (level * rows + i) * span + lane, value)
            a.best[level * rows + i] = highest(largest)

    scale, largest = splat(a.scales[levels * rows]), splat(-np.inf)
    for lane in range(0, span, SIMD_WIDTH):
        chunk = splat(0.0)
        for i in range(margin, margin + rows):
            chunk = chunk + load(by_word, i * span + lane)
        value = multiply_add(chunk, scale, load(floor, lane))
        store(b.best, lane, maximum(load(b.best, lane), value))
        largest = maximum(largest, value)
        if keep:
            store(memory.cosines, levels * rows * span + lane, value)
    a.best[levels * rows] = highest(largest)


@routine
def _fill_by_word(memory: AlignmentMemory, rows: int, columns: int, levels: int) -> None:
    """Each word of a against every phrase of b, scaled for that phrase, between rows of zeros."""
    products, by_word, scales = memory.products, memory.by_word, memory.b.scales
    dim, margin = len(memory.a.chunk), levels // 2
    # The zeros that end each row of products also stand for the words before the next row's first.
    start, width, span = round_up(margin), round_up(columns + margin), round_up(levels * columns + 1)
    clear(products, 0, start)
    clear(memory.lines, 0, width)
    words = memory.a.words[margin * dim :]
    product(products[start:], words, rows, dim, memory.columns, (1, dim, width), memory.lines, dim)

    clear(by_word, 0, margin * span)
    for i in range(rows):
        row, at = (margin + i) * span, start + i * width
        # Each level's last store runs on into the next level, which then overwrites it.
        for level in range(levels):
            for lane in range(0, columns, SIMD_WIDTH):
                phrase = splat(0.0)
                for shift in range(-((level + 1) // 2), level // 2 + 1):
                    phrase = phrase + load(products, at + lane + shift)
                cell = level * columns + lane
                store(by_word, row + cell, phrase * load(scales, cell))
        chunk = splat(0.0)
        for lane in range(0, columns, SIMD_WIDTH):
            chunk = chunk + load(products, at + lane)
        store(by_word, row + levels * columns, splat(total(chunk) * scales[levels * columns]))
    clear(by_word, (margin + rows) * span, (2 * margin + rows) * span)
