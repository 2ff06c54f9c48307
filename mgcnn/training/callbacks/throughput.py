"""How fast training went, and how much memory it took."""

import sys
import time
from typing import Any, cast

import torch
from lightning.pytorch import LightningModule, Trainer
from torch import Tensor

from mgcnn.training.base import TextModule
from mgcnn.training.compat import LeanCallback
from mgcnn.training.ranks import gather


class Throughput(LeanCallback):
    """The clock runs through whole epochs, with loading, logging and checkpoints, but not validation.

    It starts after the first step, which loads or even compiles the kernels.
    """

    def __init__(self) -> None:
        self.figures: dict[str, float] = {}
        self._items: Tensor | int = 0
        self._started: float | None = None
        self._paused = 0.0

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self._started is None:
            self._started = time.perf_counter()
        else:
            self._items += cast(TextModule, pl_module).count(batch)

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._paused = time.perf_counter()

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._started is not None:
            self._started += time.perf_counter() - self._paused

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._started is None:
            return
        ranks = gather(trainer, (int(self._items), _peak_memory(pl_module.device)))
        seconds = time.perf_counter() - self._started
        self.figures = {
            f"train_{cast(TextModule, pl_module).unit}_per_second": sum(items for items, _ in ranks)
            / seconds,
            "train_seconds": seconds,
            **{name: max(peaks[name] for _, peaks in ranks) for name in ranks[0][1]},
        }


def _peak_memory(device: torch.device) -> dict[str, float]:
    peaks = {}
    if sys.platform != "win32":
        import resource

        bytes_per_unit = 1 if sys.platform == "darwin" else 1024
        peaks["peak_memory_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6
    if device.type == "cuda":
        peaks["peak_gpu_memory_mb"] = torch.cuda.max_memory_allocated(device) / 1e6
    return peaks
