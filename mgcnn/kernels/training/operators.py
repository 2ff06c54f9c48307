"""Each function has the name, the arguments and the result of the definition that it stands in for.

Kernels check no bounds, so shapes that don't fit are left to the definition.
"""

from typing import TypeGuard, TypeVar

import numpy as np
import torch
from torch import Tensor

from mgcnn import nn
from mgcnn.kernels.training import exact, gpcnn, ragged
from mgcnn.kernels.training.alignment import Align, Tokens
from mgcnn.kernels.training.association import PoolFeatures
from mgcnn.kernels.training.buffers import plain
from mgcnn.kernels.training.dropout import dropped
from mgcnn.kernels.training.feature_maps import ConvolveAndPool
from mgcnn.kernels.training.lazy_phrases import LazyPhrases, lazy_phrases
from mgcnn.kernels.training.selection import BEST, GRID, PHRASE, SelectCells
from mgcnn.kernels.training.words import LookUp
from mgcnn.nn import MatchMatrix, Phrases
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder
from mgcnn.nn.phrases import WordFunction

Module = TypeVar("Module", bound=torch.nn.Module)


def dropout(values: Tensor, share: float, training: bool) -> Tensor:
    return dropped(values, share) if training and share else values


def look_up(ids: Tensor, start: Tensor, delta: Tensor) -> Tensor:
    fixed = start.dtype == torch.float32 and not start.requires_grad
    return LookUp.apply(ids, start, delta) if fixed else NotImplemented


def encode(texts: Texts, text: TextEncoder) -> Phrases:
    return gpcnn.encode([texts], text)[0] if _is(text.encoder, nn.GPCNN) else NotImplemented


def encode_pairs(a: Texts, b: Texts, text: TextEncoder) -> tuple[Phrases, Phrases]:
    if not _is(text, TextEncoder):
        return NotImplemented
    if _is(text.encoder, nn.GPCNN):
        first, second = gpcnn.encode([a, b], text)
        return first, second
    return lazy_phrases(a, b, text) if _is(text.encoder, nn.PhraseSums) else NotImplemented


def pool_matches(a: Phrases, b: Phrases, match: nn.MatchFeatures, pooling: nn.Pooling) -> Tensor:
    if not _paired(a, b):
        return NotImplemented
    if _is(match, nn.DirectSim) and (_is(pooling, nn.GridPooling) or _is(pooling, nn.PhrasePooling)):
        kind = GRID if type(pooling) is nn.GridPooling else PHRASE
        raw = SelectCells.apply(a.vectors, b.vectors, (a.mask, b.mask), kind, pooling.size, True)
        return match.squash(raw).view(-1, pooling.size, pooling.size)
    if not (isinstance(a, LazyPhrases) and isinstance(b, LazyPhrases) and a.table is b.table):
        return NotImplemented
    if not (_is(match, nn.Cosine) and _is(pooling, nn.AlignmentPooling)):
        return NotImplemented
    table, runs = a.table, ragged.joined(a, b, *exact.longest_runs(a, b)) * pooling.exact
    rows = ragged.joined(a, b, a.rows.numpy(), b.rows.numpy())
    tokens = Tokens(rows, ragged.starts(a, b), runs, plain(table.kinds), a.encoder.longest)
    described = pooling.describe(pooling.meanings(table.vectors), table.kinds)
    judge = pooling.judge.weight, pooling.judge.bias
    return Align.apply(tokens, pooling.content, table.vectors, table.weights, described, *judge)


def pool_features(a: Phrases, b: Phrases, detect: WordFunction) -> tuple[Tensor, ...]:
    if isinstance(a, LazyPhrases) and isinstance(b, LazyPhrases) and a.table is b.table:
        words, rows = a.table.vectors, ragged.joined(a, b, a.rows.numpy(), b.rows.numpy())
    else:
        words = torch.cat([a.words[a.word_mask], b.words[b.word_mask]])
        rows = np.arange(len(words))
    return PoolFeatures.apply(detect(words), rows, ragged.starts(a, b)).split([len(a.ids), len(b.ids)])


def best_matches(matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor) -> tuple[Tensor, Tensor]:
    best = _select(BEST, matrix, row_mask, column_mask, 0)
    return NotImplemented if best is None else (best[:, : row_mask.shape[1]], best[:, row_mask.shape[1] :])


def grid_pool_matches(matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
    cells = _select(GRID, matrix, row_mask, column_mask, size)
    return NotImplemented if cells is None else cells.view(-1, size, size)


def phrase_pool_matches(matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor, size: int) -> Tensor:
    cells = _select(PHRASE, matrix, row_mask, column_mask, size)
    return NotImplemented if cells is None else cells.view(-1, size, size)


def longest_runs(a: Phrases, b: Phrases) -> tuple[Tensor, ...]:
    return tuple(map(torch.from_numpy, exact.longest_runs(a, b))) if _paired(a, b) else NotImplemented


def overlaps(a: Phrases, b: Phrases) -> Tensor:
    return torch.from_numpy(exact.overlaps(a, b)) if _paired(a, b) else NotImplemented


def convolve_and_pool(maps: Tensor, convolution: torch.nn.Conv2d, pool: int) -> Tensor:
    if maps.shape[2] != maps.shape[3]:
        return NotImplemented
    return ConvolveAndPool.apply(maps, convolution.weight, convolution.bias, pool)


def _is(part: torch.nn.Module, kind: type[Module]) -> TypeGuard[Module]:
    """Whether its `forward` can be skipped: a subclass may compute something else, and a hook must run."""
    return type(part) is kind and not (part._forward_hooks or part._forward_pre_hooks)


def _paired(a: Phrases, b: Phrases) -> bool:
    return len(a.ids) == len(b.ids)


def _select(
    kind: int, matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor, size: int
) -> Tensor | None:
    left, right, (pairs, rows), columns = matrix.left, matrix.right, row_mask.shape, column_mask.shape[1]
    features = left.shape[-1]
    if (left.shape, right.shape, len(column_mask)) != (
        (pairs, rows, features),
        (pairs, columns, features),
        pairs,
    ):
        return None
    return matrix.squash(SelectCells.apply(left, right, (row_mask, column_mask), kind, size, False))
