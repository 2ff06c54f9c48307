"""How fast training went, and how much memory it took."""

import sys
import time
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer

from mgcnn.training.ranks import gather


class Throughput(Callback):
    """The clock runs through whole epochs, with loading, logging and checkpoints, but not validation.

    It starts after the first step, which loads or even compiles the kernels.
    """

    def __init__(self) -> None:
        self.metrics: dict[str, float] = {}
        self._items: torch.Tensor | int = 0
        self._started: float | None = None

    def on_train_batch_end(self, trainer: Trainer, module: Any, outputs: Any, batch: Any, index: int) -> None:
        if self._started is None:
            self._started = time.perf_counter()
        else:
            self._items += len(batch.rows) if module.takes_pairs else batch.texts.lengths.sum()

    def on_validation_start(self, trainer: Trainer, module: Any) -> None:
        self._paused = time.perf_counter()

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        if self._started is not None:
            self._started += time.perf_counter() - self._paused

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        if self._started is not None:
            items, peaks = zip(*gather(trainer, (int(self._items), _peak_memory(module.device))), strict=True)
            seconds, unit = time.perf_counter() - self._started, "pairs" if module.takes_pairs else "tokens"
            self.metrics = {f"train_{unit}_per_second": sum(items) / seconds, "train_seconds": seconds}
            self.metrics |= {name: max(peak[name] for peak in peaks) for name in peaks[0]}


def _peak_memory(device: torch.device) -> dict[str, float]:
    peaks = {}
    if sys.platform != "win32":
        import resource

        bytes_per_unit = 1 if sys.platform == "darwin" else 1024
        peaks["peak_memory_mb"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * bytes_per_unit / 1e6
    if device.type == "cuda":
        peaks["peak_gpu_memory_mb"] = torch.cuda.max_memory_allocated(device) / 1e6
    return peaks
