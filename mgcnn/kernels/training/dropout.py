"""Dropout in one pass. PyTorch's own spends some 20 ns on each value.

A stored checkpoint resumes to the unbroken run's weights only while the same seed drops the same values.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.jit import kernel
from mgcnn.kernels.training.buffers import empty, plain


class Dropout(torch.autograd.Function):
    """One draw of 64 bits decides four values."""

    @staticmethod
    def forward(context: Any, values: Tensor, share: float) -> Tensor:
        draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
        context.choice = draws.numpy().view(np.int16), share
        return _dropped(values, *context.choice)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return _dropped(gradient, *context.choice), None


def _dropped(values: Tensor, draws: np.ndarray, share: float) -> Tensor:
    out = empty(*values.shape)
    _drop(out.reshape(-1), plain(values).reshape(-1), draws, share)
    return torch.from_numpy(out).to(values.dtype)


@kernel
def _drop(out: np.ndarray, values: np.ndarray, draws: np.ndarray, share: float) -> None:
    least, scale = np.int16(int(share * 2**16) - 2**15), np.float32(1 / (1 - share))
    for i in range(len(values)):
        out[i] = values[i] * (scale if draws[i] >= least else np.float32(0))
