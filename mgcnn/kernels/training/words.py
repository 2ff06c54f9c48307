"""Word vectors for a batch, looked up once each."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.training.buffers import add_rows, plain, zeros
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder


class Table(NamedTuple):
    """A batch's tokens. Most of them repeat, so all its texts can share one row for each."""

    ids: Tensor  # [rows]
    vectors: Tensor  # [rows, dim]
    rows: list[np.ndarray]  # for each side, [texts, tokens]


def word_table(sides: Sequence[Texts], text: TextEncoder, shared: bool = True) -> Table:
    ids = np.concatenate([side.ids.numpy().reshape(-1) for side in sides])
    if text.transformer or not shared:  # a transformer's vector depends on the token's text, so none repeats
        rows, inputs = np.arange(len(ids)), [side if text.transformer else side.ids for side in sides]
        vectors = torch.cat([text.word_vectors(side).flatten(0, 1) for side in inputs])
    else:
        ids, rows = _distinct(ids, text.vocab_size)
        vectors = text.word_vectors(torch.from_numpy(ids))
    by_side = []
    for side in sides:
        by_side.append(rows[: side.ids.numel()].reshape(side.ids.shape))
        rows = rows[side.ids.numel() :]
    return Table(torch.from_numpy(ids), vectors, by_side)


def _distinct(ids: np.ndarray, vocab_size: int) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique` with its inverse, without sorting."""
    if ids.min(initial=0) < 0:
        raise IndexError("a token id is negative")
    seen, rows = np.zeros(vocab_size, bool), np.empty(vocab_size, np.int64)
    seen[ids] = True
    distinct = np.flatnonzero(seen)
    rows[distinct] = np.arange(len(distinct))
    return distinct, rows[ids]


class LookUp(torch.autograd.Function):
    """The rows of `TokenEmbedding`. PyTorch sums their gradient at the cost of a whole operation a row."""

    @staticmethod
    def forward(context: Any, ids: Tensor, start: Tensor, delta: Tensor) -> Tensor:
        vectors, flat = torch.embedding(start, ids), plain(ids).reshape(-1)
        places = np.flatnonzero((flat > 0) & (flat < len(delta)))
        context.saved = places, flat[places], delta.shape
        add_rows(vectors.numpy().reshape(-1, start.shape[1]), places, plain(delta), flat[places])
        return vectors

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[None, None, Tensor]:
        places, rows, shape = context.saved
        if torch.is_grad_enabled():  # for a gradient of the gradient
            picked = gradient.reshape(-1, shape[1])[places]
            return None, None, gradient.new_zeros(shape).index_add(0, torch.from_numpy(rows), picked)
        of_delta = zeros(*shape)
        add_rows(of_delta, rows, plain(gradient).reshape(-1, shape[1]), places)
        return None, None, torch.from_numpy(of_delta)
