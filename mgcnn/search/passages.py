"""What search compares: a short text whole, and a long one passage by passage."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from mgcnn.data.passages import passage_spans
from mgcnn.search.approximate import ApproximateNeighbours
from mgcnn.search.exact import ExactNeighbours
from mgcnn.search.similarity import EmbeddedTexts, slices

_LONGEST_WHOLE = 500  # characters
_SHORTEST = 10  # a passage is as few sentences as have this length, since others hide the one that matches
_LEAST_DEPTH = 32  # the passages that each of a query's finds
_AT_ONCE = 4096


@dataclass
class Passages:
    spans: np.ndarray  # [passages, 3], in order: each one's text, and its start and end there

    @classmethod
    def whole(cls, texts: list[str]) -> Self:
        return cls(
            np.column_stack([np.arange(len(texts)), np.zeros(len(texts)), [*map(len, texts)]]).astype(int)
        )

    @classmethod
    def of(cls, texts: list[str]) -> Self:
        spans = cls.whole(texts).spans
        cut = {
            row: passage_spans(texts[row], _LONGEST_WHOLE, _SHORTEST)
            for row in np.flatnonzero(spans[:, 2] > _LONGEST_WHOLE)
        }
        parts = [(row, *span) for row, found in cut.items() for span in found]
        spans = np.delete(spans, [row for row, found in cut.items() if found], axis=0)
        spans = np.vstack([spans, np.array(parts, int).reshape(-1, 3)])
        return cls(spans[np.argsort(spans[:, 0], kind="stable")])

    def __len__(self) -> int:
        return len(self.spans)

    def __add__(self, more: "Passages") -> "Passages":
        return Passages(np.vstack([self.spans, more.spans + np.array([len(self.counts), 0, 0])]))

    @cached_property
    def counts(self) -> np.ndarray:
        """How many each text has."""
        return np.bincount(self.spans[:, 0])

    @cached_property
    def firsts(self) -> np.ndarray:
        return self.counts.cumsum() - self.counts

    @property
    def are_whole(self) -> bool:
        return len(self.counts) == len(self)

    def texts(self, wholes: list[str]) -> list[str]:
        return (
            wholes if self.are_whole else [wholes[row][start:end] for row, start, end in self.spans.tolist()]
        )

    def nearest(
        self,
        finder: ExactNeighbours | ApproximateNeighbours,
        asked: "Passages",
        embedded: EmbeddedTexts,
        top: int,
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each [queries, top], best first: an entry's best passage, the asked one that it met, its score."""
        if self.are_whole and asked.are_whole:
            found, scores = finder.nearest(embedded, top)
            return found, np.indices(found.shape)[0], scores
        best = np.empty((3, len(asked.counts), top))
        queries, depth = np.arange(len(asked.counts)), max(2 * top, _LEAST_DEPTH)
        while len(queries):  # one long entry may fill all the places, and then the search goes deeper
            chosen, unfinished = embedded[np.flatnonzero(np.isin(asked.spans[:, 0], queries))], []
            parts = [
                finder.nearest(chosen[part], min(depth, len(self))) for part in slices(len(chosen), _AT_ONCE)
            ]
            ends = asked.counts[queries].cumsum()[:-1]
            by_query = (np.split(np.concatenate(arrays), ends) for arrays in zip(*parts, strict=True))
            for query, *near in zip(queries, *by_query, strict=True):
                passages, sources, means = self._best_entries(*near)
                if len(passages) < top:
                    unfinished.append(query)
                else:
                    best[:, query] = passages[:top], asked.firsts[query] + sources[:top], means[:top]
            queries, depth = np.array(unfinished, int), 8 * depth
        return best[0].astype(int), best[1].astype(int), best[2]

    def _best_entries(
        self, found: np.ndarray, scores: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For one query, from the nearest passages of each of its own.

        Each passage of the shorter text counts with its best match in the other, or with 0 if none was found.
        """
        order = np.argsort(-scores, axis=None, kind="stable")
        asked, passages, scores = order // found.shape[1], found.ravel()[order], scores.ravel()[order]
        entries, firsts, places = np.unique(self.spans[passages, 0], return_index=True, return_inverse=True)
        counts = self.counts[entries]
        of_shorter = np.where(counts[places] < len(found), passages, asked)
        bests = np.unique(places * max(len(self), len(found)) + of_shorter, return_index=True)[1]
        means = (np.bincount(places[bests], scores[bests]) / np.minimum(counts, len(found))).round(4)
        ranking = np.argsort(-means, kind="stable")
        return passages[firsts[ranking]], asked[firsts[ranking]], means[ranking]
