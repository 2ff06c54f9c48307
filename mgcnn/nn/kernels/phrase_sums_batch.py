"""`phrase_sums` on a padded batch, forwards and backwards, for training."""

import numpy as np

from mgcnn.nn.kernels.jit import kernel
from mgcnn.nn.kernels.lanes import LANES, load, multiply_add, splat, store, total
from mgcnn.nn.kernels.phrase_sums import Words, best_cosines, encode, step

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
def _add(out: np.ndarray, row: int, factor: float, source: np.ndarray, source_row: int, lanes: int) -> None:
    for lane in range(0, lanes, LANES):
        value = multiply_add(
            splat(factor), load(source, source_row * lanes + lane), load(out, row * lanes + lane)
        )
        store(out, row * lanes + lane, value)


@kernel
def _phrases(words: Words, rows: np.ndarray, length: int) -> np.ndarray:
    tokens, lanes, levels = len(rows), words.vectors.shape[1], words.levels
    phrases = np.zeros((levels * tokens + 1, lanes), np.float32)
    for i in range(length):
        _add(phrases, i, words.weights[rows[i]], words.vectors, rows[i], lanes)
        _add(phrases, levels * tokens, 1.0, phrases, i, lanes)
    for level in range(1, levels):
        for i in range(length):
            _add(phrases, level * tokens + i, 1.0, phrases, (level - 1) * tokens + i, lanes)
            if 0 <= i + step(level) < length:
                _add(phrases, level * tokens + i, 1.0, phrases, i + step(level), lanes)
    return phrases


@kernel
def _to_words(out: np.ndarray, of_phrases: np.ndarray, rows: np.ndarray, length: int, levels: int) -> None:
    """`_phrases` backwards, as far as the weighted words."""
    tokens, lanes = len(rows), out.shape[1]
    for level in range(levels - 1, -1, -1):
        for i in range(length):
            if level:
                _add(of_phrases, (level - 1) * tokens + i, 1.0, of_phrases, level * tokens + i, lanes)
            else:
                _add(out, rows[i], 1.0, of_phrases, levels * tokens, lanes)
            if 0 <= i + step(level) < length:
                _add(out, rows[i + step(level)], 1.0, of_phrases, level * tokens + i, lanes)


@kernel
def _unweight(gradients: np.ndarray, words: Words) -> np.ndarray:
    """Turns the weighted words' `gradients` into the words' own, and returns those of the weights."""
    of_weights, lanes = np.empty_like(words.weights), gradients.shape[1]
    for row in range(len(gradients)):
        along = splat(0.0)
        for at in range(row * lanes, (row + 1) * lanes, LANES):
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
    of_words, lanes = np.zeros_like(words.vectors), words.vectors.shape[1]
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
                    _add(of_own, p, across, other, q, lanes)
                    _add(of_own, p, along * scale * scale, own, p, lanes)
                    _add(of_other, q, across, own, p, lanes)
                    _add(of_other, q, along * other_scale * other_scale, other, q, lanes)
        _to_words(of_words, of_phrases[0], a[0][pair], a[1][pair], words.levels)
        _to_words(of_words, of_phrases[1], b[0][pair], b[1][pair], words.levels)
    return of_words, _unweight(of_words, words)
