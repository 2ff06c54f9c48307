"""`best_cosines` backwards.

A cosine's gradient is a sum of its two phrases, and so of words. Each word's gradient is therefore a mix of a
few of its pair's words, whose shares are added up before any vector is touched.
"""

import numpy as np

from mgcnn.kernels.jit import kernel, routine
from mgcnn.kernels.linear import round_up
from mgcnn.kernels.simd import SIMD_WIDTH, load, multiply_add, splat, store
from mgcnn.kernels.training.buffers import add_scaled, dot, empty, fill, zeros
from mgcnn.kernels.training.cosines import COSINE, PARTNER, SCALE, weigh

_BLOCK = 4 * SIMD_WIDTH  # floats that are summed side by side


def cosine_gradients(
    table: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    levels: int,
    found: np.ndarray,
    gradient: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Of `table` and `weights`, given that of the cosines that were `found`."""
    of_table, of_weights, dim = np.zeros_like(table), np.empty_like(weights), table.shape[1]
    lengths = np.diff(starts).reshape(2, -1)
    most, stride = lengths.sum(axis=0).max(initial=0) + 2, dim + -dim % _BLOCK
    scratch = zeros(most, stride), zeros(2, stride), empty(most * (most + SIMD_WIDTH)), empty(most * levels)
    spans = np.empty((most * levels, 2), np.int32)
    _backwards(of_table, table, weights, rows, starts, levels, found, gradient, *scratch, spans)
    _unweigh(of_table, of_weights, table, weights)
    return of_table, of_weights


@kernel
def _backwards(
    out: np.ndarray,
    table: np.ndarray,
    weights: np.ndarray,
    rows: np.ndarray,
    starts: np.ndarray,
    levels: int,
    found: np.ndarray,
    gradient: np.ndarray,
    words: np.ndarray,
    sums: np.ndarray,
    shares: np.ndarray,
    own_shares: np.ndarray,
    spans: np.ndarray,
) -> None:
    """Adds the weighted words' gradients to `out`. A text's chunk counts as one more word, after its last."""
    pairs, dim, stride = len(starts) // 2, table.shape[1], words.shape[1]
    for pair in range(pairs):
        other = pairs + pair
        a, b = rows[starts[pair] : starts[pair + 1]], rows[starts[other] : starts[other + 1]]
        count, firsts = len(a) + len(b) + 2, (0, len(a) + 1)
        places = starts[pair] * levels + pair, starts[other] * levels + other
        bounds = 0, levels * len(a) + 1, levels * (count - 2) + 2
        width = round_up(count)
        fill(shares, 0, 0.0, count * width)
        fill(own_shares, 0, 0.0, bounds[2])
        for side, text in enumerate((a, b)):
            weigh(words, firsts[side], stride, table, weights, text)
            _fill_spans(spans[bounds[side] :], firsts[side], len(text), levels)

        for side in range(2):
            for phrase in range(bounds[side + 1] - bounds[side]):
                at = np.uint64(places[side] + phrase)
                partner = np.int32(found[PARTNER, at])
                scale, other_scale = found[SCALE, at], found[SCALE, np.uint64(places[1 - side] + partner)]
                p, q = np.uint64(bounds[side] + phrase), np.uint64(bounds[1 - side] + partner)
                _add_share(shares, width, spans, p, q, gradient[at] * scale * other_scale)
                own_shares[p] -= gradient[at] * found[COSINE, at] * scale * scale
                own_shares[q] -= gradient[at] * found[COSINE, at] * other_scale * other_scale
        for phrase in range(bounds[2]):
            p = np.uint64(phrase)
            _add_share(shares, width, spans, p, p, np.float32(0.5) * own_shares[p])

        used = spans  # which are no longer needed
        for side, text in enumerate((a, b)):
            fill(sums, 0, 0.0, stride)
            _mix(sums, 0, shares, (firsts[side] + len(text)) * width, words, count, used)
            for i in range(len(text)):
                _mix(sums, stride, shares, (firsts[side] + i) * width, words, count, used)
                add_scaled(out, text[i] * dim, 1.0, sums, stride, dim)


@routine
def _fill_spans(out: np.ndarray, first: int, length: int, levels: int) -> None:
    """The words of each phrase, for a text whose first word is number `first`."""
    for level in range(levels):
        for i in range(length):
            out[level * length + i, 0] = first + max(0, i - (level + 1) // 2)
            out[level * length + i, 1] = first + min(length, i + level // 2 + 1)
    out[levels * length, 0], out[levels * length, 1] = first + length, first + length + 1


@routine
def _add_share(
    shares: np.ndarray, width: int, spans: np.ndarray, p: np.uint64, q: np.uint64, share: float
) -> None:
    """Between each word of phrase p and each of phrase q, both ways."""
    for i in range(spans[p, 0], spans[p, 1]):
        for j in range(spans[q, 0], spans[q, 1]):
            shares[np.uint64(i * width + j)] += share
            shares[np.uint64(j * width + i)] += share


@routine
def _mix(
    sums: np.ndarray, at: int, shares: np.ndarray, row: int, words: np.ndarray, count: int, used: np.ndarray
) -> None:
    """From `at` on: the first row of `sums`, plus the `words` times that `row` of shares. Spoils `used`."""
    stride, terms = words.shape[1], 0
    for word in range(count):
        used[np.uint64(terms), 0] = word
        terms += shares[np.uint64(row + word)] != 0
    for lane in range(0, stride, _BLOCK):
        s0, s1 = load(sums, lane), load(sums, lane + SIMD_WIDTH)
        s2, s3 = load(sums, lane + 2 * SIMD_WIDTH), load(sums, lane + 3 * SIMD_WIDTH)
        for term in range(terms):
            word = used[term, 0]
            share, start = splat(shares[np.uint64(row + word)]), word * stride + lane
            s0 = multiply_add(share, load(words, start), s0)
            s1 = multiply_add(share, load(words, start + SIMD_WIDTH), s1)
            s2 = multiply_add(share, load(words, start + 2 * SIMD_WIDTH), s2)
            s3 = multiply_add(share, load(words, start + 3 * SIMD_WIDTH), s3)
        for part, summed in enumerate((s0, s1, s2, s3)):
            store(sums, at + lane + part * SIMD_WIDTH, summed)


@kernel
def _unweigh(gradient: np.ndarray, of_weights: np.ndarray, table: np.ndarray, weights: np.ndarray) -> None:
    """Turns the weighted words' `gradient` into the words' own, and fills that of the weights."""
    dim = table.shape[1]
    whole = dim & -SIMD_WIDTH
    for row in range(len(table)):
        of_weights[row] = dot(gradient, row * dim, table, row * dim, whole)
        for d in range(whole, dim):
            of_weights[row] += gradient[row, d] * table[row, d]
        for d in range(dim):
            gradient[row, d] *= weights[row]
