"""Watching a GPU: how long it works, and when the host has to wait for it."""

import warnings
from collections import Counter
from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import Callback, Trainer
from torch.autograd import DeviceType
from torch.profiler import ProfilerActivity, profile


def busy_seconds(work: Callable[[], object]) -> float:
    """The time that the GPU spends in kernels and copies during `work`."""
    with profile(activities=[ProfilerActivity.CUDA]) as profiler:
        work()
        torch.cuda.synchronize()
    return _device_seconds(profiler)


def _device_seconds(profiler: Any) -> float:
    events = [e for e in profiler.events() if e.device_type == DeviceType.CUDA and not e.is_user_annotation]
    if not events:
        raise RuntimeError("the profiler saw no work on the GPU. It may lack the permission to look.")
    return sum(event.time_range.elapsed_us() for event in events) / 1e6


class BusyTime(Callback):
    """The GPU's working time for each pair of a one-epoch fit."""

    seconds_per_pair: float

    def on_train_start(self, *_: Any) -> None:
        self._pairs = 0
        self._profiler = profile(activities=[ProfilerActivity.CUDA])
        self._profiler.start()

    def on_train_batch_start(self, trainer: Trainer, module: Any, batch: Any, index: int) -> None:
        self._pairs += module.count(batch)

    def on_validation_start(self, *_: Any) -> None:
        torch.cuda.synchronize()
        self._profiler.stop()
        self.seconds_per_pair = _device_seconds(self._profiler) / self._pairs


class Waits(Callback):
    """Counts, by line of code, the calls that make the host wait during steps 3 to 8."""

    def __init__(self) -> None:
        self.places: Counter[str] = Counter()
        self._catcher: Any = None

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == 2:
            self._catcher = warnings.catch_warnings(record=True)
            self._caught = self._catcher.__enter__()
            warnings.simplefilter("always")
            torch.cuda.set_sync_debug_mode("warn")
        elif trainer.global_step == 8:
            self._stop()

    def _stop(self, *_: Any) -> None:
        if self._catcher:
            torch.cuda.set_sync_debug_mode("default")
            self._catcher.__exit__(None, None, None)
            self._catcher = None
            waits = [each for each in self._caught if "called a synchronizing" in str(each.message)]
            self.places.update(f"{each.filename}:{each.lineno}" for each in waits)

    on_validation_start = on_exception = _stop  # type: ignore[assignment]
