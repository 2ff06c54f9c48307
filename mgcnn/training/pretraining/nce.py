"""The noise of noise-contrastive estimation."""

import numpy as np
import torch
from torch import Tensor, nn


class Noise(nn.Module):
    """The noise distribution q, in proportion to `counts`."""

    cumulative: Tensor
    log_q: Tensor

    def __init__(self, counts: np.ndarray) -> None:
        super().__init__()
        # One more of each, because validation text holds words that the training text lacks.
        smoothed = torch.tensor(counts, dtype=torch.int64) + 1
        smoothed[0] = 0  # padding is never drawn
        self.register_buffer("cumulative", smoothed.cumsum(0))
        self.register_buffer("log_q", (smoothed.clamp(min=1) / smoothed.sum()).log())

    def noise(self, draws: Tensor) -> Tensor:
        """Words distributed as q, from uniform integers whose range dwarfs the counts."""
        return torch.searchsorted(self.cumulative, draws % self.cumulative[-1], right=True)
