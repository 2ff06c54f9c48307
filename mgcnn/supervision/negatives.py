"""Wrong answers for a file that holds only matching pairs."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from mgcnn.data.identity import text_key
from mgcnn.data.labels import polarity
from mgcnn.data.pairs import Pairs
from mgcnn.errors import InputError
from mgcnn.supervision.caching import cached_array
from mgcnn.supervision.neighbours import Neighbours, Retriever, distinct

log = logging.getLogger(__name__)

_CACHE_VERSION = 2
_RANDOM_SHARE = 0.25  # so that a model also sees texts that are plainly unrelated
_FEWEST_CANDIDATES = 20  # a validation or test split with fewer borrows the training split's
_DEEPEST = 1000  # hits that are looked at for one query
_PROBED_PAIRS = 500
_WINDOW_FACTOR = 4


def with_negatives(
    splits: dict[str, Pairs], names: list[str], each: int, retriever: Retriever, seed: int
) -> tuple[dict[str, Pairs], dict[str, int]]:
    """The splits in `names` with `each` negatives for every pair, and counts for the record of a run.

    Training takes no text from another split, and nothing depends on the test split but its own negatives.
    """
    completed = {}
    counts: dict[str, int] = {}
    for name in names:
        pairs = splits[name]
        known = [other for key, other in splits.items() if key != "test" or name == "test"]
        candidates = distinct(pairs.text_b)
        if len(candidates) < _FEWEST_CANDIDATES:
            candidates = distinct(candidates + splits["train"].text_b)
        found = _mined(pairs, candidates, known, each, retriever, seed)
        if not len(found):
            raise InputError(
                f"{pairs.source}: all {name} pairs match, and every second text is linked to every first "
                "through them, so none can be a negative. Add other pairs, or rows with the label 0."
            )
        shortfall = each * len(pairs) - len(found)
        log.info(
            "%s holds only matches, so %s %s pairs got %s negatives from other rows, most by search.",
            *(pairs.source, f"{len(pairs):,}", name, f"{len(found):,}"),
        )
        if shortfall:
            log.warning(
                "That is %s short of %d a pair (--data.negatives): no other unlinked texts are left.",
                *(f"{shortfall:,}", each),
            )
        completed[name] = _joined(pairs, found[:, 0].tolist(), [candidates[at] for at in found[:, 1]])
        counts |= {f"{name}_mined_negatives": len(found), f"{name}_negatives_short": shortfall}
    return completed, counts


def _joined(pairs: Pairs, rows: list[int], negatives: list[str]) -> Pairs:
    """A negative keeps the first text, the group and the line of the row that it was mined for."""
    labels = ["1"] * len(pairs) + ["0"] * len(rows)
    return replace(pairs.select([*range(len(pairs)), *rows]), text_b=pairs.text_b + negatives, labels=labels)


def _mined(
    pairs: Pairs, candidates: list[str], known: list[Pairs], each: int, retriever: Retriever, seed: int
) -> np.ndarray:
    """[negatives, 2]: a row of `pairs`, and a position in `candidates`."""

    def mine() -> np.ndarray:
        miner = _Miner(
            pairs, candidates, retriever.index(candidates), _links(known), np.random.default_rng(seed)
        )
        return np.array(list(miner.negatives(each)), dtype=np.int64).reshape(-1, 2)

    inputs = [split.fingerprint() for split in (pairs, *known)]
    return cached_array("negatives", (_CACHE_VERSION, inputs, each, retriever.fingerprint(), seed), mine)


def _links(splits: Iterable[Pairs]) -> DisjointSet:
    """Texts are linked by being copies, by matching, by sharing a group, and by any chain of those."""
    links = DisjointSet()
    for pairs in splits:
        first_of_group: dict[str, str] = {}
        for row, label in enumerate(pairs.labels):
            a, b = text_key(pairs.text_a[row]), text_key(pairs.text_b[row])
            links.add(a)
            links.add(b)
            if polarity(label) is not False:
                links.merge(a, b)
                if pairs.groups is not None:
                    links.merge(a, first_of_group.setdefault(pairs.groups[row], a))
    return links


class _Miner:
    def __init__(
        self,
        pairs: Pairs,
        candidates: list[str],
        neighbours: Neighbours,
        links: DisjointSet,
        rng: np.random.Generator,
    ) -> None:
        self._pairs, self._neighbours, self._rng = pairs, neighbours, rng
        self._positions = {text_key(text): at for at, text in enumerate(candidates)}
        numbers: dict[str, int] = {}
        self._row_sets, self._candidate_sets = (
            np.array([numbers.setdefault(links[text_key(text)], len(numbers)) for text in texts])
            for texts in (pairs.text_a, candidates)
        )
        # In this order, the candidates that are linked to a query lie side by side.
        self._by_set = np.argsort(self._candidate_sets, kind="stable")
        self._set_sizes = np.bincount(self._candidate_sets, minlength=len(numbers))
        self._set_starts = np.cumsum(self._set_sizes) - self._set_sizes

    def negatives(self, each: int) -> Iterator[tuple[int, int]]:
        rows_of_query: dict[str, list[int]] = {}
        for row, query in enumerate(self._pairs.text_a):
            rows_of_query.setdefault(text_key(query), []).append(row)
        window = max(self._window(), 2 * each)
        depth = min(window + self._set_sizes.max(), _DEEPEST)
        queries = [self._pairs.text_a[rows[0]] for rows in rows_of_query.values()]
        for rows, hits in zip(rows_of_query.values(), self._neighbours(queries, depth), strict=True):
            wanted = each * len(rows)
            similar = self._rng.permutation(self._unlinked(hits, rows[0])[: max(window, wanted)])
            hard = similar[: wanted - round(_RANDOM_SHARE * wanted)]
            chosen = list(dict.fromkeys(chain(hard.tolist(), self._any_unlinked(rows[0], wanted))))[:wanted]
            yield from ((rows[turn % len(rows)], at) for turn, at in enumerate(chosen))

    def _window(self) -> int:
        """How many of a query's best hits to draw from.

        Matches that nobody listed lie about as deep among the hits as the listed ones do. In a window several
        times that deep, most hits are truly wrong: it is narrow for products, and wide for common questions.
        """
        rows = self._rng.permutation(len(self._pairs))[:_PROBED_PAIRS].tolist()
        depths = []
        queries = [self._pairs.text_a[row] for row in rows]
        for row, hits in zip(rows, self._neighbours(queries, _DEEPEST), strict=True):
            before_answer = np.cumsum(hits == self._positions[text_key(self._pairs.text_b[row])]) == 0
            depths.append(1 + len(self._unlinked(hits[before_answer], row)))
        return int(_WINDOW_FACTOR * np.median(depths))

    def _unlinked(self, hits: np.ndarray, row: int) -> np.ndarray:
        return hits[self._candidate_sets[hits] != self._row_sets[row]]

    def _any_unlinked(self, row: int, count: int) -> list[int]:
        start, size = self._set_starts[self._row_sets[row]], self._set_sizes[self._row_sets[row]]
        others = len(self._by_set) - size
        drawn = self._rng.choice(others, min(count, others), replace=False)
        return self._by_set[drawn + size * (drawn >= start)].tolist()
