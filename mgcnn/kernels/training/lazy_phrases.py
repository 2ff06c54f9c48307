"""The phrases of `PhraseSums`, made only if some part asks for them."""

from typing import Any, Self

import torch
from torch import Tensor
from torch.nn import functional as F

from mgcnn.nn import Phrases, PhraseSums
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder
from mgcnn.nn.phrases import WordFunction


class LazyPhrases(Phrases):
    """Most of a batch's tokens repeat, so both sides share a `table` with one vector for each.

    `weights` holds each one's weight in a phrase, and `rows` [texts, tokens] index both.
    """

    def __init__(
        self, tokens: dict[str, Tensor], rows: Tensor, table: Tensor, weights: Tensor, encoder: PhraseSums
    ) -> None:
        vars(self).update(tokens)
        self._tokens, self.rows, self.table, self.weights, self.encoder = (
            tokens,
            rows,
            table,
            weights,
            encoder,
        )

    def __getattr__(self, name: str) -> Any:
        if name not in ("words", "vectors", "mask", "sizes"):
            raise AttributeError(name)
        words = F.embedding(self.rows, self.table)
        vars(self).update(vars(Phrases.join(self._tokens, words, *self.encoder(words, self.lengths))))
        return vars(self)[name]

    @property
    def chunk(self) -> Tensor:
        return F.embedding_bag(self.rows, self.table, mode="sum", per_sample_weights=self.weights[self.rows])

    def map_words(self, other: Self, function: WordFunction) -> tuple[Tensor, Tensor]:
        values = function(self.table)
        return F.embedding(self.rows, values), F.embedding(other.rows, values)

    def select(self, texts: Tensor) -> Self:
        tokens = {name: value[texts] for name, value in self._tokens.items()}
        return type(self)(tokens, self.rows[texts], self.table, self.weights, self.encoder)


def lazy_phrases(a: Texts, b: Texts, text: TextEncoder) -> tuple[LazyPhrases, LazyPhrases]:
    assert isinstance(text.encoder, PhraseSums)
    if text.transformer:  # a token's vector depends on its text, so none repeats
        table = torch.cat([text.word_vectors(side).flatten(0, 1) for side in (a, b)])
        rows = torch.arange(len(table))
    else:
        ids, rows = torch.cat([a.ids.flatten(), b.ids.flatten()]).unique(return_inverse=True)
        table = text.word_vectors(ids)
    count = a.ids.numel()
    shared = table, text.encoder.weights(table).float(), text.encoder
    return (
        LazyPhrases(text.tokens(a), rows[:count].view_as(a.ids), *shared),
        LazyPhrases(text.tokens(b), rows[count:].view_as(b.ids), *shared),
    )
