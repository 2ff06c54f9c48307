"""The odds that two rows of one table are the same thing, found without labels."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit

from mgcnn.records.comparisons import ROW, Comparer, Comparisons, Side
from mgcnn.records.levels import RARE_CODE, Level, levels

_LEVELS = len(Level)
_USUAL = np.array([0.05, 0.03, 0.05, 0.08, 0.15, 0.65, 0.01, 0])  # each level's share among duplicates
_USUAL_PAIRS = 5  # how many pairs that belief is worth
_ROUNDS = 3
_RANDOM_PAIRS = 100_000
_FEWEST = 100  # a shorter table says little of what is rare, and is taken for a part of one this long
_RARER = 20  # than one row in all, at most, is a level taken to be
_FEWEST_DUPLICATES = 0.25  # a row, or the one clear duplicate in a clean table would be doubted
# Columns tell of each other. So beyond what singles a row out, only the first nats count in full.
_IN_FULL, _OVERLAP = 2.5, 0.3
_SLIP = 0.87  # of the spelling stays
_MATCHER = 6.0


class SentenceModel:
    """One column gives nothing to learn from, so the weights are fixed, by STS-B's train and dev pairs."""

    def logits(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        by_spelling = 10 * (pairs(ROW, "ngrams", 0) - 0.77)
        added = pairs(ROW, "words", 0) - pairs(ROW, "all_words", 0)  # by one text to all that the other says
        by_meaning = 11 * (pairs(ROW, "meaning", 0) - 0.835) - 4 * added
        logits = by_spelling + (pairs(ROW, "readable", 0) / 0.6).clip(0, 1) * (by_meaning - by_spelling)
        logits = np.where(pairs(ROW, "typo") == 1, np.maximum(logits, 4), logits)
        logits += _MATCHER * (pairs(ROW, "matcher", 0.5) - 0.5)
        return np.where(pairs(ROW, "unchanged") == 0, np.minimum(logits - 4, -2), logits)

    def evidence(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> dict[int, float]:
        return {}


@dataclass
class FieldModel:
    """Fellegi and Sunter's: each field adds the log of how much likelier its level is in a duplicate."""

    comparer: Comparer
    side: Side
    among_duplicates: np.ndarray  # [fields, levels]
    by_chance: np.ndarray  # [fields, levels]
    duplicates_a_row: float

    @classmethod
    def fit(
        cls, comparer: Comparer, side: Side, pairs: Comparisons, a: np.ndarray, b: np.ndarray, share: float
    ) -> Self:
        """`pairs` are this `share` of the candidates."""
        count, rng = len(side), np.random.default_rng(0)
        x, y = rng.integers(max(count, 1), size=(2, min(_RANDOM_PAIRS, 5 * count**2)))
        random = _counts(_levels(comparer, comparer.compare(side, side, x[x != y], y[x != y])))
        found = _levels(comparer, pairs)
        # Random pairs are too few to show how rare the rare levels are.
        at_least = np.maximum(_counts(found) / share / max(count**2 / 2, 1), 1 / max(count, _FEWEST) / _RARER)
        by_chance = np.maximum(random / np.maximum(random.sum(axis=1, keepdims=True), 1), at_least)
        by_chance[:, [Level.DIFFERENT, Level.CONFLICT]] = by_chance[:, [Level.DIFFERENT, Level.CONFLICT]].sum(
            1, keepdims=True
        )
        model = cls(comparer, side, np.tile(_USUAL, (len(found), 1)), by_chance, 0.5)
        for _ in range(_ROUNDS):
            model._learn(pairs, found, model._weights(pairs, found, a, b), share)
        return model

    def logits(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        weights = self._weights(pairs, _levels(self.comparer, pairs), a, b)
        return self._total(weights.clip(0).sum(axis=0), weights.clip(None, 0).sum(axis=0) + _of_rows(pairs))

    def evidence(self, pairs: Comparisons, a: np.ndarray, b: np.ndarray) -> dict[int, float]:
        """What each field adds to the log-odds of one pair."""
        weights = self._weights(pairs, _levels(self.comparer, pairs), a, b)
        return dict(zip(self.comparer.shared, weights[:, 0].tolist(), strict=True))

    @property
    def _one_in_all(self) -> float:
        return float(np.log(max(len(self.side), _FEWEST)))

    def _total(self, agreement: np.ndarray, disagreement: np.ndarray) -> np.ndarray:
        beyond = agreement - self._one_in_all
        return (
            np.minimum(beyond, _IN_FULL + _OVERLAP * (beyond - _IN_FULL))
            + disagreement
            + np.float32(np.log(self.duplicates_a_row))
        )

    def _weights(self, pairs: Comparisons, found: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """[fields, pairs]"""
        weights, ids, whole = np.zeros(found.shape, np.float32), self.side.records.ids, self._one_in_all
        for field, (level, shares, chances) in enumerate(
            zip(found, self.among_duplicates, self.by_chance, strict=True)
        ):
            by_level = np.log(np.maximum(shares, 1e-6) / chances)
            by_level[: Level.SAME] = np.minimum.accumulate(by_level[Level.NEARLY :: -1])[::-1]
            by_level[Level.CONFLICT] = by_level[[Level.DIFFERENT, Level.CONFLICT]].min()
            # To share a value says as much as the value is rare, and nearly sharing one says no more.
            surprise = np.r_[np.nan, self.side.fields[field].surprise[1:]]
            rarity = np.fmin(surprise[ids[a, field]], surprise[ids[b, field]])
            rarity += (whole - np.log(len(self.side) + 1)).clip(0) * (chances[Level.SAME] < 0.3)
            # In a column where hardly any two rows agree, a value is rarer than the table can show.
            rarity += max(-np.log(chances[Level.NEARLY] + chances[Level.SAME]) - whole, 0) * (
                rarity > whole - 2
            )
            same = np.maximum(np.log(shares[Level.NEARLY] + shares[Level.SAME]) + rarity, 0)
            weight = np.where(level == Level.SAME, same, np.minimum(by_level[level], same))
            is_slip = (
                (level == Level.NEARLY)
                & (pairs(field, "spelling") >= _SLIP)
                & self.comparer.fields[field].is_text
            )
            weight = np.where(is_slip, np.maximum(weight, same - 0.5), weight)
            # A long text or a model number can say more than the table is long.
            more = (1.6 * pairs(field, "rare_words", 0) - 1).clip(0) * whole + 6 * (
                pairs(field, "codes") > RARE_CODE
            )
            agrees = np.isin(level, (Level.NEARLY, Level.SAME)) & (rarity > whole - 3)
            weights[field] = np.where(level == Level.BLANK, 0, weight + more * agrees)
        return weights

    def _learn(self, pairs: Comparisons, found: np.ndarray, weights: np.ndarray, share: float) -> None:
        """Each field learns from the pairs that the others agree on, or it would only confirm itself."""
        gains, losses = weights.clip(0), weights.clip(None, 0)
        agreement, disagreement = gains.sum(axis=0), losses.sum(axis=0) + _of_rows(pairs)
        duplicates = expit(self._total(agreement, disagreement)).sum() / share
        self.duplicates_a_row = max(float(2 * duplicates + 1) / (len(self.side) + 2), _FEWEST_DUPLICATES)
        differs = (found < Level.PARTLY) | (found == Level.CONFLICT)
        for field, own in enumerate(differs):
            beliefs = expit(self._total(agreement - gains[field], disagreement - losses[field]))
            beliefs *= beliefs > 0.5
            [counts] = (
                _counts(found[field, None], beliefs * (differs.sum(axis=0) == own)) + _USUAL_PAIRS * _USUAL
            )
            shares = counts / counts.sum()
            # Siblings, such as two sizes of one product, agree on all the rest too.
            shares[Level.CONFLICT] = min(
                shares[Level.CONFLICT], 0.03 * shares[Level.NEARLY : Level.CONFLICT].sum()
            )
            shares[Level.DIFFERENT] = min(shares[Level.DIFFERENT], 0.6)
            if self.comparer.fields[field].kind in ("code", "date"):
                shares[: Level.SAME] = np.minimum(shares[: Level.SAME], min(shares[Level.SAME] / 2, 0.3))
            self.among_duplicates[field] = shares


def _of_rows(pairs: Comparisons) -> np.ndarray:
    """Rows that each hold rare words that the other lacks are seldom one thing. Models have their say too."""
    meaning = 4 * pairs(ROW, "readable", 0) * (pairs(ROW, "meaning", 0) - 0.7)
    matcher = _MATCHER * (pairs(ROW, "matcher", 0.5) - 0.5)
    return 6 * (pairs(ROW, "no_other_words", 0) - 0.4).clip(None, 0) + meaning + matcher


def _levels(comparer: Comparer, pairs: Comparisons) -> np.ndarray:
    return np.stack([levels(comparer, pairs, field) for field in comparer.shared])


def _counts(found: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """[fields, levels], without the blanks."""
    return np.stack([np.bincount(row, weights, _LEVELS) for row in found]) * (
        np.arange(_LEVELS) != Level.BLANK
    )
