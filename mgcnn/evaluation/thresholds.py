"""Choosing a yes/no model's threshold for a wanted precision or recall."""

import numpy as np
from numpy.typing import ArrayLike

from mgcnn.errors import InputError


def choose_threshold(
    scores: ArrayLike, positive: ArrayLike, *, precision: float | None = None, recall: float | None = None
) -> float:
    """The threshold with the most recall at that precision or more, or the most precision at that recall.

    `positive` says for each score whether its pair belongs to the positive class.
    """
    wanted = recall if precision is None else precision
    if (precision is None) == (recall is None) or wanted is None or not 0 < wanted <= 1:
        raise InputError("give either a precision or a recall, above 0 and at most 1, such as 0.9.")
    scores, positive = np.asarray(scores, np.float64), np.asarray(positive)
    if scores.ndim != 1 or scores.shape != positive.shape or not np.isin(positive, (0, 1)).all():
        raise InputError("each score needs one label, which is True or 1 for a positive pair and else 0.")
    if not positive.any():
        raise InputError("a threshold can't be chosen without positive pairs. Add some.")

    # From the highest distinct score down, with every pair that has it or more predicted positive.
    negated, level = np.unique(-scores, return_inverse=True)
    found = np.bincount(level, positive.astype(np.float64)).cumsum()
    precisions, recalls = found / np.bincount(level).cumsum(), found / found[-1]
    held, other = (recalls, precisions) if precision is None else (precisions, recalls)
    if held.max() < wanted:
        raise InputError(f"no threshold reaches a precision of {wanted:g}. The best is {held.max():.3g}.")
    best = np.lexsort((held, np.where(held >= wanted, other, -1)))[-1]
    # Halfway to the next score, so that rounding moves no pair across it.
    return float(-negated[best : best + 2].mean())
