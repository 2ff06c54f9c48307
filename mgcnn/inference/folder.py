"""The model folder: JSON, safetensors and a SentencePiece model. No pickle, and no path to elsewhere."""

import hashlib
import json
import math
import os
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import safetensors.torch
import torch

from mgcnn import __version__
from mgcnn.errors import InputError
from mgcnn.files.folders import replace_folder, require_replaceable
from mgcnn.inference.assembly import assemble, describe
from mgcnn.inference.decision import Calibration
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.task import Task
from mgcnn.vocabulary.tokenizer import Tokenizer

FORMAT_VERSION = 1
CONFIG, WEIGHTS, TOKENIZER, METRICS = "config.json", "model.safetensors", "tokenizer.model", "metrics.json"
_LARGEST = 1e6  # far above any trained value, and far below what overflows


@dataclass
class SavedModel:
    network: Network | TextEncoder
    tokenizer: Tokenizer
    task: Task | None = None  # None for a pretrained encoder
    calibration: Calibration = field(default_factory=Calibration)
    metrics: dict[str, float] = field(default_factory=dict)


def check_output(folder: Path) -> None:
    """Refuse a place where saving would fail, or would destroy anything but an earlier model."""
    require_replaceable(Path(folder), _own_files, "model")


def save_model(model: SavedModel, folder: Path, extras: Callable[[Path], None] | None = None) -> None:
    """Write the folder whole or not at all. `extras` may add files before it is put in place."""
    check_output(folder)
    try:
        _check_settings(model.network, model.task, model.calibration)
        _check_weights(model.network)
    except ValueError as error:
        raise InputError(f"{folder} was not written, since the model is damaged ({error}).") from error
    weights = {
        name: tensor.detach().cpu().contiguous() for name, tensor in model.network.state_dict().items()
    }
    payload = {WEIGHTS: safetensors.torch.save(weights), TOKENIZER: model.tokenizer.proto}
    config = {
        "format_version": FORMAT_VERSION,
        "mgcnn_version": __version__,
        "task": None if model.task is None else model.task.to_dict(),
        "calibration": asdict(model.calibration),
        "max_tokens": model.tokenizer.max_tokens,
        "network": describe(model.network),
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in payload.items()},
    }

    def fill(draft: Path) -> None:
        for name, content in payload.items():
            (draft / name).write_bytes(content)
        write_json(
            draft / METRICS, {name: value for name, value in model.metrics.items() if math.isfinite(value)}
        )
        write_json(draft / CONFIG, config)
        if extras is not None:
            extras(draft)
        write_json(draft / CONFIG, {**config, "files": sorted(path.name for path in draft.iterdir())})

    replace_folder(Path(folder), fill)


def load_model(folder: str | os.PathLike[str], *, trust_code: bool = False) -> SavedModel:
    folder = Path(folder).expanduser()
    if not (folder / CONFIG).is_file():
        problem = f"it has no {CONFIG}" if folder.is_dir() else "there is no such folder"
        raise InputError(f"{folder} is not a model folder: {problem}. Give the --output of `mgcnn fit`.")
    reading = CONFIG
    try:
        config = _read_config(folder)
        with torch.random.fork_rng(devices=[]):  # loading must not disturb the caller's random numbers
            network = assemble(config["network"], trust_code).float()  # whatever the default dtype
        task = None if config["task"] is None else Task.from_dict(config["task"])
        calibration = Calibration(**{name: float(value) for name, value in config["calibration"].items()})
        max_tokens, checksums = int(config["max_tokens"]), dict(config["sha256"])
        _check_settings(network, task, calibration)
        if max_tokens < 1:
            raise ValueError("max_tokens is below 1")
        reading = TOKENIZER
        tokenizer = Tokenizer(_read_checked(folder / TOKENIZER, checksums), max_tokens)
        # Compiled scoring looks tokens up without checking their range.
        if tokenizer.vocab_size != config["network"]["text"]["vocab_size"]:
            raise ValueError("it doesn't fit the network")
        reading = WEIGHTS
        network.load_state_dict(safetensors.torch.load(_read_checked(folder / WEIGHTS, checksums)))
        _check_weights(network)
        reading = METRICS
        metrics = dict(json.loads((folder / METRICS).read_bytes()))
        if not all(map(math.isfinite, metrics.values())):
            raise ValueError("a figure is not finite")
    except InputError as error:
        raise InputError(f"{folder}: {error}") from error
    except (OSError, ValueError, OverflowError, KeyError, TypeError, AttributeError, RuntimeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(
            f"{folder / reading} is damaged ({reason}). Copy the model folder again, or train it again."
        ) from error
    return SavedModel(network.eval(), tokenizer, task, calibration, metrics)


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _check_settings(network: Network | TextEncoder, task: Task | None, calibration: Calibration) -> None:
    json.dumps([describe(network), task and task.to_dict()], allow_nan=False)
    if isinstance(network, Network) and (task is None or task.outputs != network.outputs):
        raise ValueError("the task doesn't fit the network")
    if not (0 < calibration.scale < _LARGEST > abs(calibration.shift) and 0 <= calibration.threshold <= 1):
        raise ValueError(f"{calibration} is out of range")


def _check_weights(network: Network | TextEncoder) -> None:
    for name, weight in network.state_dict().items():
        if not (weight.abs() < _LARGEST).all():
            raise ValueError(f"{name} is not finite, or out of range")


def _read_config(folder: Path) -> dict[str, Any]:
    config = json.loads((folder / CONFIG).read_bytes())
    if config["format_version"] > FORMAT_VERSION:
        raise InputError(
            f"the model has format version {config['format_version']}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade mgcnn."
        )
    return config


def _read_checked(path: Path, checksums: dict[str, str]) -> bytes:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != checksums[path.name]:
        raise ValueError(f"its checksum differs from the one in {CONFIG}")
    return content


def _own_files(folder: Path) -> list[str]:
    config = json.loads((folder / CONFIG).read_bytes())
    return config["files"] if "network" in config else []
