"""Exact matches on the surface text. Not in the paper.

Tokens spell the normalised text without loss, so equal ids also cover numbers, names and unseen scripts.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

from mgcnn.acceleration import replaceable
from mgcnn.nn.channels import Channel
from mgcnn.nn.embedding import DIGIT
from mgcnn.nn.phrases import Phrases

LONGEST_RUN = 4


def shared_runs(a: Phrases, b: Phrases) -> tuple[Tensor, Tensor]:
    """For each text, [pairs, tokens, n]: 1 where the n + 1 tokens that end there are also in the other."""
    lengths = torch.arange(1, LONGEST_RUN + 1, device=a.ids.device)
    runs = longest_runs(a, b)
    return (runs[0][..., None] >= lengths).float(), (runs[1][..., None] >= lengths).float()


@replaceable
def longest_runs(a: Phrases, b: Phrases) -> tuple[Tensor, Tensor]:
    real = a.word_mask[:, :, None] & b.word_mask[:, None]
    runs = equal = ((a.ids[:, :, None] == b.ids[:, None]) & real).float()
    for _ in range(LONGEST_RUN - 1):
        runs = equal * (1 + F.pad(runs, (1, 0, 1, 0))[:, :-1, :-1])
    return runs.amax(dim=2), runs.amax(dim=1)


def are_copies(a: Phrases, b: Phrases) -> Tensor:
    """[pairs]: whether the two texts have the same tokens, and any at all."""
    same = F.pad(a.ids, (0, b.ids.shape[1])) == F.pad(b.ids, (0, a.ids.shape[1]))
    return same.all(dim=1) & (a.ids[:, 0] != 0)


class ExactMatch(Channel):
    """How many of each text's n-grams and numbers the other has, and the text's length."""

    def build(self, dim: int) -> int:
        return 2 * LONGEST_RUN + 4

    def forward(self, a: Phrases, b: Phrases) -> Tensor:
        return overlaps(a, b)


@replaceable
def overlaps(a: Phrases, b: Phrases) -> Tensor:
    shared_a, shared_b = shared_runs(a, b)
    return torch.stack([_overlap(a, shared_a), _overlap(b, shared_b)], dim=1)


def _overlap(text: Phrases, shared: Tensor) -> Tensor:
    """The constants bring every feature to a similar range."""
    length, found = text.lengths[:, None].float(), shared.sum(dim=1)
    n_grams = (length - torch.arange(LONGEST_RUN, device=length.device)).clamp(min=1)
    digits = text.kinds[..., DIGIT]
    digits_found = (digits * shared[..., 0]).sum(dim=1, keepdim=True)
    digits_missing = digits.sum(dim=1, keepdim=True) - digits_found
    features = [
        2 * found / n_grams,
        (length - found).log1p() / 2,
        length.log() - 3,
        digits_found.log1p(),
        digits_missing.log1p(),
        digits_missing.clamp(max=1),
    ]
    return torch.cat(features, dim=1)
