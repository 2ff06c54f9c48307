"""Word vectors for a batch, looked up once each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.arrays import zeros
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.rows import add
from mgcnn.kernels.training.tensors import as_array
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder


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
    by_side = []
    for side in sides:
        by_side.append(rows[: side.ids.numel()].reshape(side.ids.shape))
        rows = rows[side.ids.numel() :]
    return DistinctTokens(torch.from_numpy(ids), vectors, by_side)


class LookUp(torch.autograd.Function):
    """The rows of `TokenEmbedding`. PyTorch sums their gradient at the cost of a whole operation a row."""

    @staticmethod
    def forward(context: Any, ids: Tensor, start: Tensor, delta: Tensor) -> Tensor:
        vectors, flat = torch.embedding(start, ids), as_array(ids).reshape(-1)
        places = np.flatnonzero((flat > 0) & (flat < len(delta)))
        context.saved = places, flat[places], delta.shape
        _add_rows(vectors.numpy().reshape(-1, start.shape[1]), places, as_array(delta), flat[places])
        return vectors

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        places, rows, shape = context.saved
        if torch.is_grad_enabled():  # for a gradient of the gradient
            picked = gradient.reshape(-1, shape[1])[places]
            return None, None, gradient.new_zeros(shape).index_add(0, torch.from_numpy(rows), picked)
        of_delta = zeros(*shape)
        _add_rows(of_delta, rows, as_array(gradient).reshape(-1, shape[1]), places)
        return None, None, torch.from_numpy(of_delta)


@kernel
def _add_rows(out: np.ndarray, places: np.ndarray, source: np.ndarray, rows: np.ndarray) -> None:
    """out[places] += source[rows], where places may repeat."""
    dim = out.shape[1]
    for i in range(len(places)):
        add(out, places[i] * dim, source, rows[i] * dim, dim)
