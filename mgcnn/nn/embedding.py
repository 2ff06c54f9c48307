"""Token vectors."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class TokenEmbedding(nn.Module):
    """Fixed starting vectors, plus a trained change to those of the first `tuned_rows` tokens.

    A large vocabulary then costs the optimiser nothing for the rows that training never sees, with dense
    gradients that every backend accepts, and weight decay pulls a vector back to its start rather than to
    zero. Row 0 is padding and stays zero.
    """

    start: Tensor

    def __init__(self, vocab_size: int, tuned_rows: int, dim: int) -> None:
        super().__init__()
        start = torch.randn(vocab_size, dim) * 3 / dim**0.5  # as long as given vectors are made
        start[0] = 0
        self.register_buffer("start", start)
        self.delta = nn.Parameter(torch.zeros(tuned_rows, dim))

    def forward(self, ids: Tensor) -> Tensor:
        """[...] -> [..., dim]"""
        tuned_ids = torch.where(ids < self.delta.shape[0], ids, 0)
        return F.embedding(ids, self.start) + F.embedding(tuned_ids, self.delta, padding_idx=0)
