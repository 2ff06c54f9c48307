"""Passing values between PyTorch and the kernels."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from mgcnn.kernels.layouts import PackedTexts
from mgcnn.nn import Phrases


class WithGradient(torch.autograd.Function):
    """Runs a pass on its tensors, as arrays. The pass returns its results, and then its own backward pass."""

    @staticmethod
    def forward(context: Any, forwards: Callable[..., tuple], *tensors: Tensor) -> tuple[Tensor, ...]:
        *results, context.backwards = forwards(*map(as_array, tensors))
        return tuple(map(torch.from_numpy, results))

    @staticmethod
    @once_differentiable
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        results = context.backwards(*map(as_array, gradients))
        return None, *(None if result is None else torch.from_numpy(result) for result in results)


def as_array(tensor: Tensor) -> np.ndarray:
    """Contiguous, and in fp32 if it holds floats. It may share the tensor's memory."""
    if tensor.dtype != torch.float32 and tensor.is_floating_point():
        tensor = tensor.float()
    return tensor.contiguous().numpy(force=True)


def pack_texts(a: Phrases, b: Phrases, ids: Sequence[Tensor] | None = None) -> PackedTexts:
    """All of a's texts, then all of b's. Without each side's `ids`, tokens are numbered by position."""
    widths = np.repeat([a.ids.shape[1], b.ids.shape[1]], [len(a.ids), len(b.ids)])
    starts, lengths = widths.cumsum() - widths, np.concatenate([a.lengths.numpy(), b.lengths.numpy()])
    flat = np.concatenate([side.numpy().ravel() for side in ids]) if ids else np.arange(widths.sum())
    return PackedTexts(flat.astype(np.int32), np.stack([starts, starts + lengths.clip(1, widths)], axis=1))
