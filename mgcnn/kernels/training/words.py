"""Word vectors for a batch, looked up once each."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels import native
from mgcnn.kernels.arrays import empty, zeros
from mgcnn.kernels.forward.words import AHEAD, fetch
from mgcnn.kernels.jit import routine
from mgcnn.kernels.rows import add, copy
from mgcnn.kernels.training.tensors import as_array
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder


class LookUp(torch.autograd.Function):
    """PyTorch waits for each row to come from memory, and takes four times as long to zero the gradient."""

    @staticmethod
    def forward(context: Any, ids: Tensor, start: Tensor, delta: Tensor) -> Tensor:
        flat, out = ids.numpy().flatten(), empty(*ids.shape, start.shape[1])
        tuned = np.where(flat < len(delta), flat, 0)
        context.saved = tuned, delta.shape
        tables = as_array(start), as_array(delta)
        native.call("training.words._add_rows", out.reshape(len(flat), -1), flat, tuned, *tables)
        return torch.from_numpy(out)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        tuned, shape = context.saved
        of_delta = torch.from_numpy(zeros(*shape))
        of_delta.index_add_(0, torch.from_numpy(tuned), gradient.reshape(-1, shape[1]))
        of_delta[0] = 0  # padding
        return None, None, of_delta


@routine
def _add_rows(
    out: np.ndarray, ids: np.ndarray, tuned: np.ndarray, start: np.ndarray, delta: np.ndarray
) -> None:
    dim = out.shape[1]
    for i in range(len(ids)):
        if i + AHEAD < len(ids):
            fetch(start[ids[i + AHEAD]])
            fetch(delta[tuned[i + AHEAD]])
        copy(out, i * dim, start, ids[i] * dim, dim)
        add(out, i * dim, delta, tuned[i] * dim, dim)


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
