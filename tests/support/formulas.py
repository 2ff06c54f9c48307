"""The operators as slow loops over one text or pair, written straight from the formulas."""

import math

import numpy as np


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def wide_convolution(vectors, weight, bias):
    dim = vectors.shape[1]
    width = weight.shape[1] // dim
    rows = []
    for i in range(len(vectors) + width - 1):
        window = [vectors[j] if 0 <= j < len(vectors) else np.zeros(dim) for j in range(i - width + 1, i + 1)]
        rows.append(np.tanh(weight @ np.concatenate(window) + bias))
    return np.array(rows)


def k_max(values, k):
    largest = sorted(range(len(values)), key=lambda i: -values[i])[:k]
    return [values[i] for i in sorted(largest)]


def g_phrases(words, layers, alpha):
    phrases, sequence, blocks = [words], words, len(layers)
    for block, (weight, bias) in enumerate(layers, 1):
        phrases.append(wide_convolution(sequence, weight, bias))
        k = 1 if block == blocks else max(alpha, math.ceil((blocks - block) * len(words) / blocks))
        sequence = np.array([k_max(column, k) for column in phrases[-1].T]).T
    return np.concatenate([*phrases, sequence])


def every_pair(function, a, b):
    return np.array([[function(x, y) for y in b] for x in a])


def _pools(count, size):
    if count < size:
        return [[i % count] for i in range(size)]
    sizes = [count // size] * (size - count % size) + [count // size + 1] * (count % size)
    return [list(range(sum(sizes[:i]), sum(sizes[: i + 1]))) for i in range(size)]


def grid_pool(matrix, size):
    rows, columns = (_pools(count, size) for count in matrix.shape)
    return every_pair(lambda r, c: max(matrix[i, j] for i in r for j in c), rows, columns)


def phrase_pool(matrix, size):
    rows, columns = ([sorted(line, reverse=True) for line in lines] for lines in (matrix, matrix.T))
    by_row = [row[depth] for depth in range(len(columns)) for row in rows]
    by_column = [column[depth] for depth in range(len(rows)) for column in columns]
    merged = [value for both in zip(by_row, by_column, strict=True) for value in both]
    return np.array([merged[i % len(merged)] for i in range(size * size)]).reshape(size, size)


def mfcnn_block(maps, weight, bias, pool):
    size = weight.shape[2]
    padded = np.pad(maps, [(0, 0), (size - 1, size - 1), (size - 1, size - 1)])
    side = maps.shape[1] + size - 1
    wide = np.zeros((len(weight), side, side))
    for m, i, j in np.ndindex(wide.shape):
        wide[m, i, j] = sigmoid((weight[m] * padded[:, i : i + size, j : j + size]).sum() + bias[m])
    pooled = np.zeros((len(weight), side // pool, side // pool))
    for m, i, j in np.ndindex(pooled.shape):
        pooled[m, i, j] = wide[m, i * pool : (i + 1) * pool, j * pool : (j + 1) * pool].max()
    return pooled


def shared_run(own, other, end, length):
    """Whether the `length` tokens of `own` that end at `end` stand somewhere in `other`."""
    run = own[max(0, end - length + 1) : end + 1]
    return len(run) == length and any(other[i : i + length] == run for i in range(len(other)))
