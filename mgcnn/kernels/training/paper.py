"""gpCNN's phrases: as tensors, or else matched and pooled a pair at a time, while they are in the cache.

The kernels here are run by `Blocks`, which gives them their last arguments.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import torch
from torch import Tensor

from mgcnn.kernels.arrays import empty, round_up, zeros
from mgcnn.kernels.forward.pooling import match_and_pool
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import GpcnnMemory, GpcnnWeights, MatchWeights, MatrixMemory
from mgcnn.kernels.rows import clear, copy
from mgcnn.kernels.training.gpcnn import Blocks, Gradients, Side, text_backwards, text_forwards
from mgcnn.kernels.training.selection import cells_backwards
from mgcnn.kernels.training.tensors import WithGradient
from mgcnn.kernels.training.words import distinct_tokens
from mgcnn.nn import GPCNN, Phrases
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder


def encode(sides: Sequence[Texts], text: TextEncoder) -> list[Phrases]:
    assert isinstance(text.encoder, GPCNN)
    sizes = [text.encoder.padded_sizes(side.ids.shape[1]) for side in sides]
    masks = [np.zeros((len(side.ids), sum(size)), bool) for side, size in zip(sides, sizes, strict=True)]
    encoded = _apply(partial(_encode, [np.cumsum([0, *size[:-1]]) for size in sizes], masks), sides, text)
    return [
        Phrases(
            **text.tokens(side),
            words=vectors[:, : size[0]].clone(memory_format=torch.contiguous_format),
            vectors=vectors,
            mask=torch.from_numpy(mask),
            sizes=size,
        )
        for side, vectors, mask, size in zip(sides, encoded, masks, sizes, strict=True)
    ]


def pool_distances(a: Texts, b: Texts, text: TextEncoder, grid: bool, size: int) -> Tensor:
    """[pairs, size, size], pooled from −‖a − b‖² / 2."""
    return _apply(partial(_pool, grid, size), (a, b), text)[0]


def _apply(
    forwards: Callable[[Blocks], tuple], sides: Sequence[Texts], text: TextEncoder
) -> tuple[Tensor, ...]:
    assert isinstance(text.encoder, GPCNN)
    _, table, rows = distinct_tokens(sides, text, shared=not (text.training and text.dropout))
    texts = [(part.numpy(), side.lengths.numpy()) for part, side in zip(rows, sides, strict=True)]
    weights = [weight for block in text.encoder.convolutions for weight in (block.weight, block.bias)]
    blocks = partial(Blocks, text.encoder, texts, table.requires_grad)
    return WithGradient.apply(lambda *arrays: forwards(blocks(*arrays)), table, *weights)


def _encode(starts: list[np.ndarray], masks: list[np.ndarray], blocks: Blocks) -> tuple:
    """Each side's [texts, phrases, dim], where the levels begin at `starts`. It also fills the `masks`."""
    outs = [zeros(*mask.shape, blocks.dim) for mask in masks]
    for arguments in zip(outs, masks, starts, blocks.sides, strict=True):
        blocks.run("training.paper._encode_forwards", *arguments)

    def backwards(*of_outs: np.ndarray) -> tuple:
        of_phrases = [zeros(side.phrases.shape[1]) for side in blocks.sides]
        calls = zip(of_outs, of_phrases, starts, blocks.sides, strict=True)
        return blocks.backwards("training.paper._encode_backwards", *calls)

    return *outs, backwards


@routine
def _encode_forwards(
    out: np.ndarray,
    mask: np.ndarray,
    starts: np.ndarray,
    side: Side,
    model: GpcnnWeights,
    memory: GpcnnMemory,
) -> None:
    for text in range(len(out)):
        text_forwards(side, text, model, memory)
        dim, at = out.shape[2], 0
        for level in range(len(starts)):
            for position in range(starts[level], starts[level] + side.counts[text, level]):
                copy(out[text], position * dim, side.phrases[text], at, dim)
                mask[text, position], at = True, at + round_up(dim)


@routine
def _encode_backwards(
    of_out: np.ndarray,
    of_phrases: np.ndarray,
    starts: np.ndarray,
    side: Side,
    of: Gradients,
    transposed: np.ndarray,
    model: GpcnnWeights,
    memory: GpcnnMemory,
) -> None:
    for text in range(len(of_out)):
        dim, at = of_out.shape[2], 0
        for level in range(len(starts)):
            for position in range(starts[level], starts[level] + side.counts[text, level]):
                copy(of_phrases, at, of_out[text], position * dim, dim)
                at += round_up(dim)
        text_backwards(of, of_phrases, side, text, transposed, model, memory)


def _pool(grid: bool, size: int, blocks: Blocks) -> tuple:
    pairs, floats = len(blocks.sides[0].rows), max(side.phrases.shape[1] for side in blocks.sides)
    values, cells = empty(pairs, size * size), np.empty((pairs, size * size, 2), np.int32)
    match = MatchWeights(True, empty(1, blocks.dim, 0), grid, size)
    matrix = MatrixMemory.allocate(floats // round_up(blocks.dim), blocks.dim)
    blocks.run("training.paper._pool_forwards", values, cells, match, matrix, blocks.sides)

    def backwards(of_values: np.ndarray) -> tuple:
        arguments = of_values.reshape(values.shape), empty(2, floats), cells, blocks.sides
        return blocks.backwards("training.paper._pool_backwards", arguments)

    return values.reshape(pairs, size, size), backwards


@routine
def _pool_forwards(
    values: np.ndarray,
    cells: np.ndarray,
    match: MatchWeights,
    matrix: MatrixMemory,
    sides: tuple,
    model: GpcnnWeights,
    memory: GpcnnMemory,
) -> None:
    a, b = sides
    for pair in range(len(values)):
        rows, columns = text_forwards(a, pair, model, memory), text_forwards(b, pair, model, memory)
        both = MatrixMemory(*((a.phrases[pair], b.phrases[pair]) + matrix[2:]))  # noqa: RUF005  # for Numba
        match_and_pool(values[pair], cells[pair], match, both, rows, columns)


@routine
def _pool_backwards(
    of_values: np.ndarray,
    of_phrases: np.ndarray,
    cells: np.ndarray,
    sides: tuple,
    of: Gradients,
    transposed: np.ndarray,
    model: GpcnnWeights,
    memory: GpcnnMemory,
) -> None:
    for pair in range(len(cells)):
        clear(of_phrases, 0, of_phrases.size)
        both, dim = (sides[0].phrases[pair], sides[1].phrases[pair]), model.biases.shape[1]
        cells_backwards((of_phrases[0], of_phrases[1]), of_values[pair], both, cells[pair], dim, True)
        for number, side in enumerate(sides):
            text_backwards(of, of_phrases[number], side, pair, transposed, model, memory)
