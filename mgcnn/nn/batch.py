"""What a network takes in."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import torch
from torch import Tensor


@dataclass
class Texts:
    """Token ids, padded with 0 to a width of at least one. A length may be 0."""

    ids: Tensor  # [texts, tokens], int64
    lengths: Tensor  # [texts], int64
    host_ids: np.ndarray | None = None  # `ids` again, to be read without waiting for the device

    @classmethod
    def gather(cls, ids: np.ndarray, offsets: np.ndarray, rows: np.ndarray) -> Self:
        """Pad the chosen `rows` of a flat store, where text i is `ids[offsets[i]:offsets[i + 1]]`."""
        starts = offsets[rows].astype(np.int64)
        lengths = offsets[rows + 1].astype(np.int64) - starts
        positions = np.arange(max(1, lengths.max(initial=0)))
        real = positions < lengths[:, None]
        padded = np.zeros(real.shape, dtype=np.int64)
        padded[real] = ids[(starts[:, None] + positions)[real]]
        return cls(torch.from_numpy(padded), torch.from_numpy(lengths), padded)

    @property
    def device(self) -> torch.device:
        return self.ids.device

    def to(self, device: torch.device | str, non_blocking: bool = False) -> Self:
        ids, lengths = (tensor.to(device, non_blocking=non_blocking) for tensor in (self.ids, self.lengths))
        return type(self)(ids, lengths, self.host_ids)


@dataclass(kw_only=True)
class ContextualTexts(Texts):
    """Texts that a transformer has read."""

    words: Tensor  # [texts, tokens, dim], zero at padding
    embedding: Tensor  # [texts, dim]: the transformer's own, of each whole text


@dataclass
class PairBatch:
    """Labelled pairs. Pair i is text `a_index[i]` of `a` with text i of `b`."""

    a: Texts
    b: Texts
    targets: Tensor  # [pairs], float32, as `Task.targets` gives them
    rows: Tensor  # [pairs], int64: each pair's row in its split
    # [pairs], int64; None when `a` has one text a pair. It lets a group's first text be encoded once.
    a_index: Tensor | None = None
    # [groups, widest group], int64: positions in this batch, padded with -1; None unless ranking.
    groups: Tensor | None = None


@dataclass
class TextBatch:
    """Plain texts, for pretraining."""

    texts: Texts
    rows: Tensor  # [texts], int64: each text's row in its split
