"""Pairs as training sees them: with numbers for targets, whatever gave them."""

from dataclasses import dataclass
from typing import Self

import numpy as np


@dataclass
class Examples:
    text_a: list[str]
    text_b: list[str]
    targets: np.ndarray  # float32, as `Task.targets` gives them, or [pairs, classes] of probabilities
    group_ids: np.ndarray | None = None  # in ranking, numbered from 0

    def __len__(self) -> int:
        return len(self.text_a)

    def pairs(self) -> list[tuple[str, str]]:
        return list(zip(self.text_a, self.text_b, strict=True))

    def __add__(self, other: Self) -> Self:
        group_ids = None
        if self.group_ids is not None and other.group_ids is not None:
            group_ids = np.concatenate([self.group_ids, self.group_ids.max() + 1 + other.group_ids])
        targets = np.concatenate([self.targets, other.targets])
        return type(self)(self.text_a + other.text_a, self.text_b + other.text_b, targets, group_ids)
