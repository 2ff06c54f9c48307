"""Exact neighbours: every query is scored with every entry."""

import math

import numpy as np

from mgcnn.search.blocks import Block, TiledBlock
from mgcnn.search.similarity import EmbeddedTexts, Similarity, as_scores

_BLOCK_ENTRIES = 16_384  # bounds the memory of a search that is told to be exact at any size
_BLOCKS_KEPT = 4
_TOO_FEW_TO_TILE = 256  # entries; loading the kernel would take longer than their search


class ExactNeighbours:
    queries_at_once = 4096

    def __init__(self, similarity: Similarity, entries: EmbeddedTexts) -> None:
        self._similarity, self._entries = similarity, entries
        self._kept: dict[int, Block | TiledBlock] = {}

    def cost(self, queries: int, encoding: float) -> float:
        """In microseconds, as fitted to timings. `encoding` is that of one text's n-grams."""
        entries, width = self._entries.embeddings.shape
        kept = min(entries, _BLOCKS_KEPT * _BLOCK_ENTRIES)
        laid_out = kept * (not self._kept) + (entries - kept) * math.ceil(queries / self.queries_at_once)
        a_pair = 0.0024 + encoding / 4200 + width / 58_000
        return laid_out * (5 + encoding) + entries * (0.15 + queries * a_pair)

    def nearest(self, queries: EmbeddedTexts, top: int) -> tuple[np.ndarray, np.ndarray]:
        """Entries and their scores, each [queries, top], best first."""
        vectors = self._similarity.vectors(queries)
        found = np.empty((len(queries), 0), np.int64), np.empty((len(queries), 0))
        for start in range(0, len(self._entries), _BLOCK_ENTRIES):
            columns, best = self._block(start).best(vectors, top)
            found = best_first(
                np.hstack([found[0], start + columns]), np.hstack([found[1], as_scores(best)]), top
            )
        return found

    def _block(self, start: int) -> Block | TiledBlock:
        if start in self._kept:
            return self._kept[start]
        vectors = self._similarity.vectors(self._entries[start : start + _BLOCK_ENTRIES])
        block = Block(vectors) if len(self._entries) <= _TOO_FEW_TO_TILE else TiledBlock(vectors)
        if start < _BLOCKS_KEPT * _BLOCK_ENTRIES:
            self._kept[start] = block
        return block


def best_first(entries: np.ndarray, scores: np.ndarray, top: int) -> tuple[np.ndarray, np.ndarray]:
    """The `top` of each row in order. Of equal scores, the earlier entry comes first."""
    order = np.lexsort((entries, -scores), axis=1)[:, :top]
    return np.take_along_axis(entries, order, axis=1), np.take_along_axis(scores, order, axis=1)
