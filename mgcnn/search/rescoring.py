"""A trained matcher's say in a score."""

from __future__ import annotations

import logging
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from mgcnn.data.labels import polarity
from mgcnn.errors import InputError
from mgcnn.files.display import listed
from mgcnn.search.normalisation import words
from mgcnn.search.similarity import BELOW_A_COPY, as_scores
from mgcnn.vocabulary.vectors.fitted import sample_texts

if TYPE_CHECKING:
    from mgcnn.inference.matcher import Matcher

logger = logging.getLogger(__name__)

SHORTLIST = 20
_MOST_CHANGE = 0.2  # of a score, so that a clear case stands
_SOFTNESS = 6.0  # log-odds at which the matcher has three quarters of that say
_SIMILAR = 0.7  # of a similarity's range; 3.5 of 5


class Rescorer:
    def __init__(self, matcher: Matcher, entries: Sequence[str]) -> None:
        self.matcher, task = matcher, matcher.task
        self._matching = [index for index, name in enumerate(task.classes) if polarity(name)]
        if task.kind == "classes" and len(self._matching) != 1:
            raise InputError(
                f"none of the model's classes ({listed(task.classes)}) is clearly the one for a match, so it "
                "can't rescore. Give a yes/no, ranking or similarity model."
            )
        # A matcher is as sure of itself on texts unlike those it learned from, and then mostly wrong.
        sample = words(sample_texts(entries))
        familiarity = matcher.familiarity(sample) if sample else 1.0
        self.trust = familiarity**2
        self.most_change = round(_MOST_CHANGE * self.trust, 4)
        if familiarity < 0.5:
            logger.warning(
                "The model was trained on only %.0f%% of these texts' words, so it has little say. "
                "Train one on pairs like them.",
                100 * familiarity,
            )

    def shortlists(self, pairs: list[tuple[str, str]], scores: np.ndarray) -> np.ndarray:
        """New scores, [queries, candidates], for those pairs row by row."""
        odds = self._log_odds(pairs).reshape(scores.shape)
        if self.matcher.task.kind == "ranking":  # its scores mean something only beside each other
            odds -= odds[:, :SHORTLIST].max(axis=1, keepdims=True)
        return self._moved(scores, odds)

    def pair_odds(self, a: list[str], b: list[str], both_ways: bool) -> np.ndarray:
        """The log-odds that each text of `b` matches its text of `a`."""
        queries, entries = ([*a, *b], [*b, *a]) if both_ways else (b, a)
        odds = self._log_odds(list(zip(queries, entries, strict=True)))
        if self.matcher.task.kind == "ranking":  # beside each text's score with itself
            odds = np.minimum(odds - self._log_odds([(text, text) for text in queries]), 0)
        return odds.reshape(1 + both_ways, -1).mean(axis=0)

    def _log_odds(self, pairs: list[tuple[str, str]]) -> np.ndarray:
        """Above 0 for what the matcher takes for a match."""
        kind, calibration = self.matcher.task.kind, self.matcher.calibration
        logits = calibration.scale * self.matcher.logits(pairs).astype(np.float64)
        if kind == "classes":
            others = np.logaddexp.reduce(np.delete(logits, self._matching, axis=1), axis=1)
            return logits[:, self._matching[0]] - others
        bar = np.clip(_SIMILAR if kind == "similarity" else calibration.threshold, 1e-6, 1 - 1e-6)
        return logits[:, 0] + calibration.shift - np.log(bar / (1 - bar))

    def _moved(self, scores: np.ndarray, odds: np.ndarray) -> np.ndarray:
        # Near the top, a score rises by a share of the room that is left, so that none ties with a copy.
        reach = np.where(odds > 0, np.minimum(self.most_change, BELOW_A_COPY - scores), self.most_change)
        return as_scores(scores + reach * np.tanh(odds / _SOFTNESS))
