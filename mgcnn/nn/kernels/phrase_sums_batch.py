"""`phrase_sums` on a padded batch, forwards and backwards, for training."""

import numpy as np

from mgcnn.nn.kernels.jit import kernel
from mgcnn.nn.kernels.lanes import LANES, load, multiply_add, splat, store, total
from mgcnn.nn.kernels.phrase_sums import Words, best_cosines, encode, step

# Vectors [pairs, tokens, whole lanes], their weights [pairs, tokens] and lengths [pairs].
Side = tuple[np.ndarray, np.ndarray, np.ndarray]


@kernel
def batch_best_cosines(a: Side, b: Side, levels: int) -> tuple[np.ndarray, np.ndarray]:
    """For each side, [3, pairs, phrases]: a phrase's best cosine, the phrase it is with, and 1 / its norm.

    Phrases are numbered as in `Phrases.vectors`.
    """
    (pairs, a_tokens), b_tokens = a[1].shape, b[1].shape[1]
    of_a = np.zeros((3, pairs, levels * a_tokens + 1), np.float32)
    of_b = np.zeros((3, pairs, levels * b_tokens + 1), np.float32)
    for pair in range(pairs):
        text_a = encode(Words(a[0][pair], a[1][pair], levels), np.arange(a[2][pair]).astype(np.int32))
        text_b = encode(Words(b[0][pair], b[1][pair], levels), np.arange(b[2][pair]).astype(np.int32))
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
def _phrases(words: np.ndarray, weights: np.ndarray, length: int, levels: int) -> np.ndarray:
    tokens, lanes = words.shape
    phrases = np.zeros((levels * tokens + 1, lanes), np.float32)
    for i in range(length):
        _add(phrases, i, weights[i], words, i, lanes)
        _add(phrases, levels * tokens, 1.0, phrases, i, lanes)
    for level in range(1, levels):
        for i in range(length):
            _add(phrases, level * tokens + i, 1.0, phrases, (level - 1) * tokens + i, lanes)
            if 0 <= i + step(level) < length:
                _add(phrases, level * tokens + i, 1.0, phrases, i + step(level), lanes)
    return phrases


@kernel
def _to_words(
    out: np.ndarray, of_weights: np.ndarray, of_phrases: np.ndarray, side: Side, pair: int, levels: int
) -> None:
    """`_phrases` backwards."""
    words, weights, length = side[0][pair], side[1][pair], side[2][pair]
    tokens, lanes = out.shape
    for level in range(levels - 1, -1, -1):
        for i in range(length):
            if level:
                _add(of_phrases, (level - 1) * tokens + i, 1.0, of_phrases, level * tokens + i, lanes)
            else:
                _add(out, i, 1.0, of_phrases, levels * tokens, lanes)
            if 0 <= i + step(level) < length:
                _add(out, i + step(level), 1.0, of_phrases, level * tokens + i, lanes)
    for i in range(length):
        along = splat(0.0)
        for at in range(i * lanes, (i + 1) * lanes, LANES):
            along = multiply_add(load(out, at), load(words, at), along)
            store(out, at, load(out, at) * splat(weights[i]))
        of_weights[i] = total(along)


@kernel
def batch_cosine_gradients(
    a: Side,
    b: Side,
    levels: int,
    found: tuple[np.ndarray, np.ndarray],
    gradients: tuple[np.ndarray, np.ndarray],
) -> tuple[np.ndarray, ...]:
    """Of each side's vectors and weights, given the `gradients` of the cosines that were `found`."""
    of_a, of_b = np.zeros_like(a[0]), np.zeros_like(b[0])
    of_a_weights, of_b_weights, lanes = np.zeros_like(a[1]), np.zeros_like(b[1]), of_a.shape[2]
    for pair in range(len(of_a)):
        phrases = (
            _phrases(a[0][pair], a[1][pair], a[2][pair], levels),
            _phrases(b[0][pair], b[1][pair], b[2][pair], levels),
        )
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
        _to_words(of_a[pair], of_a_weights[pair], of_phrases[0], a, pair, levels)
        _to_words(of_b[pair], of_b_weights[pair], of_phrases[1], b, pair, levels)
    return of_a, of_a_weights, of_b, of_b_weights
