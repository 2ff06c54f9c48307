"""The CPU's fast way to train: Numba kernels for the steps that PyTorch does slowly at these sizes.

Their values and gradients are tested against the plain definitions. Numba is imported at the first use.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.nn.match import MatchMatrix
from mgcnn.nn.phrases import DistinctWords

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
    from mgcnn.kernels import training as kernels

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


def convolve_and_pool(maps: Tensor, weight: Tensor, bias: Tensor, pool: int) -> Tensor:
    """`max_pool2d` of a wide `conv2d`, for square maps."""
    return _ConvolveAndPool.apply(maps.float().permute(0, 2, 3, 1), weight, bias, pool).permute(0, 3, 1, 2)


class _ConvolveAndPool(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, bias: Tensor, pool: int) -> Tensor:
        filters = kernels().pad_to_vectors(weight.permute(2, 3, 1, 0).flatten(1, 2))
        pooled, context.origins = kernels().convolve_and_pool(
            _plain(maps), filters, kernels().pad_to_vectors(bias), pool
        )
        context.save_for_backward(maps, weight)
        return torch.from_numpy(pooled)[..., : len(weight)].clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        maps, weight = context.saved_tensors
        _, channels, size, _ = weight.shape
        filters = kernels().pad_to_vectors(weight.permute(0, 2, 3, 1).flatten(2))
        of_maps, of_filters = kernels().pooled_gradients(
            _plain(maps), filters, context.origins, _plain(gradient)
        )
        of_weight = torch.from_numpy(of_filters)[..., : size * channels].unflatten(2, (size, channels))
        return torch.from_numpy(of_maps), of_weight.permute(0, 3, 1, 2), gradient.sum(dim=(0, 1, 2)), None


def best_cosines_of_sums(
    a: DistinctWords, b: DistinctWords, weights: Tensor, levels: int
) -> list[list[Tensor]]:
    """Each text's best matches, level by level, by the `Cosine` of `PhraseSums` with these `weights`."""
    found = zip(_BestCosinesOfSums.apply(a.table, weights.float(), levels, a, b), (a, b), strict=True)
    return [best.split([text.ids.shape[1]] * levels + [1], dim=1) for best, text in found]


class _BestCosinesOfSums(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, table: Tensor, weights: Tensor, levels: int, *texts: DistinctWords
    ) -> tuple[Tensor, ...]:
        context.dim = table.shape[1]
        words = kernels().Words(kernels().pad_to_vectors(table), _plain(weights), levels)
        context.inputs = words, *((_plain(text.rows.int()), _plain(text.lengths)) for text in texts)
        context.found = kernels().batch_best_cosines(*context.inputs)
        return tuple(torch.from_numpy(found[0]) for found in context.found)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        of_table, of_weights = kernels().batch_cosine_gradients(
            *context.inputs, context.found, tuple(map(_plain, gradients))
        )
        return torch.from_numpy(of_table)[:, : context.dim], torch.from_numpy(of_weights), None, None, None
