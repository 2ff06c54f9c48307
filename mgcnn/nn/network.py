"""The whole model: tokens → vectors → phrases → match features → pooling → head → logits."""

from collections.abc import Sequence
from typing import Any, get_args

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.acceleration import replaceable
from mgcnn.errors import InputError
from mgcnn.nn.batch import ContextualTexts, Texts
from mgcnn.nn.channels import Channel
from mgcnn.nn.dropout import dropout
from mgcnn.nn.embedding import TokenEmbedding
from mgcnn.nn.encoders.base import Encoder
from mgcnn.nn.exact import are_copies
from mgcnn.nn.granularities import Granularities, only_words, within_levels
from mgcnn.nn.heads import Head
from mgcnn.nn.idioms import Idioms
from mgcnn.nn.masks import length_mask
from mgcnn.nn.match import MatchFeatures, unit
from mgcnn.nn.phrases import Phrases
from mgcnn.nn.pooling import Pooling, of_transpose
from mgcnn.nn.transformer import TransformerEmbedding
from mgcnn.nn.typos import Typos

NEUTRAL_COSINE = 0.625  # where the prior is undecided
COPY_LOGIT = 8.0
_PULLED = 128  # pairs of spans a step


class TextEncoder(nn.Module):
    """The half that both texts share, and that pretraining trains.

    `transformer` holds the settings of a `TransformerEmbedding`, to use in place of a table of vectors. Its
    width then takes the place of `dim`.
    """

    def __init__(
        self,
        *,
        vocab_size: int,
        tuned_rows: int,
        dim: int,
        encoder: Encoder,
        dropout: float = 0.0,
        transformer: dict[str, Any] | None = None,
    ) -> None:
        super().__init__()
        self.embedding: Any
        if transformer:
            self.embedding = TransformerEmbedding(vocab_size, **transformer)
            dim = self.embedding.model.config.hidden_size
        else:
            self.embedding = TokenEmbedding(vocab_size, tuned_rows, dim)
        self.vocab_size, self.tuned_rows, self.dim, self.dropout = vocab_size, tuned_rows, dim, dropout
        self.transformer = transformer
        self.encoder = encoder
        encoder.build(dim)
        self.idioms: Idioms | None = None  # a `Network` may add them

    def forward(self, texts: Texts) -> Phrases:
        return encode(self.marked(texts), self)

    def marked(self, texts: Texts) -> Texts:
        """As `word_vectors` takes them, with the tokens inside idioms marked."""
        return texts if self.idioms is None else Texts(self.idioms.mark(texts.ids), texts.lengths)

    def unmarked(self, ids: Tensor) -> Tensor:
        return ids if self.idioms is None else ids % self.vocab_size

    def load_from(self, other: "TextEncoder") -> None:
        """All weights but the idioms, which each network lists for itself."""
        self.embedding.load_state_dict(other.embedding.state_dict())
        self.encoder.load_state_dict(other.encoder.state_dict())

    def tokens(self, texts: Texts) -> dict[str, Tensor]:
        # An empty text counts as one padding token, so that no part has to treat it specially.
        ids, lengths = self.unmarked(texts.ids), texts.lengths.clamp(min=1)
        mask, kinds = length_mask(lengths, ids.shape[1]), F.embedding(ids, self.embedding.kinds)
        tokens = {"ids": ids, "lengths": lengths, "word_mask": mask, "kinds": kinds}
        return tokens | {"embedding": texts.embedding} if isinstance(texts, ContextualTexts) else tokens

    def word_vectors(self, tokens: Texts | Tensor) -> Tensor:
        """A table takes any tensor of ids, and a transformer whole texts."""
        if (dtype := self.embedding.kinds.dtype) != torch.float32:
            raise InputError(
                f"the weights must stay in float32, but are {dtype}. "
                "Set --trainer.precision to 32-true, bf16-mixed or 16-mixed."
            )
        if self.idioms is None:
            return dropout(self.embedding(tokens), self.dropout, self.training)
        assert isinstance(tokens, Tensor)
        vectors = self.embedding(self.unmarked(tokens)) + self.idioms(tokens)
        return dropout(vectors, self.dropout, self.training)

    def pull_loss(self, spans: Tensor) -> Tensor:
        """1 - the cosine of two spans' sums, over a sample of [n, 2, tokens].

        Each pair of spans pulls equally hard, however few there are. Any idioms learn in the words' place.
        """
        ids = spans[torch.randperm(len(spans), device=spans.device)[:_PULLED]].flatten(0, 1)
        vectors = self.embedding(ids)
        if self.idioms is not None:
            vectors = vectors.detach() + self.idioms(self.idioms.mark(ids))
        first, second = unit(vectors.float().sum(dim=1)).unflatten(0, (-1, 2)).unbind(dim=1)
        return (1 - (first * second).sum(dim=1)).sum() / _PULLED


@replaceable
def encode(texts: Texts, text: TextEncoder) -> Phrases:
    tokens, words = text.tokens(texts), text.word_vectors(texts if text.transformer else texts.ids)
    return Phrases.join(tokens, words, *text.encoder(words, tokens["lengths"]))


@replaceable
def encode_pairs(a: Texts, b: Texts, text: TextEncoder) -> tuple[Phrases, Phrases]:
    return text(a), text(b)


@replaceable
def pool_matches(a: Phrases, b: Phrases, match: MatchFeatures, pooling: Pooling) -> Tensor:
    return pooling(match(a.vectors, b.vectors), a, b)


@replaceable
def pair_logits(a: Texts, b: Texts, a_index: Tensor | None, network: "Network") -> Tensor:
    return network.compare(*network.encode(a, b, a_index))


class Network(nn.Module):
    """A matcher made of parts.

    Args:
        symmetric: Swapping the texts leaves the logits as they are.
        prior: The weight in the logit of the cosine of the two whole-text vectors, which with a transformer
            may be its own embeddings. The head learns the rest.
        copies_match: A text and its copy get `COPY_LOGIT`, and any other pair less.
        typos_match: A text and its copy with a typo get a higher logit, by a learned amount.
        scripts: Those that the model can read, as `known_scripts` gives them. In any other, `Matcher` holds a
            pair's score down to what its characters bear out. Without any, it trusts the network.
        idioms: The number of `Idioms`.
        granularities: Compare `all` with all, each with the `same` in the other text, or only `words`.
    """

    def __init__(
        self,
        *,
        text: TextEncoder,
        match: MatchFeatures | None,
        pooling: Pooling | None,
        channels: Sequence[Channel],
        head: Head,
        outputs: int,
        symmetric: bool = False,
        prior: float = 0.0,
        copies_match: bool = False,
        typos_match: bool = False,
        scripts: Sequence[str] = (),
        idioms: int = 0,
        granularities: Granularities = "all",
    ) -> None:
        super().__init__()
        if (match is None) != (pooling is None) or (match is None and not channels):
            raise InputError(
                "a model needs both match and pooling, or else neither and at least one channel."
            )
        if outputs > 1 and (prior or copies_match or typos_match or scripts):
            raise InputError("prior and copies_match need one score a pair, and not more than two classes.")
        if granularities not in get_args(Granularities):
            raise InputError(f"granularities must be all, same or words, not {granularities!r}.")
        self.idioms, self.granularities = idioms, granularities
        if idioms:
            text.idioms = Idioms(idioms, text.vocab_size, text.dim)
        self.prior, self.copies_match, self.typos_match = prior, copies_match, typos_match
        self.scripts = list(scripts)
        self.typos = Typos(text.vocab_size) if typos_match else None
        self.text, self.match, self.pooling = text, match, pooling
        self.channels = nn.ModuleList(channels)
        self.head, self.outputs, self.symmetric = head, outputs, symmetric
        shape = None
        if match is not None and pooling is not None:
            match.build(text.dim)
            shape = pooling.build(text.dim, len(text.encoder.level_names()) + 2)
        head.build(shape, sum(2 * channel.build(text.dim) for channel in channels), outputs)
        if prior:
            head.start_at_zero()

    def forward(self, a: Texts, b: Texts, a_index: Tensor | None = None) -> Tensor:
        """Logits [pairs, outputs] of text `a_index[i]` of `a` with text i of `b`."""
        return pair_logits(a, b, a_index, self)

    def encode(self, a: Texts, b: Texts, a_index: Tensor | None = None) -> tuple[Phrases, Phrases]:
        """Each pair's first and second text."""
        if self.text.transformer and self.text.embedding.pooling:
            a, b = self.text.embedding.read(a), self.text.embedding.read(b)
        first, second = encode_pairs(self.text.marked(a), self.text.marked(b), self.text)
        return first if a_index is None else first.select(a_index), second

    def compare(self, first: Phrases, second: Phrases) -> Tensor:
        logits = self._logits(first, second)
        if self.prior:
            a, b = (text.chunk if text.embedding is None else text.embedding for text in (first, second))
            logits = logits + self.prior * ((unit(a) * unit(b)).sum(dim=1, keepdim=True) - NEUTRAL_COSINE)
        if self.typos is not None:
            logits = logits + self.typos(first, second)
        if self.copies_match:
            below = F.softplus(COPY_LOGIT - logits)
            logits = COPY_LOGIT - torch.where(are_copies(first, second)[:, None], 0, below)
        return logits

    @property
    def two_sided(self) -> bool:
        """Whether swapping the texts only swaps rows of features, so that symmetry needs no second pass."""
        return self.match is None or self.pooling is None or (self.match.symmetric and self.pooling.two_sided)

    def _logits(self, a: Phrases, b: Phrases) -> Tensor:
        if not (self.match and self.pooling):
            return self.head(None, self._extra(a, b)).float()
        pooled, extra = self._pooled(a, b, self.match, self.pooling), self._extra(a, b)
        if not self.symmetric or self.two_sided:
            return self.head(self._unordered(pooled), extra).float()
        swapped = of_transpose(self.pooling, pooled) if self.match.symmetric else None
        if swapped is None:
            swapped = self._pooled(b, a, self.match, self.pooling)
        extra = [torch.cat(orders) for orders in zip(extra, self._extra(b, a), strict=True)]
        return self.both_orders(pooled, swapped, extra)

    def both_orders(self, pooled: Tensor, swapped: Tensor, extra: list[Tensor]) -> Tensor:
        """The mean of the head's logits. `extra` has the rows of one order, and then those of the other."""
        return self.head(torch.cat([pooled, swapped]), extra).float().unflatten(0, (2, -1)).mean(dim=0)

    def _pooled(self, a: Phrases, b: Phrases, match: MatchFeatures, pooling: Pooling) -> Tensor:
        if self.granularities == "all":
            return pool_matches(a, b, match, pooling)
        matrix = match(a.vectors, b.vectors)
        if self.granularities == "same":
            return pooling(within_levels(matrix, a, b), a, b)
        return pooling(matrix, only_words(a), only_words(b))

    def _extra(self, a: Phrases, b: Phrases) -> list[Tensor]:
        return [self._unordered(channel(a, b)).flatten(1) for channel in self.channels]

    def _unordered(self, sides: Tensor) -> Tensor:
        if not (self.symmetric and self.two_sided):
            return sides
        first, second = sides.unbind(dim=1)
        return torch.stack([(first + second) / 2, (first - second).abs()], dim=1)
