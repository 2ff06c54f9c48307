"""What MLflow is told about a run."""

import platform
from argparse import Namespace
from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.loggers import Logger

from mgcnn import __version__
from mgcnn.tracking.run import Run

_LIBRARIES = ("torch", "lightning", "torchmetrics", "mlflow", "datasets", "sentencepiece", "numpy")


class RunLogger(Logger):
    """Lets the trainer and any callback write to a run. Whoever started the run ends it."""

    def __init__(self, run: Run | None) -> None:
        super().__init__()
        self._run = run  # None but on rank 0

    @property
    def name(self) -> str:
        return "mlflow"

    @property
    def version(self) -> str | None:
        return self._run.id if self._run else None

    def log_metrics(self, metrics: dict[str, float], step: int | None = None) -> None:
        if self._run:
            self._run.log_metrics(metrics, step or 0)

    def log_hyperparams(self, params: dict[str, Any] | Namespace, *args: Any, **kwargs: Any) -> None:
        if self._run:
            self._run.log_params(flatten(params if isinstance(params, dict) else vars(params)))


def flatten(settings: Any, key: str = "") -> dict[str, Any]:
    """Settings under the names that the command line gives them, such as `model.encoder.blocks`."""
    if isinstance(settings, list) and any(isinstance(item, Mapping) for item in settings):
        settings = dict(enumerate(settings))
    if not isinstance(settings, Mapping):
        return {key: settings}
    flat: dict[str, Any] = {}
    for name, value in settings.items():
        inner = key if name in ("class_path", "init_args") else f"{key}.{name}".removeprefix(".")
        flat |= flatten(value, inner)
    return flat


def environment(trainer: Trainer) -> dict[str, object]:
    device = trainer.strategy.root_device
    return {
        "world_size": trainer.world_size,
        "devices": trainer.num_devices,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "precision": trainer.precision,
        "threads": torch.get_num_threads(),
        "version.mgcnn": __version__,
        "version.python": platform.python_version(),
        **{f"version.{name}": version(name) for name in _LIBRARIES},
    }
