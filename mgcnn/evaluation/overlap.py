"""What two texts have in common on the surface, as numbers for a linear model."""

import math
import re
from collections.abc import Sequence

import numpy as np
from sklearn.metrics import roc_auc_score

from mgcnn.data.identity import text_key
from mgcnn.data.pairs import Pairs
from mgcnn.vocabulary.tokenizer import UNSPACED

_WORD = re.compile(rf"[{UNSPACED}]|[^\W{UNSPACED}]+")  # without spaces, each character counts as a word
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_SAMPLE_PAIRS = 2000
_LEAST_AUROC = 0.3  # well under chance, because wrong answers are often chosen for the words that they share


def falls_with_overlap(pairs: Pairs, targets: np.ndarray) -> bool:
    """Whether a high label means that two texts differ, as when the wrong class was taken for the match."""
    rows = np.random.default_rng(0).permutation(len(pairs))[:_SAMPLE_PAIRS]
    high = targets[rows] > targets[rows].mean()
    overlap = [_shared_trigrams(pairs.text_a[row], pairs.text_b[row]) for row in rows]
    return bool(high.any() and not high.all() and roc_auc_score(high, overlap) < _LEAST_AUROC)


def common_words(pairs: Pairs) -> np.ndarray:
    """[pairs, 1]: of the words in either text, the share that is in both."""
    shares = []
    for text_a, text_b in zip(pairs.text_a, pairs.text_b, strict=True):
        a, b = set(_words(text_a)), set(_words(text_b))
        shares.append(len(a & b) / max(len(a | b), 1))
    return np.array(shares)[:, None]


def overlap_features(pairs: Pairs) -> np.ndarray:
    """[pairs, features]: shared n-grams of words and characters, lengths, and whether the numbers agree."""
    return np.array([_features(a, b) for a, b in zip(pairs.text_a, pairs.text_b, strict=True)])


def _features(text_a: str, text_b: str) -> list[float]:
    a, b = _words(text_a), _words(text_b)
    numbers_a, numbers_b = set(_NUMBER.findall(text_a)), set(_NUMBER.findall(text_b))
    length_a, length_b = math.log1p(len(a)), math.log1p(len(b))
    return [
        *(share for n in (1, 2, 3, 4) for share in _shared_ngrams(a, b, n)),
        *_shared_ngrams(" ".join(a), " ".join(b), 3),  # also covers scripts written without spaces
        length_a,
        length_b,
        abs(length_a - length_b),
        numbers_a == numbers_b,
        bool(numbers_a & numbers_b),
        numbers_a < numbers_b or numbers_b < numbers_a,
    ]


def _shared_trigrams(text_a: str, text_b: str) -> float:
    """Of characters, since not every script has spaces between its words."""
    a, b = ({text[at : at + 3] for at in range(len(text) + 1)} for text in map(text_key, (text_a, text_b)))
    return len(a & b) / len(a | b)


def _words(text: str) -> list[str]:
    return _WORD.findall(text.casefold())


def _shared_ngrams(a: Sequence[str], b: Sequence[str], n: int) -> tuple[float, float]:
    """The share of each side's n-grams that the other side has too."""
    grams_a, grams_b = (set(zip(*(side[i:] for i in range(n)), strict=False)) for side in (a, b))
    shared = len(grams_a & grams_b)
    return shared / max(len(grams_a), 1), shared / max(len(grams_b), 1)
