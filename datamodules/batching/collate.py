"""From the tokens of a split to batches of pairs."""

from dataclasses import dataclass

import numpy as np
import torch

from mgcnn.data.groups import Groups
from mgcnn.datamodules.batching.loader import Items
from mgcnn.nn.batch import PairBatch, Texts
from mgcnn.vocabulary.tokenizer import Tokens


@dataclass
class TokenisedPairs:
    """A split whose row i is text `a[i]` of `tokens` with text `b[i]`."""

    tokens: Tokens
    a: np.ndarray
    b: np.ndarray

    def pair_items(self, targets: np.ndarray) -> Items[PairBatch]:
        def collate(rows: np.ndarray) -> PairBatch:
            return PairBatch(
                a=self._pad(self.a[rows]),
                b=self._pad(self.b[rows]),
                targets=torch.from_numpy(targets[rows]),
                rows=torch.from_numpy(rows),
            )

        lengths = self.tokens.lengths
        return Items(np.stack([lengths[self.a], lengths[self.b]], axis=1), collate)

    def group_items(self, groups: Groups) -> Items[PairBatch]:
        def collate(indices: np.ndarray) -> PairBatch:
            chosen = groups.select(indices)
            first_texts, a_index = np.unique(self.a[chosen.a_rows], return_inverse=True)
            return PairBatch(
                a=self._pad(first_texts),
                b=self._pad(self.b[chosen.b_rows]),
                targets=torch.from_numpy(chosen.targets),
                rows=torch.from_numpy(chosen.a_rows),
                a_index=torch.from_numpy(a_index),
                groups=torch.from_numpy(chosen.positions()),
            )

        return Items(self.longest(groups), collate, groups.sizes)

    def longest(self, groups: Groups) -> np.ndarray:
        """[groups, 2]: the tokens in each group's longest first and second text."""
        lengths = self.tokens.lengths
        sides = [lengths[self.a[groups.a_rows]], lengths[self.b[groups.b_rows]]]
        return groups.highest(np.stack(sides, axis=1))

    def _pad(self, texts: np.ndarray) -> Texts:
        return Texts.gather(self.tokens.ids, self.tokens.offsets, texts)
