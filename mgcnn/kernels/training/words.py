"""Word vectors for a batch, looked up once each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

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


class DistinctTokens(NamedTuple):
    """A batch's tokens. Most of them repeat, so all its texts can share one row for each."""

    ids: Tensor  # [rows]
    vectors: Tensor  # [rows, dim]
    rows: list[np.ndarray]  # for each side, [texts, tokens]


def distinct_tokens(sides: Sequence[Texts], text: TextEncoder, shared: bool = True) -> DistinctTokens:
    ids = np.concatenate([side.ids.numpy().reshape(-1) for side in sides])
    if text.transformer or not shared:  # a transformer's vector depends on the token's text, so none repeats
        rows, inputs = np.arange(len(ids)), [side if text.transformer else side.ids for side in sides]
        vectors = torch.cat([text.word_vectors(side).flatten(0, 1) for side in inputs])
    else:
        ids, rows = np.unique(ids, return_inverse=True)
        vectors = text.word_vectors(torch.from_numpy(ids))
    parts = np.split(rows, np.cumsum([side.ids.numel() for side in sides[:-1]], dtype=int))
    by_side = [part.reshape(side.ids.shape) for part, side in zip(parts, sides, strict=True)]
    return DistinctTokens(torch.from_numpy(ids), vectors, by_side)
