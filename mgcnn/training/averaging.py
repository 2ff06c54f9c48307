"""An exponential moving average of weights.

Lightning's `WeightAveraging` copies the fixed word vectors at every step, and waits for the device to count.
"""

from collections.abc import Mapping

import torch
from torch import Tensor


class WeightAverage:
    """While it is `applied`, the network holds the average, and the trained weights wait here."""

    def __init__(self, weights: Mapping[str, Tensor]) -> None:
        self.applied = False
        self.updates = 0
        self._names = list(weights)
        self._weights = list(weights.values())
        self._others = [weight.detach().clone() for weight in self._weights]

    @property
    def means(self) -> dict[str, Tensor]:
        return self._named(self._weights if self.applied else self._others)

    @property
    def trained(self) -> dict[str, Tensor]:
        return self._named(self._others if self.applied else self._weights)

    @torch.no_grad()
    def update(self, horizon: float) -> None:
        """After each step. The average forgets over `horizon` steps."""
        # Neighbouring steps' weights hardly differ, and a pass over the word vectors is slow.
        stride = min(4, max(1, int(horizon // 12)))
        decay, (taken, skipped) = (1 - 1 / max(1, horizon)) ** stride, divmod(self.updates, stride)
        self.updates += 1
        if not skipped:
            # Corrected as Adam's moments are, so that the weights before the first step don't linger.
            torch._foreach_lerp_(self._others, self._weights, (1 - decay) / (1 - decay ** (taken + 1)))

    @torch.no_grad()
    def apply(self, applied: bool = True) -> None:
        """Put the average in the network, or take it out."""
        if applied != self.applied:
            for index, weight in enumerate(self._weights):
                waiting, self._others[index] = self._others[index], weight.detach().clone()
                weight.copy_(waiting)
            self.applied = applied

    def restore(self, trained: Mapping[str, Tensor], updates: int) -> None:
        """Go on from a checkpoint, whose average the network has loaded."""
        self._others = [trained[name] for name in self._names]
        self.applied, self.updates = True, updates

    def _named(self, weights: list[Tensor]) -> dict[str, Tensor]:
        return {name: weight.detach() for name, weight in zip(self._names, weights, strict=True)}
