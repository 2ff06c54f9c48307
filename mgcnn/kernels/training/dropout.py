"""Dropout in one pass. PyTorch's own spends some 20 ns on each value.

A stored checkpoint resumes to the unbroken run's weights only while the same seed drops the same values.
"""

from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.arrays import empty
from mgcnn.kernels.jit import kernel
from mgcnn.kernels.training.tensors import as_array


def dropped(values: Tensor, share: float) -> Tensor:
    """One draw of 64 bits decides four values."""
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)
    return _Dropout.apply(values, draws.numpy().view(np.int16), share)


class _Dropout(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, values: Tensor, draws: np.ndarray, share: float) -> Tensor:
        context.choice, out = (draws, share), empty(*values.shape)
        _drop(out.reshape(-1), as_array(values).reshape(-1), draws, share)
        return torch.from_numpy(out).to(values.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return _Dropout.apply(gradient, *context.choice), None, None


@kernel
def _drop(out: np.ndarray, values: np.ndarray, draws: np.ndarray, share: float) -> None:
    least, scale = np.int16(int(share * 2**16) - 2**15), np.float32(1 / (1 - share))
    for i in range(len(values)):
        out[i] = values[i] * (scale if draws[i] >= least else np.float32(0))
