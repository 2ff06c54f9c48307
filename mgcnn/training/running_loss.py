"""The training loss, summed without waiting for the device."""

import torch
from torch import Tensor


class RunningLoss:
    """The losses of the steps since `reset`. Keeping one costs a step no arithmetic at all."""

    def __init__(self) -> None:
        self.reset()

    def reset(self) -> None:
        self.steps = 0
        self._sum: Tensor | float = 0.0
        self._recent: list[Tensor] = []

    def add(self, loss: Tensor) -> None:
        self.steps += 1
        self._recent.append(loss)

    def take_recent_mean(self) -> Tensor:
        """Of the steps since the last call."""
        recent, self._recent = torch.stack(self._recent), []
        self._sum = self._sum + recent.sum()
        return recent.mean()

    def mean(self) -> Tensor:
        recent = torch.stack(self._recent).sum() if self._recent else 0.0
        return torch.as_tensor(self._sum + recent) / max(1, self.steps)
