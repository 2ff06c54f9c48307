"""Which granularities are compared, for the paper's central experiment."""

import copy
from typing import Literal

import torch
from torch import Tensor

from mgcnn.nn.match import MatchMatrix
from mgcnn.nn.phrases import Phrases

Granularities = Literal["all", "same", "words"]

_FAR = 1e4  # below any raw match


def only_words(text: Phrases) -> Phrases:
    """With every other phrase masked, as padding is."""
    mask, text = text.mask & (_levels(text) == 0), copy.copy(text)
    text.mask = mask
    return text


def within_levels(matrix: MatchMatrix, a: Phrases, b: Phrases) -> MatchMatrix:
    """Phrases of different granularities match as little as any can. It takes one more feature a level."""
    levels = torch.arange(len(a.sizes), device=a.device)
    of_a, of_b = (_levels(a)[:, None] == levels).float(), (_levels(b)[:, None] != levels) * -_FAR
    left, right = (
        torch.cat([factor, extra.expand(factor.shape[0], -1, -1)], dim=2)
        for factor, extra in ((matrix.left, of_a), (matrix.right, of_b))
    )
    return MatchMatrix(left, right, lambda raw: matrix.squash(raw).clamp(min=-1))


def _levels(text: Phrases) -> Tensor:
    """[phrases]"""
    return torch.cat(
        [torch.full((size,), level, device=text.device) for level, size in enumerate(text.sizes)]
    )
