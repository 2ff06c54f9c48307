"""The odds that a row of one table and a row of the reference are partners, learned without labels.

A row has at most one partner. So where its best candidate is right, its second best shows what the best
would have looked like with no partner. The model learns to tell best candidates from those decoys.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import expit, logit, logsumexp

from mgcnn.records.candidates import NONE
from mgcnn.records.comparisons import PAIRS_AT_ONCE, ROW, Comparisons
from mgcnn.records.regression import least
from mgcnn.search.similarity import slices

UNRELATED = 0.15  # the score of a rival where there is none
_WIDEST_MARGIN = 0.3
# A constant, the score, its margin over the row's next candidate, and its loss and gain against other rows.
_PRIOR = np.array([-5.0, 8, 10, 15, 0])
_ROUNDS = 6
_MOST_FITTED, _MOST_RANKED = 25_000, 3000  # rows
_CAUTION = 0.3  # a row with no partner has a better best candidate than a decoy is
_SMALL_CHANGE = 0.8  # of the spelling stays


@dataclass
class LinkModel:
    means: np.ndarray  # of each measure, which a blank takes
    ranking: np.ndarray  # the weights of a constant, the first guess and each measure, in a pair's score
    weights: np.ndarray  # of the terms of _PRIOR and each measure, in the log-odds
    rivals: np.ndarray  # [left records, 2]: the best scores that each had in the fit

    @classmethod
    def fit(cls, pairs: Comparisons, candidates: np.ndarray, records: int) -> Self:
        """`pairs` compares each row with each of its `candidates` in turn, of `records` in the reference."""
        sample = pairs.values[:: 1 + len(pairs) // PAIRS_AT_ONCE].astype(np.float32)
        means = np.nansum(sample, axis=0) / np.maximum((~np.isnan(sample)).sum(axis=0), 1)
        model = cls(means, np.r_[0, 1, 0 * means], np.r_[_PRIOR, 0 * means], np.empty(0))
        rows = np.flatnonzero(candidates[:, 0] != NONE)
        rows = rows[:: 1 + len(rows) // _MOST_FITTED]
        places = rows[:, None] * candidates.shape[1] + np.arange(candidates.shape[1])
        for is_last in (False, True):
            scores = np.where(candidates.ravel() == NONE, -1, model.scores(pairs))
            model.rivals = _best_two(candidates.ravel(), scores, records)
            if len(rows):
                places = np.take_along_axis(
                    places, np.argsort(-scores[places], axis=1, kind="stable"), axis=1
                )
                beliefs = model._fit_to_decoys(pairs, places, scores, candidates.ravel())
                if not is_last:
                    model._fit_ranking(pairs, places, scores, beliefs)
        return model

    def scores(self, pairs: Comparisons) -> np.ndarray:
        """They order a row's candidates."""
        return self.ranking[0] + self.ranking[1] * _first_guess(pairs) + self._sums(pairs, self.ranking[2:])

    def logits(
        self, pairs: Comparisons, scores: np.ndarray, a: np.ndarray, next_best: np.ndarray
    ) -> np.ndarray:
        """`next_best` is the score of each right row's best candidate other than `a`."""
        logits = self._terms(scores, a, next_best) @ self.weights[:5] + self._sums(pairs, self.weights[5:])
        logits += 40 * np.minimum(scores - next_best, 0)  # only one of them is the partner
        return np.where(_differs_in_one_point(pairs), np.minimum(logits, -1), logits).astype(np.float32)

    def evidence(self, pairs: Comparisons) -> dict[int, float]:
        """What each field adds to the log-odds of one pair."""
        [parts] = self._centred(pairs.values) * (
            self.weights[5:] + self.weights[1:3].sum() * self.ranking[2:]
        )
        found: dict[int, float] = {}
        for (field, _), column in pairs.names.items():
            found[field] = found.get(field, 0) + float(parts[column])
        return found

    def _terms(self, scores: np.ndarray, a: np.ndarray, next_best: np.ndarray) -> np.ndarray:
        first, second = self.rivals[a].T
        lead = scores - np.where(abs(scores - first) < 1e-4, second, first)  # it isn't its own rival
        margins = scores - np.maximum(next_best, UNRELATED), -lead, lead
        margin, loss, gain = np.clip(margins, 0, _WIDEST_MARGIN)
        return np.stack([np.ones(len(a)), scores, margin, -loss, gain], axis=1)

    def _fit_to_decoys(
        self, pairs: Comparisons, places: np.ndarray, scores: np.ndarray, a: np.ndarray
    ) -> np.ndarray:
        """Expectation maximisation. Gives the probability of each row's best candidate."""
        best, decoys = (
            np.hstack(
                [self._terms(scores[own], a[own], scores[rival]), self._centred(pairs.values[own])],
                dtype=np.float32,
            )
            for own, rival in (places.T[:2], places.T[1:3])
        )
        prior = np.r_[_PRIOR, 0 * self.means]
        stiffness = np.r_[0.3, np.full(4, 0.1), np.ones(len(self.means))]
        beliefs = expit(best @ prior).astype(np.float32)

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            x, y = best @ weights, decoys @ weights
            gradient = (beliefs * expit(y)) @ decoys - (beliefs * expit(-x)) @ best
            return beliefs @ (np.logaddexp(0, -x) + np.logaddexp(0, y)), gradient

        for _ in range(_ROUNDS):
            self.weights = least(loss, prior, stiffness, free=1)
            ratios, odds = best @ self.weights, 0.0
            for _ in range(10):  # the share of rows that have a partner, from the likelihood ratios
                odds = logit((beliefs.sum() + 1) / (len(beliefs) + 2)) - _CAUTION
                beliefs = expit(ratios + odds).astype(np.float32)
            self.weights[0] += odds
        return beliefs

    def _fit_ranking(
        self, pairs: Comparisons, places: np.ndarray, scores: np.ndarray, beliefs: np.ndarray
    ) -> None:
        """Learns what else marks a likely partner out from its row's other candidates."""
        rows = np.argsort(-beliefs, kind="stable")[: min(_MOST_RANKED, np.count_nonzero(beliefs > 0.5))]
        features = np.dstack([scores[places[rows]], self._centred(pairs.values[places[rows]])]).astype(
            np.float32
        )

        def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
            logits = features @ weights
            totals = logsumexp(logits, axis=1)
            errors = np.exp(logits - totals[:, None]) - (np.arange(logits.shape[1]) == 0)
            gradient = np.tensordot(errors * beliefs[rows, None], features, 2)
            return beliefs[rows] @ (totals - logits[:, 0]), gradient

        if len(rows):
            self.ranking = np.r_[0, least(loss, np.r_[15, 0 * self.means], 0.3, free=0)]
            # On the scale of the first guess, which _PRIOR is meant for.
            kept = places[scores[places] > -1]
            old, new = scores[kept], self.scores(pairs.take(kept))
            self.ranking *= old.std() / new.std() if new.std() > 1e-6 else 1 / self.ranking[1]
            self.ranking[0] = old.mean() - self.scores(pairs.take(kept)).mean()

    def _centred(self, values: np.ndarray) -> np.ndarray:
        centred = values - self.means
        centred[np.isnan(centred)] = 0
        return centred

    def _sums(self, pairs: Comparisons, weights: np.ndarray) -> np.ndarray:
        parts = slices(len(pairs), PAIRS_AT_ONCE) or [slice(0)]
        return np.concatenate([self._centred(pairs.values[part]) @ weights for part in parts])


def _first_guess(pairs: Comparisons) -> np.ndarray:
    spelled = pairs(ROW, "ngrams", 0)
    guess = spelled + pairs(ROW, "readable", 0) * (pairs(ROW, "meaning", 0) - spelled)
    guess = np.maximum(guess, 0.9 * pairs(ROW, "typo", 0))
    return guess + 0.2 * pairs(ROW, "codes", 0) + 0.3 * (pairs(ROW, "matcher", 0.5) - 0.5)


def _differs_in_one_point(pairs: Comparisons) -> np.ndarray:
    """As "1.5 mg" and "15 mg" do, where no rare values in other fields prove that to be a slip."""
    differs, agreement = np.zeros(len(pairs), bool), np.zeros(len(pairs))
    for field, measure in pairs.names:
        if measure == "agreement":
            agreement += pairs(field, measure, 0)
        elif measure == "unchanged":
            is_alike = (pairs(field, "spelling") >= _SMALL_CHANGE) | (pairs(field, "all_words") > 0.99)
            differs |= is_alike & (pairs(field, measure) == 0)
    return differs & (agreement < 1.5)


def _best_two(a: np.ndarray, scores: np.ndarray, records: int) -> np.ndarray:
    order = np.lexsort((-scores, a))
    a, scores = a[order], scores[order]
    rank = np.arange(len(a)) - np.searchsorted(a, a)
    kept, best = (rank < 2) & (a != NONE), np.full((records + 1, 2), UNRELATED)
    best[a[kept], rank[kept]] = np.maximum(scores[kept], UNRELATED)
    return best
