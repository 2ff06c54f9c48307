"""A batch of texts as word vectors, and as phrase vectors."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from mgcnn.nn.masks import length_mask

# One granularity: its vectors [texts, positions, dim] and each text's true number of them [texts].
Level = tuple[Tensor, Tensor]
# Treats each word vector on its own: [..., dim] -> [..., n]
WordFunction = Callable[[Tensor], Tensor]


@dataclass
class Phrases:
    """Every granularity side by side: the words, the encoder's levels, and last the chunk vector.

    Each level is padded on its own, so `mask` has holes.
    """

    ids: Tensor  # [texts, tokens]
    lengths: Tensor  # [texts], each at least 1
    word_mask: Tensor  # [texts, tokens]
    kinds: Tensor  # [texts, tokens, KINDS]
    words: Tensor  # [texts, tokens, dim], zero at padding
    vectors: Tensor  # [texts, phrases, dim]
    mask: Tensor  # [texts, phrases]
    sizes: list[int]  # the padded size of each level
    embedding: Tensor | None = None  # [texts, dim]: a transformer's own, of each whole text

    @classmethod
    def join(cls, tokens: dict[str, Tensor], words: Tensor, levels: list[Level], chunk: Tensor) -> Self:
        lengths = tokens["lengths"]
        levels = [(words, lengths), *levels, (chunk[:, None], torch.ones_like(lengths))]
        return cls(
            **tokens,
            words=words,
            vectors=torch.cat([vectors.float() for vectors, _ in levels], dim=1),
            mask=torch.cat([length_mask(counts, vectors.shape[1]) for vectors, counts in levels], dim=1),
            sizes=[vectors.shape[1] for vectors, _ in levels],
        )

    @property
    def device(self) -> torch.device:
        return self.ids.device

    @property
    def chunk(self) -> Tensor:
        return self.vectors[:, -1]

    def map_words(self, other: Self, function: WordFunction) -> tuple[Tensor, Tensor]:
        """`function` of the words of these texts and of their partners, each [texts, tokens, n]."""
        return function(self.words), function(other.words)

    def select(self, texts: Tensor) -> Self:
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        changes: dict = {name: value.index_select(0, texts) for name, value in tensors.items()}
        return replace(self, **changes)
