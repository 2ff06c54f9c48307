"""A batch of texts as phrase vectors."""

from dataclasses import dataclass
from typing import Self

import torch
from torch import Tensor

from mgcnn.nn.batch import Texts
from mgcnn.nn.masks import length_mask

# One granularity: its vectors [texts, positions, dim] and each text's true number of them [texts].
Level = tuple[Tensor, Tensor]


@dataclass
class Phrases:
    """Every granularity side by side: the words, the encoder's levels, and last the chunk vector.

    Each level is padded on its own, so `mask` has holes.
    """

    vectors: Tensor  # [texts, phrases, dim]
    mask: Tensor  # [texts, phrases]
    sizes: list[int]  # the padded size of each level
    texts: Texts  # every length is at least 1
    words: Tensor  # [texts, tokens, dim], zero at padding: the first level again
    kinds: Tensor  # [texts, tokens, KINDS]

    @classmethod
    def join(cls, texts: Texts, words: Tensor, kinds: Tensor, levels: list[Level], chunk: Tensor) -> Self:
        levels = [(words, texts.lengths), *levels, (chunk[:, None], torch.ones_like(texts.lengths))]
        return cls(
            torch.cat([vectors.float() for vectors, _ in levels], dim=1),
            torch.cat([length_mask(counts, vectors.shape[1]) for vectors, counts in levels], dim=1),
            [vectors.shape[1] for vectors, _ in levels],
            texts,
            words,
            kinds,
        )

    @property
    def word_mask(self) -> Tensor:
        return self.mask[:, : self.sizes[0]]

    @property
    def chunk(self) -> Tensor:
        return self.vectors[:, -1]

    def select(self, rows: Tensor) -> Self:
        texts = Texts(self.texts.ids[rows], self.texts.lengths[rows])
        vectors, words = self.vectors.index_select(0, rows), self.words.index_select(0, rows)
        return type(self)(vectors, self.mask[rows], self.sizes, texts, words, self.kinds[rows])
