"""Each function has the name, the arguments and the result of the definition that it stands in for.

Kernels check no bounds, so shapes that don't fit are left to the definition.
"""

from collections.abc import Sequence
from functools import partial
from typing import TypeGuard, TypeVar

import numpy as np
import torch
from torch import Tensor

from mgcnn import nn
from mgcnn.kernels.training import mfcnn, paper
from mgcnn.kernels.training.alignment import pool_alignments
from mgcnn.kernels.training.association import pool_texts
from mgcnn.kernels.training.lazy_phrases import LazyPhrases, lazy_phrases
from mgcnn.kernels.training.meanings import draw_kept
from mgcnn.kernels.training.selection import select_cells
from mgcnn.kernels.training.tensors import WithGradient, as_array, pack_texts
from mgcnn.kernels.training.words import LookUp
from mgcnn.nn import MatchMatrix, Phrases
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.nn.phrases import WordFunction
from mgcnn.nn.pooling import of_transpose

Module = TypeVar("Module", bound=torch.nn.Module)


def dropout(values: Tensor, share: float, training: bool) -> Tensor:
    if not (training and share):
        return values
    factors = draw_kept(values.shape, share) * np.float32(1 / (1 - share))
    return (values * torch.from_numpy(factors)).to(values.dtype)


def look_up(ids: Tensor, start: Tensor, delta: Tensor) -> Tensor:
    tokens, (size, dim) = ids.numpy(), start.shape
    if (ids.dtype, start.dtype, delta.dtype) != (torch.int64, torch.float32, torch.float32):
        return NotImplemented
    if start.requires_grad or not (len(delta) and delta.shape[1] == dim):
        return NotImplemented
    if not (tokens.size and 0 <= tokens.min() <= tokens.max() < size):
        return NotImplemented
    return LookUp.apply(ids, start, delta)


def encode(texts: Texts, text: TextEncoder) -> Phrases:
    return paper.encode([texts], text)[0] if _is(text.encoder, nn.GPCNN) else NotImplemented


def encode_pairs(a: Texts, b: Texts, text: TextEncoder) -> Sequence[Phrases]:
    if not _is(text, TextEncoder):
        return NotImplemented
    if _is(text.encoder, nn.GPCNN):
        return paper.encode([a, b], text)
    return lazy_phrases(a, b, text) if _is(text.encoder, nn.PhraseSums) else NotImplemented


def pair_logits(a: Texts, b: Texts, a_index: Tensor | None, network: Network) -> Tensor:
    """The paper's model with `DirectSim`, where nothing but the pooling reads the phrases."""
    text, match, pooling = network.text, network.match, network.pooling
    if not (type(network) is Network and _is(text, TextEncoder) and _is(text.encoder, nn.GPCNN)):
        return NotImplemented
    if not (_is(match, nn.DirectSim) and _selects_cells(pooling)):
        return NotImplemented
    if network.channels or network.prior or network.typos or network.copies_match or text.transformer:
        return NotImplemented
    if network.granularities != "all" or a_index is not None or len(a.ids) != len(b.ids):
        return NotImplemented
    grid = type(pooling) is nn.GridPooling
    if network.symmetric and not grid and pooling.size % 2:  # the other order would keep other cells
        return NotImplemented
    pooled = match.squash(paper.pool_distances(text.marked(a), text.marked(b), text, grid, pooling.size))
    swapped = of_transpose(pooling, pooled) if network.symmetric else None
    return network.head(pooled, []).float() if swapped is None else network.both_orders(pooled, swapped, [])


def pool_matches(a: Phrases, b: Phrases, match: nn.MatchFeatures, pooling: nn.Pooling) -> Tensor:
    if len(a.ids) != len(b.ids):
        return NotImplemented
    if _is(match, nn.DirectSim) and _selects_cells(pooling):
        grid = type(pooling) is nn.GridPooling
        select = partial(select_cells, (as_array(a.mask), as_array(b.mask)), grid, pooling.size, True)
        return match.squash(*WithGradient.apply(select, a.vectors, b.vectors))
    if not (isinstance(a, LazyPhrases) and isinstance(b, LazyPhrases) and a.table is b.table):
        return NotImplemented
    if not (_is(match, nn.Cosine) and _is(pooling, nn.AlignmentPooling)):
        return NotImplemented
    if not _is(pooling.by_word, torch.nn.Linear) or pooling.by_word.in_features != a.table.vectors.shape[1]:
        return NotImplemented
    pooled, exact = pool_alignments(a, b, pooling)
    a.overlaps = b, exact
    return pooled


def pool_features(a: Phrases, b: Phrases, detect: WordFunction) -> tuple[Tensor, ...]:
    if isinstance(a, LazyPhrases) and isinstance(b, LazyPhrases) and a.table is b.table:
        words, texts = a.table.vectors, pack_texts(a, b, (a.rows, b.rows))
    else:
        words, texts = torch.cat([a.words.flatten(0, 1), b.words.flatten(0, 1)]), pack_texts(a, b)
    return WithGradient.apply(partial(pool_texts, texts), detect(words))[0].split([len(a.ids), len(b.ids)])


def select_matches(matrix: MatchMatrix, rows: Tensor, columns: Tensor, size: int, grid: bool) -> Tensor:
    """Stands in for grid pooling and for phrase pooling. `rows` and `columns` are the masks."""
    left, right, features = matrix.left, matrix.right, matrix.left.shape[-1]
    fitting = (*rows.shape, features), (*columns.shape, features), len(rows)
    if (left.shape, right.shape, len(columns)) != fitting:
        return NotImplemented
    select = partial(select_cells, (as_array(rows), as_array(columns)), grid, size, False)
    return matrix.squash(*WithGradient.apply(select, left, right))


def overlaps(a: Phrases, b: Phrases) -> Tensor:
    """`pool_matches` has found them already, if its kernel ran on these two."""
    return a.overlaps[1] if isinstance(a, LazyPhrases) and a.overlaps[0] is b else NotImplemented


def convolve_and_pool(maps: Tensor, convolution: torch.nn.Conv2d, pool: int) -> Tensor:
    side = maps.shape[-1]
    if not _is(convolution, torch.nn.Conv2d) or maps.shape[1:] != (convolution.in_channels, side, side):
        return NotImplemented
    inputs = maps.permute(0, 2, 3, 1), convolution.weight, convolution.bias
    return WithGradient.apply(partial(mfcnn.convolve_and_pool, pool), *inputs)[0].permute(0, 3, 1, 2)


def _selects_cells(pooling: nn.Pooling | None) -> TypeGuard[nn.GridPooling | nn.PhrasePooling]:
    return _is(pooling, nn.GridPooling) or _is(pooling, nn.PhrasePooling)


def _is(part: torch.nn.Module | None, kind: type[Module]) -> TypeGuard[Module]:
    """Whether its `forward` can be skipped: a subclass may compute something else, and a hook must run."""
    return type(part) is kind and not (part._forward_hooks or part._forward_pre_hooks)
