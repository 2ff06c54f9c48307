"""Batches for scoring, sized by their tokens."""

import numpy as np

# Padded tokens in an evaluation batch: some 150 sentence pairs, or 8 pairs of 512 tokens a side.
TOKEN_BUDGET = 8192


def budget_batches(lengths: np.ndarray, sizes: np.ndarray | None = None) -> list[np.ndarray]:
    """Evaluation batches, short items first, each padded to at most `TOKEN_BUDGET` tokens or of one item.

    `sizes` is the number of rows in each item, if that isn't one.
    """
    lengths = np.maximum(lengths.reshape(len(lengths), -1), 1).astype(np.int64)
    if sizes is None:
        sizes = np.ones(len(lengths), dtype=np.int64)
    order = np.lexsort((lengths.sum(axis=1), lengths.max(axis=1)))
    batches = []
    while len(order):
        ahead = order[: TOKEN_BUDGET // lengths[order[0]].sum() + 1]
        padded = np.cumsum(sizes[ahead]) * np.maximum.accumulate(lengths[ahead]).sum(axis=1)
        taken = max(1, int(np.searchsorted(padded, TOKEN_BUDGET, side="right")))
        batches.append(order[:taken])
        order = order[taken:]
    return batches
