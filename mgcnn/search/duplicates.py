"""Comparing the entries of an index with each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations, islice, product

import numpy as np

from mgcnn.search.approximate import ApproximateNeighbours
from mgcnn.search.exact import ExactNeighbours
from mgcnn.search.folder import SavedIndex
from mgcnn.search.groups import Links, complete_groups
from mgcnn.search.rescoring import Rescorer
from mgcnn.vocabulary.transformer import progress_bar

_LINKS_AN_ENTRY = 20  # a group may be larger, as its members need only be connected
_PAIRS_AT_ONCE = 4096


@dataclass
class Duplicates:
    index: SavedIndex
    neighbours: ExactNeighbours | ApproximateNeighbours
    rescorer: Rescorer | None

    def groups(self, threshold: float) -> list[list[int]]:
        floor = threshold if self.rescorer is None else threshold - self.rescorer.most_change

        def among(members: np.ndarray) -> np.ndarray:
            scores = self.index.similarity.among(self.index.entries[members])
            a, b = np.nonzero(np.triu(scores >= floor, 1))
            scores[a, b] = self._rescored(members[a], members[b], scores[a, b])
            return scores

        links = Links.merged([self._links(part, _LINKS_AN_ENTRY, floor) for part in self._parts()])
        links = Links.merged([(links.first, links.second, self._rescored(*links, "Rescoring"))])
        groups = list(complete_groups(links.take(links.scores >= threshold), threshold, among))
        rows = self.index.rows
        groups += [[entry] for entry in set(rows.with_copies()).difference(chain.from_iterable(groups))]
        return sorted(sorted(chain.from_iterable(map(rows.of, group))) for group in groups)

    def best_pairs(self, count: int) -> list[tuple[int, int, float]]:
        wanted = count if self.rescorer is None else max(4 * count, 1000)
        top = wanted  # one entry could be in every one of the best pairs
        if isinstance(self.neighbours, ApproximateNeighbours):
            top = max(_LINKS_AN_ENTRY, 2 * wanted // len(self.index.entries) + 1)
        links = Links.merged([])
        for part in self._parts():
            floor = links.scores[-1] if len(links.scores) == wanted else -1.0
            links = Links.merged([links, self._links(part, top, floor)]).take(slice(wanted))
        links = Links.merged([(links.first, links.second, self._rescored(*links, "Rescoring"))])
        rows, most = self.index.rows, float(links.scores.max(initial=1))
        copies = ((a, b, most) for entry in rows.with_copies() for a, b in combinations(rows.of(entry), 2))
        others = (
            (min(pair), max(pair), score)
            for a, b, score in zip(*(array.tolist() for array in links), strict=True)
            for pair in product(rows.of(a), rows.of(b))
        )
        return list(islice(chain(copies, others), count))

    def _parts(self) -> Iterator[slice]:
        count, step = len(self.index.entries), self.neighbours.queries_at_once
        with progress_bar("Comparing", count) as progress:
            for start in range(0, count, step):
                yield slice(start, start + step)
                progress.update(min(step, count - start))

    def _links(self, part: slice, top: int, floor: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From each of these entries to the `top` nearest others that reach `floor`."""
        others, scores = self.neighbours.nearest(self.index.entries[part], top + 1, floor)
        own = np.broadcast_to(part.start + np.arange(len(others))[:, None], others.shape)
        kept = (scores >= floor) & (others != own)
        return own[kept], others[kept], scores[kept]

    def _rescored(
        self, a: np.ndarray, b: np.ndarray, scores: np.ndarray, description: str | None = None
    ) -> np.ndarray:
        if self.rescorer is None:
            return scores
        scores, entries = scores.astype(np.float64), self.index.entries
        with progress_bar(description, len(scores), "pairs") as progress:
            for part in (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(a), _PAIRS_AT_ONCE)):
                scores[part] = self.rescorer.pairs(
                    entries[a[part]].texts, entries[b[part]].texts, scores[part]
                )
                progress.update(len(a[part]))
        return scores
