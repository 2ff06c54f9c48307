"""How alike two values are, by each measure that their kind calls for. More is more alike."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from rapidfuzz.distance import OSA
from rapidfuzz.fuzz import partial_ratio
from rapidfuzz.process import cpdist
from scipy.sparse import csr_array

from mgcnn.records.encoding import Encoded
from mgcnn.records.wording import changes

_LONGEST_EDITED = 300  # characters
_LONGEST_TITLE = 150  # beyond it, two accounts of one thing quote other numbers
_ALIKE = 0.4  # by n-grams; texts below it differ by more than a small change


class ValuePairs:
    """Pairs of one field's values, none of them blank. Each measure runs from 0 to 1, or is NaN."""

    def __init__(
        self,
        left: Encoded,
        right: Encoded,
        a: np.ndarray,
        b: np.ndarray,
        is_word: Callable[[str], bool],
        alone: bool,
    ) -> None:
        """A field that stands `alone` has nothing but its wording to decide by."""
        self._is_word, self._alone = is_word, alone
        self._left, self._right, self._a, self._b = left, right, a, b
        self._most_surprise = np.log(left.rarity.records + 2)

    @cached_property
    def equal(self) -> np.ndarray:
        return self._left.values[self._a] == self._right.values[self._b]

    @property
    def agreement(self) -> np.ndarray:
        """How rare the value is, if both have the same."""
        return self.equal * self._left.surprise[self._a] / self._most_surprise

    @cached_property
    def spelling(self) -> np.ndarray:
        return spelling(self._left, self._right, self._a, self._b)

    @cached_property
    def ngrams(self) -> np.ndarray:
        return (self._left.ngrams(self._a) * self._right.ngrams(self._b)).sum(axis=1)

    @property
    def words(self) -> np.ndarray:
        """The share of the shorter value's words that the other has, weighted by rarity."""
        shared, a, b = self._words
        return shared / np.maximum(np.minimum(a, b), 1e-6)

    @property
    def all_words(self) -> np.ndarray:
        shared, a, b = self._words
        return 2 * shared / np.maximum(a + b, 1e-6)

    @property
    def rare_words(self) -> np.ndarray:
        """How surprising the shared words are, together."""
        return np.minimum(self._words[0] / (4 * self._most_surprise), 1)

    @property
    def no_other_words(self) -> np.ndarray:
        """Low if each value has rare words that the other lacks."""
        shared, a, b = self._words
        return 1 - np.minimum((np.minimum(a, b) - shared) / (3 * self._most_surprise), 1)

    @property
    def numbers(self) -> np.ndarray:
        """1 if one value has all the other's numbers."""
        shared, a, b = self._overlap(self._left.numbers, self._right.numbers)
        return np.where(self._is_title, _share(shared, np.minimum(a, b)), np.nan)

    @property
    def unchanged(self) -> np.ndarray:
        """0 if a number, a code, a negation or a direction has changed."""
        return 1 - self._changes[:, 0]

    @property
    def typo(self) -> np.ndarray:
        return self._changes[:, 1]

    @property
    def codes(self) -> np.ndarray:
        """How surprising the shared words with digits are, such as pslx350h."""
        shared, a, b = self._codes
        return np.where(np.minimum(a, b) > 0, np.minimum(shared / self._most_surprise, 1), np.nan)

    @property
    def all_codes(self) -> np.ndarray:
        """1 if one value has all the other's codes."""
        shared, a, b = self._codes
        return _share(shared, np.minimum(a, b))

    @property
    def code_ngrams(self) -> np.ndarray:
        """Sees that hpc9457a holds c9457a."""
        left, right = self._left.only_codes, self._right.only_codes
        cosines = (left.ngrams(self._a) * right.ngrams(self._b)).sum(axis=1)
        return np.where((left.lengths[self._a] > 0) & (right.lengths[self._b] > 0), cosines, np.nan)

    @property
    def within(self) -> np.ndarray:
        """How well the shorter value fits into the longer."""
        a, b = _starts(self._left, self._a), _starts(self._right, self._b)
        is_long = np.minimum(self._left.lengths[self._a], self._right.lengths[self._b]) >= 4
        return np.where(is_long, cpdist(a, b, scorer=partial_ratio) / 100, self.spelling)

    @property
    def nearness(self) -> np.ndarray:
        a, b = self._left.amounts[self._a], self._right.amounts[self._b]
        return np.where(a == b, 1, 1 - np.minimum(_share(abs(a - b), np.maximum(abs(a), abs(b))), 1))

    @cached_property
    def _changes(self) -> np.ndarray:
        found = np.zeros((len(self._a), 2), np.float32)
        a, b = self._left.values[self._a], self._right.values[self._b]
        is_near = np.maximum(self.ngrams, self.spelling - 0.3) > _ALIKE
        if not self._alone:  # single words, which most names are, would be most of the work
            is_near &= (self._left.sizes[self._a] > 1) | (self._right.sizes[self._b] > 1)
        for place in np.flatnonzero(is_near & ~self.equal & (self._alone | self._is_title)):
            found[place] = changes(min(a[place], b[place]), max(a[place], b[place]), self._is_word)
        return found

    @property
    def _is_title(self) -> np.ndarray:
        return np.maximum(self._left.lengths[self._a], self._right.lengths[self._b]) <= _LONGEST_TITLE

    @cached_property
    def _words(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._overlap(self._left.words, self._right.words)

    @cached_property
    def _codes(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return self._overlap(self._left.codes, self._right.codes)

    def _overlap(self, left: csr_array, right: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        a, b = left[self._a], right[self._b]
        return a.minimum(b).sum(axis=1), a.sum(axis=1), b.sum(axis=1)


def spelling(left: Encoded, right: Encoded, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """One minus the edit distance, as a share of the longer value."""
    return cpdist(_starts(left, a), _starts(right, b), scorer=OSA.normalized_similarity, dtype=np.float32)


def _starts(field: Encoded, ids: np.ndarray) -> np.ndarray:
    values = field.values[ids]
    for place in np.flatnonzero(field.lengths[ids] > _LONGEST_EDITED):
        values[place] = values[place][:_LONGEST_EDITED]
    return values


def _share(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return np.divide(part, whole, out=np.full(len(part), np.nan), where=whole > 0)
