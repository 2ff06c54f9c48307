"""The search that pairs are mined with."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence

import numpy as np

from mgcnn.data.identity import text_key
from mgcnn.vocabulary.embedding_settings import NotAnEncoderError
from mgcnn.vocabulary.vectors.sources import may_be_transformer, vectors_fingerprint

log = logging.getLogger(__name__)

# For each query, the positions of up to so many texts, nearest first.
Neighbours = Callable[[Sequence[str], int], Iterator[np.ndarray]]

_CHUNK_QUERIES = 2048  # bounds the memory that deep searches take


class Retriever:
    """Searches by character n-grams, and by embeddings too if `vectors` names a transformer."""

    def __init__(self, vectors: str | None, device: str) -> None:
        self._model, self._device = vectors if may_be_transformer(vectors) else None, device

    def fingerprint(self) -> str | None:
        """For the cache keys of what is mined. It changes with the model's revision."""
        return self._model and vectors_fingerprint(self._model)

    def index(self, texts: list[str]) -> Neighbours:
        from mgcnn.search.index import SearchIndex

        try:
            index = SearchIndex(texts, vectors=self._model, device=self._device)
        except NotAnEncoderError as error:  # any other error, such as a failed download, stops the fit
            log.warning("Pairs are mined by character n-grams alone: %s", error)
            index = SearchIndex(texts, vectors=None)

        def neighbours(queries: Sequence[str], depth: int) -> Iterator[np.ndarray]:
            for start in range(0, len(queries), _CHUNK_QUERIES):
                yield from index.nearest(queries[start : start + _CHUNK_QUERIES], int(depth))[0]

        return neighbours


def distinct(texts: Iterable[str]) -> list[str]:
    """The first of each set of copies."""
    firsts: dict[str, str] = {}
    for text in texts:
        firsts.setdefault(text_key(text), text)
    return list(firsts.values())
