"""Pooling by alignment. Not in the paper."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from mgcnn.acceleration import replaceable
from mgcnn.nn.convolution import windows
from mgcnn.nn.dropout import dropout
from mgcnn.nn.embedding import KINDS
from mgcnn.nn.exact import LONGEST_RUN, shared_runs
from mgcnn.nn.masks import lowest
from mgcnn.nn.match import MatchMatrix
from mgcnn.nn.phrases import Phrases
from mgcnn.nn.pooling import Pooling


@replaceable
def best_matches(matrix: MatchMatrix, row_mask: Tensor, column_mask: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's and each column's largest real cell. Those of padding are finite, and mean nothing."""
    raw = matrix.raw()
    of_rows = torch.where(column_mask[:, None], raw, lowest(raw)).max(dim=2).values
    of_columns = torch.where(row_mask[:, :, None], raw, lowest(raw)).max(dim=1).values
    return matrix.squash(of_rows), matrix.squash(of_columns)


class AlignmentPooling(Pooling):
    """Gives each phrase its best match, of any length, and then judges each token in that light.

    A token is judged from the best matches at each granularity around it, from whether it and its
    neighbours recur exactly, and from its meaning, insofar as it is unmatched or follows a break in the
    alignment. The judgements are pooled by maximum and by a sum weighted by importance.

    Args:
        hidden: The size of a token's judgement.
        exact: Whether exact matches count.
        content: Whether the meaning of what is unmatched counts.
        dropout: The share of that meaning's dimensions that training drops.
    """

    two_sided = True

    def __init__(
        self, hidden: int = 32, exact: bool = True, content: bool = True, dropout: float = 0.0
    ) -> None:
        super().__init__()
        self.hidden, self.exact, self.content, self.dropout = hidden, exact, content, dropout
        self._require_positive("hidden")
        self._require_share("dropout")

    def build(self, dim: int, levels: int) -> tuple[int, int]:
        self.by_word = nn.Linear(dim, 1 + 2 * self.hidden)
        self.by_kind = nn.Parameter(torch.zeros(KINDS, 1 + 2 * self.hidden))
        nn.init.zeros_(self.by_word.weight[0])
        self.judge = nn.Linear(3 * (levels - 1 + LONGEST_RUN + KINDS), self.hidden)
        return 2, 2 * self.hidden + 2 * (levels - 1) + 1

    def meanings(self, words: Tensor) -> Tensor:
        return self.by_word(dropout(words, self.dropout, self.training))

    def describe(self, meanings: Tensor, kinds: Tensor) -> Tensor:
        """A token's importance, then its meaning when unmatched, then its meaning after a break."""
        return meanings + kinds @ self.by_kind

    def forward(self, matrix: MatchMatrix, a: Phrases, b: Phrases) -> Tensor:
        best = best_matches(matrix, a.mask, b.mask)
        sides = zip((a, b), a.map_words(b, self.meanings), best, shared_runs(a, b), strict=True)
        return torch.stack([self._side(*side) for side in sides], dim=1)

    def _side(self, text: Phrases, meanings: Tensor, matches: Tensor, shared: Tensor) -> Tensor:
        tokens, real = text.ids.shape[1], text.word_mask[..., None].float()
        *levels, chunk = (matches * text.mask).split(text.sizes, dim=1)
        # An encoder's level may have more or fewer positions than the text has tokens.
        best = torch.stack([F.pad(level, (0, tokens))[:, :tokens] for level in levels], dim=2)
        shared = shared * self.exact

        described = self.describe(meanings, text.kinds)
        importance, unmatched, after_break = described.split([1, self.hidden, self.hidden], dim=2)
        evidence = torch.cat([2 * best - 1, shared, text.kinds], dim=2) * real
        judged = (
            self.judge(windows(evidence, 3, 1, 1))
            + unmatched * (self.content * (1 - best[..., :1]))
            + after_break * (self.content * (1 - shared[..., 1:2]))
        ).relu() * real

        weights = importance.float().sigmoid() * real
        mean_best = (weights * torch.cat([best, best * best], dim=2)).sum(dim=1) / (weights.sum(dim=1) + 1e-6)
        total = (weights * judged).sum(dim=1) / text.lengths[:, None].sqrt()
        return torch.cat([total, judged.amax(dim=1), 4 * mean_best - 2, 4 * chunk - 2], dim=1)
