"""The real tokens of both sides in one list: all of a's texts, and then all of b's."""

import numpy as np

from mgcnn.nn import Phrases


def starts(a: Phrases, b: Phrases) -> np.ndarray:
    """[texts + 1]: where each text starts in the list."""
    return np.concatenate([[0], *(side.word_mask.numpy().sum(axis=1) for side in (a, b))]).cumsum()


def joined(a: Phrases, b: Phrases, of_a: np.ndarray, of_b: np.ndarray) -> np.ndarray:
    """Each [texts, tokens] -> [real tokens]"""
    return np.concatenate([of_a[a.word_mask.numpy()], of_b[b.word_mask.numpy()]])
