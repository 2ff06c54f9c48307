"""The CPU's fast way to find which cells a pooling keeps.

The kernels return only positions. The values are then gathered in PyTorch, so gradients are those of the
plain definitions, against which the kernels are tested.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
import torch
from torch import Tensor

_enabled = ContextVar("enabled", default=True)


@contextmanager
def disabled() -> Iterator[None]:
    """Run the plain PyTorch definitions."""
    token = _enabled.set(False)
    try:
        yield
    finally:
        _enabled.reset(token)


def applies(tensor: Tensor) -> bool:
    return not torch.compiler.is_compiling() and tensor.is_cpu and _enabled.get()


def _array(tensor: Tensor) -> np.ndarray:
    return (tensor.detach().float() if tensor.is_floating_point() else tensor).contiguous().numpy()


def k_max_positions(sequence: Tensor, counts: Tensor, k: Tensor, size: int) -> Tensor:
    from mgcnn.nn import kernels

    return torch.from_numpy(kernels.k_max_positions(_array(sequence), _array(counts), _array(k), size))


def grid_cells(matrix: Tensor, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
    from mgcnn.nn import kernels

    return torch.from_numpy(kernels.grid_cells(_array(matrix), _array(row_mask), _array(column_mask), size))


def phrase_cells(matrix: Tensor, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
    from mgcnn.nn import kernels

    return torch.from_numpy(kernels.phrase_cells(_array(matrix), _array(row_mask), _array(column_mask), size))
