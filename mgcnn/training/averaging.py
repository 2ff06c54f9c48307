"""An exponential moving average of weights."""

from collections.abc import Mapping

import torch
from torch import Tensor


class WeightAverage:
    def __init__(self, weights: Mapping[str, Tensor], decay: float) -> None:
        self._names = list(weights)
        self._weights = list(weights.values())
        self._decay = decay
        self._means = [weight.detach().clone() for weight in self._weights]
        self._updates = 0

    @torch.no_grad()
    def update(self) -> None:
        self._updates += 1
        # Corrected as Adam's moments are, so that the weights before the first step don't linger.
        share = (1 - self._decay) / (1 - self._decay**self._updates)
        torch._foreach_lerp_(self._means, self._weights, share)

    @torch.no_grad()
    def swap(self) -> None:
        """Put the average in the network. A second call takes it out again."""
        for weight, mean in zip(self._weights, self._means, strict=True):
            current = weight.clone()
            weight.copy_(mean)
            mean.copy_(current)

    def state_dict(self) -> dict:
        return {"means": dict(zip(self._names, self._means, strict=True)), "updates": self._updates}

    def load_state_dict(self, state: dict) -> None:
        self._updates = state["updates"]
        for name, mean in zip(self._names, self._means, strict=True):
            mean.copy_(state["means"][name])
