"""`phrase_sums` on a padded batch, forwards and backwards, for training."""

import numpy as np

from mgcnn.kernels.jit import kernel
from mgcnn.kernels.phrase_sums import Words, best_cosines, encode, step
from mgcnn.kernels.simd import SIMD_WIDTH, load, multiply_add, splat, store, total

# Each token's row of the words [pairs, tokens], and lengths [pairs].
Side = tuple[np.ndarray, np.ndarray]


@kernel
def batch_best_cosines(words: Words, a: Side, b: Side) -> tuple[np.ndarray, np.ndarray]:
    """For each side, [3, pairs, phrases]: a phrase's best cosine, the phrase it is with, and 1 / its norm.

    Phrases are numbered as in `Phrases.vectors`.
    """
    (pairs, a_tokens), b_tokens, levels = a[0].shape, b[0].shape[1], words.levels
    of_a = np.zeros((3, pairs, levels * a_tokens + 1), np.float32)
    of_b = np.zeros((3, pairs, levels * b_tokens + 1), np.float32)
    for pair in range(pairs):
        text_a, text_b = encode(words, a[0][pair, : a[1][pair]]), encode(words, b[0][pair, : b[1][pair]])
        best_a, best_b = best_cosines(text_a, text_b)
        _record(of_a, pair, best_a, text_a.scales, text_a.length, b_tokens)
        _record(of_b, pair, best_b, text_b.scales, text_b.length, a_tokens)
    return of_a, of_b


@kernel
def _record(
    out: np.ndarray, pair: int, best: np.ndarray, scales: np.ndarray, length: int, other_tokens: int
) -> None:
    levels = len(scales) - 1
    tokens = (out.shape[2] - 1) // levels
    for level in range(levels + 1):
        for i in range(length if level < levels else 1):
            position, winning_level = divmod(np.int32(best[1, level, i]), np.int32(levels + 1))
            phrase = level * tokens + i
            out[0, pair, phrase], out[2, pair, phrase] = best[0, level, i], scales[level, i]
            out[1, pair, phrase] = winning_level * other_tokens + position


@kernel
def _add(
    out: np.ndarray, row: int, factor: float, source: np.ndarray, source_row: int, padded_dim: int
) -> None:
    for lane in range(0, padded_dim, SIMD_WIDTH):
        value = multiply_add(
            splat(factor), load(source, source_row * padded_dim + lane), load(out, row * padded_dim + lane)
        )
        store(out, row * padded_dim + lane, value)


@kernel
def _phrases(words: Words, rows: np.ndarray, length: int) -> np.ndarray:
    tokens, padded_dim, levels = len(rows), words.vectors.shape[1], words.levels
    phrases = np.zeros((levels * tokens + 1, padded_dim), np.float32)
    for i in range(length):
        _add(phrases, i, words.weights[rows[i]], words.vectors, rows[i], padded_dim)
        _add(phrases, levels * tokens, 1.0, phrases, i, padded_dim)
    for level in range(1, levels):
        for i in range(length):
            _add(phrases, level * tokens + i, 1.0, phrases, (level - 1) * tokens + i, padded_dim)
            if 0 <= i + step(level) < length:
                _add(phrases, level * tokens + i, 1.0, phrases, i + step(level), padded_dim)
    return phrases


@kernel
def _to_words(out: np.ndarray, of_phrases: np.ndarray, rows: np.ndarray, length: int, levels: int) -> None:
    """`_phrases` backwards, as far as the weighted words."""
    tokens, padded_dim = len(rows), out.shape[1]
    for level in range(levels - 1, -1, -1):
        for i in range(length):
            if level:
                _add(of_phrases, (level - 1) * tokens + i, 1.0, of_phrases, level * tokens + i, padded_dim)
            else:
                _add(out, rows[i], 1.0, of_phrases, levels * tokens, padded_dim)
            if 0 <= i + step(level) < length:
                _add(out, rows[i + step(level)], 1.0, of_phrases, level * tokens + i, padded_dim)


@kernel
def _unweight(gradients: np.ndarray, words: Words) -> np.ndarray:
    """Turns the weighted words' `gradients` into the words' own, and returns those of the weights."""
    of_weights, padded_dim = np.empty_like(words.weights), gradients.shape[1]
    for row in range(len(gradients)):
        along = splat(0.0)
        for at in range(row * padded_dim, (row + 1) * padded_dim, SIMD_WIDTH):
            along = multiply_add(load(gradients, at), load(words.vectors, at), along)
            store(gradients, at, load(gradients, at) * splat(words.weights[row]))
        of_weights[row] = total(along)
    return of_weights


@kernel
def batch_cosine_gradients(
    words: Words,
    a: Side,
    b: Side,
    found: tuple[np.ndarray, np.ndarray],
    gradients: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, np.ndarray]:
    """Of the words' vectors and weights, given the `gradients` of the cosines that were `found`."""
    of_words, padded_dim = np.zeros_like(words.vectors), words.vectors.shape[1]
    for pair in range(len(a[0])):
        phrases = _phrases(words, a[0][pair], a[1][pair]), _phrases(words, b[0][pair], b[1][pair])
        of_phrases = np.zeros_like(phrases[0]), np.zeros_like(phrases[1])
        for side in range(2):
            own, other, of_own, of_other = (
                phrases[side],
                phrases[1 - side],
                of_phrases[side],
                of_phrases[1 - side],
            )
            best, other_best, gradient = found[side], found[1 - side], gradients[side]
            for p in range(len(own)):
                q = int(best[1, pair, p])
                cosine, scale, other_scale = best[0, pair, p], best[2, pair, p], other_best[2, pair, q]
                if scale:  # padding has none
                    across, along = gradient[pair, p] * scale * other_scale, -gradient[pair, p] * cosine
                    _add(of_own, p, across, other, q, padded_dim)
                    _add(of_own, p, along * scale * scale, own, p, padded_dim)
                    _add(of_other, q, across, own, p, padded_dim)
                    _add(of_other, q, along * other_scale * other_scale, other, q, padded_dim)
        _to_words(of_words, of_phrases[0], a[0][pair], a[1][pair], words.levels)
        _to_words(of_words, of_phrases[1], b[0][pair], b[1][pair], words.levels)
    return of_words, _unweight(of_words, words)
