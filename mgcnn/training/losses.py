"""Losses for pairs, in float32. Each gives one value for each pair or, in ranking, for each group."""

from collections.abc import Iterator
from typing import Literal

import torch
from torch import Tensor
from torch.nn import functional as F

from mgcnn.data.pairs import Pairs
from mgcnn.task import Task, TaskKind

RankingLoss = Literal["softmax", "hinge"]

_COSINE_SHARPNESS = 12.0  # a softmax over plain cosines could never be sure


def pair_losses(
    logits: Tensor, targets: Tensor, groups: Tensor | None, kind: TaskKind, ranking_loss: RankingLoss
) -> Tensor:
    """[pairs, outputs] -> [pairs], or [groups] in ranking. `targets` and `groups` are as in a `PairBatch`."""
    logits = logits.float()
    if kind == "classes":
        # A teacher gives each class's probability.
        return F.cross_entropy(logits, targets if targets.ndim == 2 else targets.long(), reduction="none")
    scores = logits[:, 0]
    if groups is None:
        return F.binary_cross_entropy_with_logits(scores, targets, reduction="none")
    loss = group_hinge if ranking_loss == "hinge" else group_softmax
    return loss(scores[groups], targets[groups], groups >= 0)


def split_losses(logits: Tensor, pairs: Pairs, task: Task, ranking_loss: RankingLoss) -> Tensor:
    """Of each pair of a whole split, or of each group."""
    targets = torch.from_numpy(task.targets(pairs))
    blocks = group_blocks(torch.from_numpy(pairs.group_ids())) if task.kind == "ranking" else [None]
    return torch.cat([pair_losses(logits, targets, groups, task.kind, ranking_loss) for groups in blocks])


def best_candidates(targets: Tensor, groups: Tensor) -> Tensor:
    """[groups]: the position in the batch of each group's most relevant candidate."""
    relevance = targets[groups].masked_fill(groups < 0, -torch.inf)
    return groups.gather(1, relevance.argmax(dim=1, keepdim=True))[:, 0]


def in_batch_losses(cosines: Tensor) -> Tensor:
    """[groups, groups] -> [groups]: each query must pick its own answer from those of all the groups."""
    return -(_COSINE_SHARPNESS * cosines.float()).log_softmax(dim=1).diagonal()


def group_blocks(group_ids: Tensor) -> Iterator[Tensor]:
    """The positions of a whole split's groups as [groups, size] matrices, each small enough for the hinge."""
    order = group_ids.argsort(stable=True)
    _, sizes = group_ids[order].unique_consecutive(return_counts=True)
    starts = sizes.cumsum(0) - sizes
    for size in sizes.unique().tolist():
        yield from order[starts[sizes == size, None] + torch.arange(size)].split(max(1, 2**22 // size**2))


def group_softmax(scores: Tensor, relevance: Tensor, real: Tensor) -> Tensor:
    """Cross-entropy against each candidate's share of its group's relevance, or 0 if the group has none.

    All three are [groups, candidates], and `real` is False at padding.
    """
    relevance = relevance * real
    shares = relevance / relevance.sum(1, keepdim=True).clamp(min=torch.finfo(relevance.dtype).tiny)
    log_probabilities = scores.masked_fill(~real, -torch.inf).log_softmax(1).masked_fill(~real, 0)
    return -(shares * log_probabilities).sum(1)


def group_hinge(scores: Tensor, relevance: Tensor, real: Tensor) -> Tensor:
    """The mean of max(0, 1 - s+ + s-) over every two candidates of unequal relevance, if there are any."""
    ordered = (relevance[:, :, None] > relevance[:, None, :]) & real[:, :, None] & real[:, None, :]
    shortfalls = (1 - scores[:, :, None] + scores[:, None, :]).relu()
    return (shortfalls * ordered).sum((1, 2)) / ordered.sum((1, 2)).clamp(min=1)
