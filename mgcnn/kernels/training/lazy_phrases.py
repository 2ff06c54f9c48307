"""The phrases of `PhraseSums`, made only if some part asks for them."""

from typing import Any, NamedTuple, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from mgcnn.nn import Phrases, PhraseSums
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder
from mgcnn.nn.phrases import WordFunction


class Table(NamedTuple):
    """A batch's distinct tokens. Most of its tokens repeat, so both sides share one row for each."""

    vectors: Tensor  # [distinct tokens, dim]
    kinds: Tensor
    weights: Tensor  # [distinct tokens]: each one's weight in a phrase


class LazyPhrases(Phrases):
    """`rows` [texts, tokens] says where in `table` each token is."""

    def __init__(self, tokens: dict[str, Tensor], rows: Tensor, table: Table, encoder: PhraseSums) -> None:
        vars(self).update(tokens)
        self._tokens, self.rows, self.table, self.encoder = tokens, rows, table, encoder

    def __getattr__(self, name: str) -> Any:
        if name not in ("words", "vectors", "mask", "sizes"):
            raise AttributeError(name)
        words = F.embedding(self.rows, self.table.vectors)
        vars(self).update(vars(Phrases.join(self._tokens, words, *self.encoder(words, self.lengths))))
        return vars(self)[name]

    @property
    def chunk(self) -> Tensor:
        weights = self.table.weights[self.rows]
        return F.embedding_bag(self.rows, self.table.vectors, mode="sum", per_sample_weights=weights)

    def map_words(self, other: Self, function: WordFunction) -> tuple[Tensor, Tensor]:
        values = function(self.table.vectors)
        return F.embedding(self.rows, values), F.embedding(other.rows, values)

    def select(self, texts: Tensor) -> Self:
        tokens = {name: value[texts] for name, value in self._tokens.items()}
        return type(self)(tokens, self.rows[texts], self.table, self.encoder)


def lazy_phrases(a: Texts, b: Texts, text: TextEncoder) -> tuple[LazyPhrases, LazyPhrases]:
    assert isinstance(text.encoder, PhraseSums)
    ids, count = torch.cat([a.ids.flatten(), b.ids.flatten()]), a.ids.numel()
    if text.transformer:  # a token's vector depends on its text, so none repeats
        vectors = torch.cat([text.word_vectors(side).flatten(0, 1) for side in (a, b)])
        rows = torch.arange(len(ids))
    else:
        ids, rows = ids.unique(return_inverse=True)
        vectors = text.word_vectors(ids)
    table = Table(vectors, text.embedding.kinds[ids], text.encoder.weights(vectors).float())
    return (
        LazyPhrases(text.tokens(a), rows[:count].view_as(a.ids), table, text.encoder),
        LazyPhrases(text.tokens(b), rows[count:].view_as(b.ids), table, text.encoder),
    )
