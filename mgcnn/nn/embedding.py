"""Token vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.acceleration import replaceable
from mgcnn.vocabulary.vectors import LENGTH

# What a token is, beside what it means: one with a digit, a word's first, or punctuation.
KINDS, DIGIT = 3, 0


@replaceable
def look_up(ids: Tensor, start: Tensor, delta: Tensor) -> Tensor:
    tuned_ids = torch.where(ids < delta.shape[0], ids, 0)
    return F.embedding(ids, start) + F.embedding(tuned_ids, delta, padding_idx=0)


class TokenEmbedding(nn.Module):
    """Fixed starting vectors, plus a trained change to those of the first `tuned_rows` tokens.

    A large vocabulary then costs the optimiser nothing for the rows that training never sees, with dense
    gradients that every backend accepts, and weight decay pulls a vector back to its start rather than to
    zero. Row 0 is padding and stays zero.
    """

    start: Tensor
    kinds: Tensor

    def __init__(self, vocab_size: int, tuned_rows: int, dim: int) -> None:
        super().__init__()
        start = torch.randn(vocab_size, dim) * LENGTH / dim**0.5
        start[0] = 0
        self.register_buffer("start", start)
        self.register_buffer("kinds", torch.zeros(vocab_size, KINDS))
        self.delta = nn.Parameter(torch.zeros(tuned_rows, dim))

    def forward(self, ids: Tensor) -> Tensor:
        """[...] -> [..., dim]"""
        return look_up(ids, self.start, self.delta)

    def table(self) -> Tensor:
        """Every token's vector."""
        return self(torch.arange(len(self.start), device=self.start.device))
