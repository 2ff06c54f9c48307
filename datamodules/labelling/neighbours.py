"""The search that pairs are mined with."""

import logging
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from mgcnn.data.identity import text_key
from mgcnn.errors import InputError
from mgcnn.vocabulary.vectors.sources import may_be_transformer

log = logging.getLogger(__name__)

_CHUNK_QUERIES = 2048  # bounds the memory that deep searches take


class Neighbours:
    """Searches by meaning and letters if `vectors` names a transformer, and otherwise by letters alone."""

    def __init__(self, texts: list[str], vectors: str | None) -> None:
        from mgcnn.search import Index

        try:
            self._index = Index(texts, vectors=vectors if may_be_transformer(vectors) else None)
        except InputError as error:  # a static model has a token table, but can't embed a text
            log.warning("Pairs are mined by their letters alone: %s", error)
            self._index = Index(texts, vectors=None)

    def __call__(self, queries: Sequence[str], depth: int) -> Iterator[np.ndarray]:
        """For each query, the positions of up to `depth` texts, nearest first."""
        for start in range(0, len(queries), _CHUNK_QUERIES):
            yield from self._index.nearest(queries[start : start + _CHUNK_QUERIES], int(depth))[0]


def distinct(texts: Iterable[str]) -> list[str]:
    """The first of each set of copies."""
    firsts: dict[str, str] = {}
    for text in texts:
        firsts.setdefault(text_key(text), text)
    return list(firsts.values())
