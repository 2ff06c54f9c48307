"""Phrases that mean more than the sum of their words. Not in the paper."""

from collections.abc import Iterable
from typing import Self

import torch
from torch import Tensor, nn
from torch.nn import functional as F

LONGEST_IDIOM = 3  # tokens


class Idioms(nn.Module):
    """A learned vector for each of some runs of two or three tokens, which is added to each of its tokens.

    A token inside idiom number n, counted from 1, is marked with the id `token + n * vocab_size`, so that
    its vector still depends on its id alone. Where idioms overlap, the later in `tokens` wins.
    """

    tokens: Tensor  # [idioms, LONGEST_IDIOM], padded in front and sorted, so that the longest come last

    def __init__(self, count: int, vocab_size: int, dim: int) -> None:
        super().__init__()
        self.vocab_size = vocab_size
        self.register_buffer("tokens", torch.zeros(count, LONGEST_IDIOM, dtype=torch.int64))
        self.vectors = nn.Parameter(torch.zeros(count, dim))

    def listed(self) -> list[tuple[int, ...]]:
        return [tuple(filter(None, idiom)) for idiom in self.tokens.tolist()]

    @torch.no_grad()
    def fill(self, idioms: Iterable[tuple[int, ...]], earlier: Self | None = None) -> None:
        """A new network needs this once. An `earlier` model's are among them, and keep their vectors."""
        padded = sorted((0,) * (LONGEST_IDIOM - len(idiom)) + idiom for idiom in idioms)
        self.tokens.copy_(torch.tensor(padded))
        if earlier is not None:
            self.vectors[list(map(self.listed().index, earlier.listed()))] = earlier.vectors

    def mark(self, ids: Tensor) -> Tensor:
        """[texts, tokens], marked already or not -> the same, with the ids of tokens inside idioms raised"""
        ids, size = ids % self.vocab_size, self.vocab_size
        known = (self.tokens[:, 0] * size + self.tokens[:, 1]) * size + self.tokens[:, 2]
        keys, numbers = ids, torch.zeros_like(ids)
        for back in range(1, LONGEST_IDIOM):
            keys = keys + F.pad(ids, (back, 0))[:, :-back] * size**back
            ending = _numbers(known, keys)
            for ahead in range(back + 1):
                numbers = torch.maximum(numbers, F.pad(ending, (0, ahead))[:, ahead:])
        return ids + size * numbers

    def forward(self, marked: Tensor) -> Tensor:
        """[...] -> [..., dim], zero outside idioms"""
        return F.embedding(marked // self.vocab_size, F.pad(self.vectors, (0, 0, 1, 0)))


def _numbers(known: Tensor, keys: Tensor) -> Tensor:
    """Each key's place among the sorted `known`, counted from 1, or 0 if it has none."""
    if torch.compiler.is_exporting():  # ONNX has no binary search
        places = (known <= keys[..., None]).sum(dim=-1)
    else:
        places = torch.searchsorted(known, keys.contiguous(), right=True)
    return places * (F.pad(known, (1, 0))[places] == keys)
