"""Word vectors for a batch, looked up once each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels import native
from mgcnn.kernels.arrays import zeros
from mgcnn.kernels.forward.words import AHEAD, fetch
from mgcnn.kernels.jit import routine
from mgcnn.kernels.rows import add
from mgcnn.kernels.training.tensors import as_array
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder


class LookUp(torch.autograd.Function):
    """PyTorch takes four times as long to zero the whole table's gradient, and waits for each row it adds."""

    @staticmethod
    def forward(context: Any, ids: Tensor, start: Tensor, delta: Tensor) -> Tensor:
        vectors, flat = torch.embedding(start, ids), as_array(ids).ravel()
        places = np.flatnonzero((flat > 0) & (flat < len(delta)))
        context.saved = places, flat[places].astype(np.int64), delta.shape
        native.call("training.words._add_rows", vectors.numpy().ravel(), as_array(delta), *context.saved[:2])
        return vectors

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        places, rows, shape = context.saved
        of_delta, gradient = torch.from_numpy(zeros(*shape)), gradient.reshape(-1, shape[1])
        if torch.is_grad_enabled():  # for a gradient of the gradient
            return None, None, of_delta.index_add(0, torch.from_numpy(rows), gradient[places])
        native.call("training.words._add_rows", of_delta.numpy().ravel(), as_array(gradient), rows, places)
        return None, None, of_delta


@routine
def _add_rows(out: np.ndarray, source: np.ndarray, targets: np.ndarray, rows: np.ndarray) -> None:
    dim = source.shape[1]
    for i in range(len(rows)):
        later = min(i + AHEAD, len(rows) - 1)
        fetch(source[rows[later]])
        fetch(out[targets[later] * dim :][:dim])
        add(out, targets[i] * dim, source, rows[i] * dim, dim)


class DistinctTokens(NamedTuple):
    """A batch's tokens. Most of them repeat, so all its texts can share one row for each."""

    ids: Tensor  # [rows]
    vectors: Tensor  # [rows, dim]
    rows: list[Tensor]  # for each side, [texts, tokens]


def distinct_tokens(sides: Sequence[Texts], text: TextEncoder, shared: bool = True) -> DistinctTokens:
    ids = torch.cat([side.ids.flatten() for side in sides])
    if text.transformer or not shared:  # a transformer's vector depends on the token's text, so none repeats
        rows, inputs = torch.arange(len(ids)), [side if text.transformer else side.ids for side in sides]
        vectors = torch.cat([text.word_vectors(side).flatten(0, 1) for side in inputs])
    else:
        ids, rows = torch.unique(ids, return_inverse=True)
        vectors = text.word_vectors(ids)
    parts = rows.int().split_with_sizes([side.ids.numel() for side in sides])
    return DistinctTokens(
        ids, vectors, [part.view_as(side.ids) for part, side in zip(parts, sides, strict=True)]
    )
