"""Comparing the entries of an index with each other."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain, combinations, islice, product

import numpy as np

from mgcnn.progress import progress_bar
from mgcnn.search.approximate import ApproximateNeighbours
from mgcnn.search.exact import ExactNeighbours
from mgcnn.search.folder import IndexContents
from mgcnn.search.groups import LARGEST_CLUSTERED, Links, complete_groups, greedy_group
from mgcnn.search.rescoring import Rescorer
from mgcnn.search.similarity import slices

_LINKS_AN_ENTRY = 20  # a group may be larger, as its members need only be connected
_SEEDS_AT_ONCE = 128
_PAIRS_AT_ONCE = 4096


@dataclass
class Duplicates:
    index: IndexContents
    neighbours: ExactNeighbours | ApproximateNeighbours
    rescorer: Rescorer | None

    def groups(self, threshold: float) -> list[list[int]]:
        floor = threshold if self.rescorer is None else threshold - self.rescorer.most_change

        def among(members: np.ndarray) -> np.ndarray:
            scores = self._between(members, members)
            a, b = np.nonzero(np.triu(scores >= floor, 1))
            scores[a, b] = self._rescored(members[a], members[b], scores[a, b])
            return scores

        links = Links.merged([self._links(part, _LINKS_AN_ENTRY, floor) for part in self._parts()])
        groups, links = self._crowds(links, threshold)
        links = Links.merged([(links.first, links.second, self._rescored(*links, "Rescoring"))])
        groups += complete_groups(links.take(links.scores >= threshold), threshold, among)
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
        rows = self.index.rows
        copies = ((a, b, 1.0) for entry in rows.with_copies() for a, b in combinations(rows.of(entry), 2))
        others = (
            (min(pair), max(pair), score)
            for a, b, score in zip(*(array.tolist() for array in links), strict=True)
            for pair in product(rows.of(a), rows.of(b))
        )
        return list(islice(chain(copies, others), count))

    def _crowds(self, links: Links, threshold: float) -> tuple[list[list[int]], Links]:
        """The groups that are too large to cluster, and links that connect the smaller crowds.

        In a crowd, an entry has more duplicates than links. So one seed of each looks for all of its own.
        """
        count, strong = len(self.index.entries), links.take(links.scores >= threshold)
        ends = np.concatenate([strong.first, strong.second])
        degrees = np.bincount(ends, minlength=count)
        waiting = np.flatnonzero(degrees >= _LINKS_AN_ENTRY)
        closeness = np.bincount(ends, np.tile(strong.scores, 2), count)[waiting] / degrees[waiting]
        waiting = waiting[np.argsort(-closeness, kind="stable")]  # a seed at the edge would split its crowd
        groups, parts = [], [(links.first, links.second, links.scores)]
        seen, grouped = np.zeros((2, count), bool)
        while len(waiting := waiting[~seen[waiting]]):
            seeds = waiting[:_SEEDS_AT_ONCE]
            found = self.neighbours.nearest(self.index.entries[seeds], LARGEST_CLUSTERED + 1, threshold)
            for seed, others, scores in zip(seeds, *found, strict=True):
                if seen[seed]:
                    continue
                while scores[-1] >= threshold and len(others) < count:
                    [others], [scores] = self.neighbours.nearest(
                        self.index.entries[seed[None]], 8 * len(others), threshold
                    )
                alike = (scores >= threshold) & (others != seed) & ~grouped[others]
                others, scores = others[alike], scores[alike]
                if len(group := self._large_group(seed, others, scores, threshold)):
                    groups.append(group.tolist())
                    seen[group] = grouped[group] = True
                else:
                    parts.append((np.full(len(others), seed), others, scores))
                    seen[seed] = seen[others] = True
        links = Links.merged(parts)
        return groups, links.take(~(grouped[links.first] | grouped[links.second]))

    def _large_group(self, seed: int, others: np.ndarray, scores: np.ndarray, threshold: float) -> np.ndarray:
        """Empty unless it is too large to cluster. The matcher judges only the pairs that hold the seed."""
        if len(others) >= LARGEST_CLUSTERED:
            others = others[self._rescored(np.full(len(others), seed), others, scores) >= threshold]
            group = greedy_group(np.append(seed, others), threshold, self._between)
            if len(group) > LARGEST_CLUSTERED:
                return group
        return others[:0]

    def _between(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        texts = self.index.entries[a]
        return self.index.similarity.matrix(texts, texts if b is a else self.index.entries[b])

    def _parts(self) -> Iterator[slice]:
        with progress_bar("Comparing", len(self.index.entries)) as progress:
            for part in slices(len(self.index.entries), self.neighbours.queries_at_once):
                yield part
                progress.update(part.stop - part.start)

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
            for part in slices(len(a), _PAIRS_AT_ONCE):
                scores[part] = self.rescorer.pairs(
                    entries[a[part]].texts, entries[b[part]].texts, scores[part]
                )
                progress.update(len(a[part]))
        return scores
