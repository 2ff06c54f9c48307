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
        self._weights = weights
        self._others = {name: weight.detach().clone() for name, weight in weights.items()}

    def weights(self, averaged: bool) -> dict[str, Tensor]:
        """The average, or else the trained weights, wherever they are now."""
        source = self._weights if averaged == self.applied else self._others
        return {name: weight.detach() for name, weight in source.items()}

    @torch.no_grad()
    def update(self, horizon: float) -> None:
        """After each step. The average forgets over `horizon` steps."""
        # Neighbouring steps' weights hardly differ, and a pass over the word vectors is slow.
        stride = min(4, max(1, int(horizon // 12)))
        decay, (taken, skipped) = (1 - 1 / max(1, horizon)) ** stride, divmod(self.updates, stride)
        self.updates += 1
        if not skipped:
            # Corrected as Adam's moments are, so that the weights before the first step don't linger.
            share = (1 - decay) / (1 - decay ** (taken + 1))
            torch._foreach_lerp_(list(self._others.values()), list(self._weights.values()), share)

    @torch.no_grad()
    def apply(self, applied: bool = True) -> None:
        """Put the average in the network, or take it out."""
        if applied != self.applied:
            for name, weight in self._weights.items():
                waiting, self._others[name] = self._others[name], weight.detach().clone()
                weight.copy_(waiting)
            self.applied = applied

    def restore(self, trained: Mapping[str, Tensor], updates: int) -> None:
        """Go on from a checkpoint, whose average the network has loaded."""
        self._others, self.applied, self.updates = dict(trained), True, updates
