"""Kernels as PyTorch operations, forwards and backwards."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.feature_maps import convolve_and_pool, pooled_gradients
from mgcnn.kernels.linear import pad_to_vectors
from mgcnn.kernels.phrase_sums import Words
from mgcnn.kernels.training.lazy_phrases import LazyPhrases
from mgcnn.kernels.training.phrase_sums import batch_best_cosines, batch_cosine_gradients
from mgcnn.kernels.training.selection import factor_gradients, half_squares
from mgcnn.nn.match import MatchMatrix


def _plain(value: Tensor | int) -> Any:
    if not isinstance(value, Tensor):
        return value
    return (value.detach().float() if value.is_floating_point() else value).contiguous().numpy()


def call(kernel: Callable[..., np.ndarray], *arguments: Tensor | int) -> Tensor:
    return torch.from_numpy(kernel(*map(_plain, arguments)))


def pick(matrix: MatchMatrix, kernel: Callable[..., np.ndarray], *arguments: Tensor | int) -> Tensor:
    """The values [pairs, n] of the flat cells that `kernel(raw matrix, *arguments)` names."""
    with torch.no_grad():
        raw = matrix.raw()
    return matrix.squash(_Pick.apply(matrix.left, matrix.right, raw, call(kernel, raw, *arguments)))


class _Pick(torch.autograd.Function):
    """Few cells are picked, so their gradient is far cheaper than that of the whole product."""

    @staticmethod
    def forward(context: Any, left: Tensor, right: Tensor, raw: Tensor, cells: Tensor) -> Tensor:
        context.save_for_backward(left, right, cells)
        return raw.flatten(1).gather(1, cells)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        left, right = factor_gradients(*map(_plain, (*context.saved_tensors, gradient)))
        return torch.from_numpy(left), torch.from_numpy(right), None, None


class WithHalfSquare(torch.autograd.Function):
    """One pass over the vectors each way, where autograd makes several."""

    @staticmethod
    def forward(context: Any, vectors: Tensor, place: int) -> Tensor:
        context.save_for_backward(vectors)
        context.column = vectors.shape[-1] + place
        out = call(half_squares, vectors.flatten(0, -2), place)
        return out.view(*vectors.shape[:-1], -1)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        (vectors,) = context.saved_tensors
        return gradient[..., :-2].addcmul(vectors, gradient[..., context.column, None], value=-1), None


class ConvolveAndPool(torch.autograd.Function):
    """`max_pool2d` of a wide `conv2d`, for square maps with their channels last."""

    @staticmethod
    def forward(context: Any, maps: Tensor, weight: Tensor, bias: Tensor, pool: int) -> Tensor:
        filters = pad_to_vectors(weight.permute(2, 3, 1, 0).flatten(1, 2))
        pooled, context.origins = convolve_and_pool(_plain(maps), filters, pad_to_vectors(bias), pool)
        context.save_for_backward(maps, weight)
        return torch.from_numpy(pooled)[..., : len(weight)].clone()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        maps, weight = context.saved_tensors
        _, channels, size, _ = weight.shape
        filters = pad_to_vectors(weight.permute(0, 2, 3, 1).flatten(2))
        of_maps, of_filters = pooled_gradients(_plain(maps), filters, context.origins, _plain(gradient))
        of_weight = torch.from_numpy(of_filters)[..., : size * channels].unflatten(2, (size, channels))
        return torch.from_numpy(of_maps), of_weight.permute(0, 3, 1, 2), gradient.sum(dim=(0, 1, 2)), None


class BestCosinesOfSums(torch.autograd.Function):
    """Each phrase's best match in the other text, by the `Cosine` of `PhraseSums`."""

    @staticmethod
    def forward(
        context: Any, table: Tensor, weights: Tensor, levels: int, *texts: LazyPhrases
    ) -> tuple[Tensor, ...]:
        context.dim = table.shape[1]
        words = Words(pad_to_vectors(table), _plain(weights), levels)
        context.inputs = words, *((_plain(text.rows.int()), _plain(text.lengths)) for text in texts)
        context.found = batch_best_cosines(*context.inputs)
        return tuple(torch.from_numpy(found[0]) for found in context.found)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor | None, ...]:
        words, a, b = context.inputs
        of_a, of_b = map(_plain, gradients)
        of_table, of_weights = batch_cosine_gradients(words, a, b, context.found, (of_a, of_b))
        return torch.from_numpy(of_table)[:, : context.dim], torch.from_numpy(of_weights), None, None, None
