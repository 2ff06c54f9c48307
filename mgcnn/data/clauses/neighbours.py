"""Which clauses make hard negatives for one another: those near by TF-IDF cosine, but not near-copies.

Clauses are compared within consecutive blocks, a few rows at a time. So time grows linearly with their
number, and the memory for similarities doesn't grow at all.
"""

from collections.abc import Iterator, Sequence
from math import ceil

import numpy as np
from scipy.sparse import csr_matrix
from sklearn.feature_extraction.text import TfidfVectorizer

NEAR_COPY = 0.7  # a cosine above this

_BLOCK = 16_384
_ROWS_AT_ONCE = 128
_EXCLUDED = -1.0


def nearest(clauses: Sequence[str], count: int) -> np.ndarray:
    """[clauses, count], int32: each clause's neighbours, nearest first, and -1 where there are no more."""
    neighbours = np.full((len(clauses), count), -1, dtype=np.int32)
    for offset, vectors in _blocks(clauses):
        size = vectors.shape[0]
        width = min(count, size)
        transposed = vectors.T.tocsr()
        for start in range(0, size, _ROWS_AT_ONCE):
            rows = np.arange(start, min(start + _ROWS_AT_ONCE, size))
            cosines = (vectors[rows] @ transposed).toarray()
            cosines[cosines > NEAR_COPY] = _EXCLUDED
            cosines[rows - start, rows] = _EXCLUDED
            for row, row_cosines in zip(rows, cosines, strict=True):
                best = _largest(row_cosines, width)
                best = best[row_cosines[best] != _EXCLUDED]
                neighbours[offset + row, : len(best)] = offset + best
    return neighbours


def closed_groups(clauses: Sequence[str], size: int, rng: np.random.Generator) -> np.ndarray:
    """[groups, size]: disjoint groups, each a random clause with the nearest ones that are still free.

    No two members are near-copies. The few clauses that fit into no group are left out.
    """
    groups = []
    for offset, vectors in _blocks(clauses):
        transposed = vectors.T.tocsr()
        free = np.ones(vectors.shape[0], dtype=bool)
        for anchor in rng.permutation(len(free)):
            if free[anchor] and (members := _gather(anchor, size, vectors, transposed, free)):
                free[members] = False
                groups.append(offset + rng.permutation(members))
    return np.array(groups, dtype=np.int32).reshape(-1, size)


def _gather(
    anchor: int, size: int, vectors: csr_matrix, transposed: csr_matrix, free: np.ndarray
) -> list[int]:
    """`anchor` and its companions, or nothing if too few are left."""
    members = [anchor]
    nearness = cosines = (vectors[anchor] @ transposed).toarray()[0]
    while len(members) < size:
        nearness = np.where(free & (cosines <= NEAR_COPY), nearness, _EXCLUDED)
        nearness[members] = _EXCLUDED
        best = int(nearness.argmax())
        if nearness[best] == _EXCLUDED:
            return []
        members.append(best)
        cosines = (vectors[best] @ transposed).toarray()[0]
    return members


def _largest(values: np.ndarray, count: int) -> np.ndarray:
    """Ties go to the earlier position; `argpartition` would break them differently on each kind of CPU."""
    candidates = np.flatnonzero(values >= np.partition(values, -count)[-count])
    return candidates[np.argsort(-values[candidates], kind="stable")[:count]]


def _blocks(clauses: Sequence[str]) -> Iterator[tuple[int, csr_matrix]]:
    """Each block's offset and unit-length TF-IDF vectors. Blocks are of equal size, so that none is tiny."""
    count = ceil(len(clauses) / _BLOCK)
    for block in range(count):
        start, end = block * len(clauses) // count, (block + 1) * len(clauses) // count
        yield start, TfidfVectorizer(token_pattern=r"\w+", dtype=np.float32).fit_transform(clauses[start:end])
