"""`PhraseSums`, `Cosine` and each phrase's best match, in one go.

A phrase is a sum of words, so the product of two phrases is a sum of products of words. Only words are ever
multiplied, however many granularities there are.
"""

import math
from typing import NamedTuple

import numpy as np

from mgcnn.kernels.constants import TINY_SQUARE
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.linear import product, round_up, transpose
from mgcnn.kernels.simd import SIMD_WIDTH, greater, load, maximum, multiply_add, splat, store, total


class Words(NamedTuple):
    vectors: np.ndarray  # [vocabulary, padded dim]
    weights: np.ndarray  # [vocabulary]: a token's weight in a phrase
    levels: int


class Text(NamedTuple):
    length: int
    words: np.ndarray  # [whole tiles of tokens, padded dim], weighted
    # [levels + 1, padded tokens]: one over each phrase's norm. The last row starts with the chunk's.
    scales: np.ndarray


@kernel
def step(level: int) -> int:
    """Where the token that a phrase gains at `level` stands, from the phrase's centre."""
    return -(level + 1) // 2 if level % 2 else level // 2


@kernel
def encode(table: Words, ids: np.ndarray) -> Text:
    length, padded_dim, levels = len(ids), table.vectors.shape[1], table.levels
    padded = np.zeros((round_up(length) + 2 * levels, padded_dim), np.float32)
    words, chunk = padded[levels:], np.zeros(padded_dim, np.float32)
    for i in range(length):
        weight = splat(table.weights[ids[i]])
        for lane in range(0, padded_dim, SIMD_WIDTH):
            word = weight * load(table.vectors, ids[i] * padded_dim + lane)
            store(words, i * padded_dim + lane, word)
            store(chunk, lane, load(chunk, lane) + word)

    scales, phrase = np.zeros((levels + 1, round_up(length)), np.float32), np.empty(padded_dim, np.float32)
    for i in range(length):
        for level in range(levels):
            square, at = splat(0.0), (levels + i + step(level)) * padded_dim
            for lane in range(0, padded_dim, SIMD_WIDTH):
                value = load(padded, at + lane) + load(phrase, lane) if level else load(padded, at + lane)
                store(phrase, lane, value)
                square = multiply_add(value, value, square)
            # The model compares single words unweighted. The weight cancels, but for this term.
            tiny = TINY_SQUARE * (1.0 if level else table.weights[ids[i]] ** 2)
            scales[level, i] = 1 / math.sqrt(total(square) + tiny)
    square = splat(0.0)
    for lane in range(0, padded_dim, SIMD_WIDTH):
        square = multiply_add(load(chunk, lane), load(chunk, lane), square)
    scales[levels, 0] = 1 / math.sqrt(total(square) + TINY_SQUARE)
    return Text(length, words, scales)


@kernel
def best_cosines(a: Text, b: Text) -> tuple[np.ndarray, np.ndarray]:
    """For a and for b, two arrays shaped like its `scales`: each phrase's best cosine, and what with.

    That phrase is given as `position * (levels + 1) + level`.
    """
    padded_dim, levels = a.words.shape[1], len(a.scales) - 1
    # Zeros after each row, and before the first, stand for the words beyond a text's ends.
    margin, a_width, b_width = (
        round_up(levels),
        round_up(a.length + levels // 2),
        round_up(b.length + levels // 2),
    )
    right = np.zeros((1, padded_dim, b_width), np.float32)
    transpose(right.reshape(-1), b_width, b.words.reshape(-1), padded_dim, b.length, padded_dim)
    products = np.zeros(2 * margin + round_up(a.length) * b_width, np.float32)
    product(
        products[margin:],
        a.words.reshape(-1),
        a.length,
        padded_dim,
        right,
        np.zeros(b_width, np.float32),
        padded_dim,
    )
    mirrored = np.zeros(2 * margin + round_up(b.length) * a_width, np.float32)
    transpose(mirrored[margin:], a_width, products[margin:], b_width, a.length, b.length)
    return _best_of_columns(mirrored, a_width, b, a), _best_of_columns(products, b_width, a, b)


@kernel
def _best_of_columns(products: np.ndarray, stride: int, rows: Text, columns: Text) -> np.ndarray:
    levels, width = len(rows.scales) - 1, columns.scales.shape[1]
    margin, span = round_up(levels), levels * width + SIMD_WIDTH
    # Each word of `rows` against every phrase of `columns`: level by level, and last the chunk.
    by_word = np.zeros((rows.length + 2 * levels) * span, np.float32)
    for i in range(rows.length):
        chunk, row = splat(0.0), (levels + i) * span
        for lane in range(0, width, SIMD_WIDTH):
            at, phrase = margin + i * stride + lane, splat(0.0)
            chunk = chunk + load(products, at)
            for level in range(levels):
                phrase = phrase + load(products, at + step(level))
                store(by_word, row + level * width + lane, phrase)
        by_word[row + levels * width] = total(chunk)

    best = np.zeros((2, levels + 1, width), np.float32)
    for lane in range(0, span, SIMD_WIDTH):
        largest, winner, chunk = splat(-np.inf), splat(0.0), splat(0.0)
        for i in range(rows.length):
            at, phrase = (levels + i) * span + lane, splat(0.0)
            chunk = chunk + load(by_word, at)
            for level in range(levels):
                phrase = phrase + load(by_word, at + step(level) * span)
                value = phrase * splat(rows.scales[level, i])
                # Numbers only grow, so the maximum keeps the latest that was better.
                winner = maximum(winner, greater(value, largest) * splat(i * (levels + 1) + level))
                largest = maximum(largest, value)
        value = chunk * splat(rows.scales[levels, 0])
        store(best, lane, maximum(largest, value) * load(columns.scales, lane))
        store(
            best, best.size // 2 + lane, multiply_add(greater(value, largest), splat(levels) - winner, winner)
        )
    return best
