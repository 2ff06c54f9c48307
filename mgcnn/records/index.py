"""`mgcnn.Index`: a searchable list that can also be deduplicated."""

from typing import TYPE_CHECKING

from mgcnn.search.index import SearchIndex, require_count

if TYPE_CHECKING:
    from mgcnn.records.groups import Groups


class Index(SearchIndex):
    __doc__ = SearchIndex.__doc__

    def duplicates(self, threshold: float = 0.5) -> list[list[int]]:
        """The groups that `mgcnn.dedupe` finds among the texts, by first row."""
        return self._groups().at(threshold).indices

    def best_pairs(self, count: int) -> list[tuple[int, int, float]]:
        """The likeliest duplicates, as (earlier row, later row, probability). Copies come first."""
        require_count("the number of pairs", count)
        return self._groups().best_pairs(count)

    def _groups(self) -> "Groups":
        from mgcnn.records.api import dedupe  # which searching need not wait for

        return dedupe(self, matcher=self._rescorer and self._rescorer.matcher, exact=bool(self._exact))
