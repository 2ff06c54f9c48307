"""The phrases of `PhraseSums`, made only if some part asks for them."""

from typing import Any, NamedTuple, Self

from torch import Tensor
from torch.nn import functional as F

from mgcnn.kernels.training.words import distinct_tokens
from mgcnn.nn import Phrases, PhraseSums
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder
from mgcnn.nn.phrases import WordFunction


class SharedTable(NamedTuple):
    """A batch's distinct tokens, which both sides share."""

    ids: Tensor
    vectors: Tensor  # [distinct tokens, dim]
    kinds: Tensor
    weights: Tensor  # [distinct tokens]: each one's weight in a phrase


class LazyPhrases(Phrases):
    """`rows` [texts, tokens] says where in `table` each token is."""

    overlaps: tuple[Phrases | None, Any] = None, None  # a partner, and the two's features of `ExactMatch`

    def __init__(
        self, tokens: dict[str, Tensor], rows: Tensor, table: SharedTable, encoder: PhraseSums
    ) -> None:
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
    ids, vectors, (a_rows, b_rows) = distinct_tokens((a, b), text)
    ids = text.unmarked(ids)
    table = SharedTable(
        ids, vectors, F.embedding(ids, text.embedding.kinds), text.encoder.weights(vectors).float()
    )
    return (
        LazyPhrases(text.tokens(a), a_rows, table, text.encoder),
        LazyPhrases(text.tokens(b), b_rows, table, text.encoder),
    )
