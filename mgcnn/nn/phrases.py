"""A batch of texts as word vectors, and as phrase vectors."""

from dataclasses import dataclass, replace
from typing import Self

import torch
from torch import Tensor

from mgcnn.nn.masks import length_mask

# One granularity: its vectors [texts, positions, dim] and each text's true number of them [texts].
Level = tuple[Tensor, Tensor]


@dataclass
class Words:
    ids: Tensor  # [texts, tokens]
    lengths: Tensor  # [texts], each at least 1
    word_mask: Tensor  # [texts, tokens]
    words: Tensor  # [texts, tokens, dim], zero at padding
    kinds: Tensor  # [texts, tokens, KINDS]

    def select(self, rows: Tensor) -> Self:
        tensors = {name: value for name, value in vars(self).items() if isinstance(value, Tensor)}
        return replace(self, **{name: tensor.index_select(0, rows) for name, tensor in tensors.items()})


@dataclass
class Phrases(Words):
    """Every granularity side by side: the words, the encoder's levels, and last the chunk vector.

    Each level is padded on its own, so `mask` has holes.
    """

    vectors: Tensor  # [texts, phrases, dim]
    mask: Tensor  # [texts, phrases]
    sizes: list[int]  # the padded size of each level

    @classmethod
    def join(cls, text: Words, levels: list[Level], chunk: Tensor) -> Self:
        levels = [(text.words, text.lengths), *levels, (chunk[:, None], torch.ones_like(text.lengths))]
        return cls(
            **vars(text),
            vectors=torch.cat([vectors.float() for vectors, _ in levels], dim=1),
            mask=torch.cat([length_mask(counts, vectors.shape[1]) for vectors, counts in levels], dim=1),
            sizes=[vectors.shape[1] for vectors, _ in levels],
        )

    @property
    def chunk(self) -> Tensor:
        return self.vectors[:, -1]
