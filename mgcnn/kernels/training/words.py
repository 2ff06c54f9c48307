"""Word vectors for a batch, looked up once each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.arrays import zeros
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder


class TunedRows(torch.autograd.Function):
    """PyTorch takes four times as long as NumPy to zero the whole table's gradient."""

    @staticmethod
    def forward(context: Any, ids: Tensor, delta: Tensor) -> Tensor:
        context.saved = ids.flatten(), delta.shape
        return torch.embedding(delta, ids)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, Tensor]:
        ids, shape = context.saved
        of_delta = torch.from_numpy(zeros(*shape)).index_add_(0, ids, gradient.reshape(-1, shape[1]))
        of_delta[0] = 0  # padding
        return None, of_delta


def distinct_tokens(
    sides: Sequence[Texts], text: TextEncoder, shared: bool = True
) -> tuple[Tensor, Tensor, list[Tensor]]:
    """A batch's tokens often repeat. Their ids and vectors, and each side's rows [texts, tokens] in those."""
    ids = torch.cat([side.ids.flatten() for side in sides])
    if text.transformer or not shared:  # a transformer's vector depends on the token's text, so none repeats
        rows, inputs = torch.arange(len(ids)), [side if text.transformer else side.ids for side in sides]
        vectors = torch.cat([text.word_vectors(side).flatten(0, 1) for side in inputs])
    else:
        ids, rows = map(torch.from_numpy, np.unique(ids.numpy(), return_inverse=True))
        vectors = text.word_vectors(ids)
    parts = rows.int().split_with_sizes([side.ids.numel() for side in sides])
    return ids, vectors, [part.view_as(side.ids) for part, side in zip(parts, sides, strict=True)]
