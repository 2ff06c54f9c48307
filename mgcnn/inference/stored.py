"""A model in its two forms: with a PyTorch network, and as plain data, which needs no torch."""

from __future__ import annotations

import importlib.util
import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mgcnn.errors import InputError
from mgcnn.inference.decision import Calibration
from mgcnn.task import Task
from mgcnn.vocabulary.tokenizer import Tokenizer

if TYPE_CHECKING:
    from mgcnn.nn.network import Network, TextEncoder

_LARGEST = 1e6  # far above any trained value, and far below what overflows


@dataclass
class TorchModel:
    network: Network | TextEncoder
    tokenizer: Tokenizer
    task: Task | None = None  # None for a pretrained encoder
    calibration: Calibration = field(default_factory=Calibration)
    metrics: dict[str, float] = field(default_factory=dict)

    def stored(self) -> StoredModel:
        """On a CPU, the two share their weights."""
        from mgcnn.inference.assembly import describe

        weights = {
            name: (tensor.float() if tensor.is_floating_point() else tensor).cpu().contiguous().numpy()
            for name, tensor in self.network.state_dict().items()
        }
        description = describe(self.network)
        return StoredModel(description, weights, self.tokenizer, self.task, self.calibration, self.metrics)


@dataclass
class StoredModel:
    description: dict[str, Any]  # as `assembly.describe` gives it
    weights: dict[str, np.ndarray]
    tokenizer: Tokenizer
    task: Task | None
    calibration: Calibration
    metrics: dict[str, float]
    extras: dict[str, bytes] = field(default_factory=dict)  # a folder's other files, such as MLflow's
    source: Path = Path()  # the folder, for messages


def check_settings(description: dict[str, Any], task: Task | None, calibration: Calibration) -> None:
    json.dumps([description, task and task.to_dict()], allow_nan=False)
    if description.get("outputs") != (task and task.outputs) and "head" in description:
        raise ValueError("the task doesn't fit the network")
    scale, shift, threshold = calibration.scale, calibration.shift, calibration.threshold
    if not (0 < scale < _LARGEST and abs(shift) < _LARGEST and 0 <= threshold <= 1):
        raise ValueError(f"{calibration} is out of range")
    if not abs(description.get("prior", 0)) < _LARGEST:
        raise ValueError("the prior is out of range")
    scripts = description.get("scripts", [])
    if not (isinstance(scripts, list) and all(isinstance(name, str) for name in scripts)):
        raise ValueError("the scripts are not a list of names")


def check_weights(weights: dict[str, np.ndarray]) -> None:
    for name, weight in weights.items():
        if not -_LARGEST < float(weight.min(initial=0)) <= float(weight.max(initial=0)) < _LARGEST:
            raise ValueError(f"{name} is not finite, or out of range")


def require_torch(purpose: str) -> None:
    if importlib.util.find_spec("torch") is None:
        raise InputError(f"{purpose} needs PyTorch. Install mgcnn with all its dependencies.")
