"""Exact or approximate search, whichever costs less for the queries at hand."""

from mgcnn.search.approximate import ApproximateNeighbours
from mgcnn.search.exact import ExactNeighbours
from mgcnn.search.folder import IndexContents

_TOO_FEW_TO_CLUSTER = 1000
_A_CHARACTER = 0.21  # microseconds to encode its n-grams
_SAVED_FROM = 15_000  # passages; fewer are laid out for exact search in a moment


class Neighbours:
    def __init__(self, data: IndexContents, exact: bool | None) -> None:
        self._data = data
        self._exact = ExactNeighbours(data.similarity, data.embedded)
        self._forced = True if len(data.embedded) <= _TOO_FEW_TO_CLUSTER else exact
        sample = data.embedded.texts[:: 1 + len(data.embedded) // 1000]
        self._encoding = _A_CHARACTER * sum(map(len, sample)) / max(len(sample), 1)
        self._forgone = 0.0  # what an inverted file would have saved in earlier calls

    def choose(self, queries: int, top: int) -> ExactNeighbours | ApproximateNeighbours:
        """Many small calls build the inverted file too, once it would have paid for itself."""
        if self._forced is not None:
            return self._exact if self._forced else self._approximate()
        entries, encoding = len(self._data.embedded), self._encoding
        saving = self._exact.cost(queries, encoding) - ApproximateNeighbours.cost(
            entries, queries, top, encoding
        )
        building = 0 if self._data.approximate else ApproximateNeighbours.building_cost(entries, encoding)
        if saving > 0 and self._forgone + saving > building:
            return self._approximate()
        self._forgone += max(saving, 0)
        return self._exact

    def prepare(self) -> None:
        """For an index that is saved, so that no later search waits for the building."""
        if self._forced is False or (self._forced is None and len(self._data.embedded) > _SAVED_FROM):
            self._approximate()

    def _approximate(self) -> ApproximateNeighbours:
        data = self._data
        data.approximate = data.approximate or ApproximateNeighbours.fit(data.similarity, data.embedded)
        return data.approximate
