"""Masks. True always marks a real position, and False padding."""

import torch
from torch import Tensor


def length_mask(lengths: Tensor, size: int) -> Tensor:
    """[batch] -> [batch, size]"""
    return torch.arange(size, device=lengths.device) < lengths[:, None]


def lowest(values: Tensor) -> float:
    """A filler that never wins a maximum, and that fits the dtype."""
    return torch.finfo(values.dtype).min


def masked_max(values: Tensor, mask: Tensor) -> Tensor:
    """[batch, positions, dim], [batch, positions] -> [batch, dim]"""
    return torch.where(mask[..., None], values, lowest(values)).amax(dim=1)
