"""Each function has the name, the arguments and the result of the definition that it stands in for."""

from collections.abc import Callable

import torch
from torch import Tensor

from mgcnn import nn
from mgcnn.kernels.linear import pad_to_vectors
from mgcnn.kernels.training import selection
from mgcnn.kernels.training.alignment import JudgeTokens
from mgcnn.kernels.training.association import PoolFeatures
from mgcnn.kernels.training.autograd import BestCosinesOfSums, ConvolveAndPool, WithHalfSquare, call, pick
from mgcnn.kernels.training.convolution import WideConvolutionTanh
from mgcnn.kernels.training.lazy_phrases import LazyPhrases, lazy_phrases
from mgcnn.nn import MatchMatrix, Phrases
from mgcnn.nn.batch import Texts
from mgcnn.nn.masks import length_mask
from mgcnn.nn.network import TextEncoder


def dropout(values: Tensor, share: float, training: bool) -> Tensor:
    """PyTorch's own spends some 20 ns on each value. Here one draw of 64 bits decides four."""
    if not (training and share):
        return values
    draws = torch.empty(values.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None).view(torch.int16)
    kept = draws[: values.numel()].view(values.shape) >= int(share * 2**16) - 2**15
    return values * kept.to(values.dtype).div_(1 - share)


def encode_pairs(a: Texts, b: Texts, text: TextEncoder) -> tuple[Phrases, Phrases]:
    # Exact types, here and below, because a subclass may compute something else.
    return lazy_phrases(a, b, text) if type(text.encoder) is nn.PhraseSums else NotImplemented


def pool_matches(a: Phrases, b: Phrases, match: nn.MatchFeatures, pooling: nn.Pooling) -> Tensor:
    if not (isinstance(a, LazyPhrases) and isinstance(b, LazyPhrases)):
        return NotImplemented
    if type(match) is not nn.Cosine or type(pooling) is not nn.AlignmentPooling:
        return NotImplemented
    table = a.table
    best = BestCosinesOfSums.apply(table.vectors, table.weights, a.encoder.longest, a, b)
    described = pooling.describe(pooling.meanings(table.vectors), table.kinds).float()
    importance, meanings = described.split([1, 2 * pooling.hidden], dim=1)
    meanings = meanings.unflatten(1, (2, -1)) * pooling.content
    weights = importance[:, 0].sigmoid(), meanings, pooling.judge.weight, pooling.judge.bias
    sides = [
        JudgeTokens.apply(matches, *weights, text.rows, text.lengths, runs * pooling.exact, text.kinds)
        for text, matches, runs in zip((a, b), best, longest_runs(a, b), strict=True)
    ]
    return torch.stack(sides, dim=1)


def pool_features(detected: Tensor, text: Phrases) -> Tensor:
    return PoolFeatures.apply(detected, text.lengths)


def convolve(sequence: Tensor, convolution: torch.nn.Linear) -> Tensor:
    return WideConvolutionTanh.apply(sequence.float(), convolution.weight, convolution.bias)


def with_half_square(vectors: Tensor, place: int) -> Tensor:
    return WithHalfSquare.apply(vectors, place)


def k_max(sequence: Tensor, counts: Tensor, k: Tensor, size: int) -> Tensor:
    padded = torch.from_numpy(pad_to_vectors(sequence.detach().float()))
    positions = call(selection.k_max_positions, padded, counts, k, size)[..., : sequence.shape[2]]
    return sequence.gather(1, positions) * length_mask(k, size)[..., None]


def best_matches(matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor) -> tuple[Tensor, Tensor]:
    best = pick(matrix, selection.best_cells, row_mask, column_mask)
    return best[:, : row_mask.shape[1]], best[:, row_mask.shape[1] :]


def _square_pooling(cells: Callable) -> Callable[[MatchMatrix, Tensor, Tensor, int], Tensor]:
    def pool(matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
        return pick(matrix, cells, row_mask, column_mask, size).view(-1, size, size)

    return pool


grid_pool_matches = _square_pooling(selection.grid_cells)
phrase_pool_matches = _square_pooling(selection.phrase_cells)


def longest_runs(a: Phrases, b: Phrases) -> tuple[Tensor, Tensor]:
    both = call(selection.longest_runs, a.ids, a.lengths, b.ids, b.lengths)
    return both[:, : a.ids.shape[1]], both[:, a.ids.shape[1] :]


def convolve_and_pool(maps: Tensor, convolution: torch.nn.Conv2d, pool: int) -> Tensor:
    if maps.shape[2] != maps.shape[3]:
        return NotImplemented
    channels_last = maps.float().permute(0, 2, 3, 1)
    return ConvolveAndPool.apply(channels_last, convolution.weight, convolution.bias, pool).permute(
        0, 3, 1, 2
    )
