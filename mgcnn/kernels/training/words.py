"""Word vectors for a batch, looked up once each."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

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
    parts = np.split(rows, np.cumsum([side.ids.numel() for side in sides[:-1]], dtype=int))
    by_side = [part.reshape(side.ids.shape) for part, side in zip(parts, sides, strict=True)]
    return DistinctTokens(torch.from_numpy(ids), vectors, by_side)
