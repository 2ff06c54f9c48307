"""The CPU's fast way to train: Numba kernels for the steps that only select.

The kernels find positions. Values and gradients are then those of the plain definitions, against which they
are tested. Numba is imported at the first use.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.nn.match import MatchMatrix

_enabled = ContextVar("enabled", default=True)


@contextmanager
def disabled() -> Iterator[None]:
    """Run the plain PyTorch definitions."""
    token = _enabled.set(False)
    try:
        yield
    finally:
        _enabled.reset(token)


def enabled() -> bool:
    return _enabled.get()


def applies(tensor: Tensor) -> bool:
    return not torch.compiler.is_compiling() and tensor.is_cpu and enabled()


def kernels() -> Any:
    from mgcnn.nn import kernels

    return kernels


def _plain(value: Tensor | int) -> np.ndarray | int:
    if not isinstance(value, Tensor):
        return value
    return (value.detach().float() if value.is_floating_point() else value).contiguous().numpy()


def call(kernel: Callable[..., np.ndarray], *arguments: Tensor | int) -> Tensor:
    return torch.from_numpy(kernel(*map(_plain, arguments)))


def pick(matrix: MatchMatrix, kernel: Callable[..., np.ndarray], *arguments: Tensor | int) -> Tensor:
    """The raw values [pairs, n] of the flat cells that `kernel(raw matrix, *arguments)` names."""
    with torch.no_grad():
        raw = matrix.raw()
    return _Pick.apply(matrix.left, matrix.right, raw, call(kernel, raw, *arguments))


class _Pick(torch.autograd.Function):
    """Few cells are picked, so their gradient is far cheaper than that of the whole product."""

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor, raw: Tensor, cells: Tensor) -> Tensor:
        context.save_for_backward(left, right, cells)
        return raw.flatten(1).gather(1, cells)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        left, right = kernels().factor_gradients(*map(_plain, (*context.saved_tensors, gradient)))
        return torch.from_numpy(left), torch.from_numpy(right), None, None
