"""`AlignmentPooling.describe` of its `meanings`: dropout and both layers in one pass over the tokens."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels import native
from mgcnn.kernels.arrays import empty, pad_to_vectors, round_up, zeros
from mgcnn.kernels.jit import routine
from mgcnn.kernels.linear import product
from mgcnn.kernels.training.tensors import WithGradient, as_array
from mgcnn.nn import AlignmentPooling

_TOKENS_AT_ONCE = 32  # so that their rows stay in the cache


def draw_kept(shape: torch.Size, share: float) -> np.ndarray:
    """PyTorch's dropout is slow to draw. A checkpoint resumes exactly only while these draws stay so."""
    draws = torch.empty(shape.numel() // 4 + 1, dtype=torch.int64).random_(-(2**63), None)  # for four each
    return draws.numpy().view(np.int16)[: shape.numel()].reshape(shape) >= int(share * 2**16) - 2**15


def describe(vectors: Tensor, kinds: Tensor, pooling: AlignmentPooling) -> Tensor:
    share = pooling.dropout * pooling.training
    kept = draw_kept(vectors.shape, share) if share else np.ones(vectors.shape, bool)
    forwards = partial(_describe, as_array(kinds), kept, 1 / (1 - share), vectors.requires_grad)
    layers = pooling.by_word.weight, pooling.by_kind, pooling.by_word.bias
    return WithGradient.apply(forwards, vectors, *layers)[0]


def _describe(kinds: np.ndarray, kept: np.ndarray, scale: float, learns: bool, *inputs: np.ndarray) -> tuple:
    vectors, by_word, by_kind, bias = inputs
    (tokens, dim), outputs = vectors.shape, len(bias)
    # A token's row is its vector after dropout, and then its kinds.
    layer = pad_to_vectors(np.vstack([by_word.T, by_kind]))
    source, rows = (vectors, kept.view(np.uint8), scale, kinds), zeros(_TOKENS_AT_ONCE, round_up(len(layer)))
    out = empty(round_up(tokens), layer.shape[1])
    native.call("training.meanings._forwards", out, source, rows, layer, pad_to_vectors(bias))

    def backwards(of_out: np.ndarray) -> tuple:
        of_layer = zeros(rows.shape[1], layer.shape[1])
        native.call("training.meanings._backwards", of_layer, pad_to_vectors(of_out), source, rows)
        of_layer, gradient, of_vectors = of_layer[: len(layer), :outputs], torch.from_numpy(of_out), None
        if learns:
            of_vectors = as_array(gradient @ torch.from_numpy(by_word * scale)) * kept
        return of_vectors, of_layer[:dim].T.copy(), of_layer[dim:].copy(), gradient.sum(dim=0).numpy()

    return out[:tokens, :outputs].copy(), backwards


@routine
def _fill_rows(rows: np.ndarray, source: tuple, start: int) -> int:
    """Of the tokens from `start` on. Returns their number."""
    vectors, kept, scale, kinds = source
    count, dim = min(len(rows), len(vectors) - start), vectors.shape[1]
    for i in range(count):
        row, vector, is_kept = rows[i], vectors[start + i], kept[start + i]
        for k in range(dim):
            row[k] = vector[k] * (np.float32(is_kept[k]) * np.float32(scale))
        for k in range(kinds.shape[1]):
            row[dim + k] = kinds[start + i, k]
    return count


@routine
def _forwards(out: np.ndarray, source: tuple, rows: np.ndarray, layer: np.ndarray, bias: np.ndarray) -> None:
    for at in range(0, len(source[0]), len(rows)):
        count = _fill_rows(rows, source, at)
        product(out[at], rows, count, rows.shape[1], layer, (1, len(layer), len(bias)), bias, 0)


@routine
def _backwards(of_layer: np.ndarray, of_out: np.ndarray, source: tuple, rows: np.ndarray) -> None:
    width, outputs = of_layer.shape
    for at in range(0, len(of_out), len(rows)):
        count = _fill_rows(rows, source, at)
        product(of_layer, rows, width, 1, of_out[at], (count, 1, outputs), of_layer, width)
