"""The model folder: JSON, safetensors and a tokenizer. No pickle, and no path to elsewhere."""

from __future__ import annotations

import hashlib
import json
import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import safetensors.numpy

from mgcnn import __version__
from mgcnn.errors import InputError
from mgcnn.files.folders import read_config, reading, replace_folder, require_config, require_replaceable
from mgcnn.inference.decision import Calibration
from mgcnn.inference.stored import StoredModel, TorchModel, check_settings, check_weights, require_torch
from mgcnn.task import Task
from mgcnn.vocabulary.subwords import HubTokenizer, load_tokenizer

if TYPE_CHECKING:
    from mgcnn.nn.network import Network, TextEncoder

FORMAT_VERSION = 4
CONFIG, WEIGHTS, METRICS = "config.json", "model.safetensors", "metrics.json"
TOKENIZER, HUB_TOKENIZER = "tokenizer.model", "tokenizer.json"
_MLFLOW_FILES = "MLmodel", "conda.yaml", "python_env.yaml", "requirements.txt", "code.zip", "mgcnn-*.whl"
_OTHER_FILES = TOKENIZER, HUB_TOKENIZER, *_MLFLOW_FILES


def check_output(folder: Path) -> None:
    """Refuse a place where saving would fail, or would destroy anything but an earlier model."""
    require_replaceable(Path(folder), _own_files, "model", (CONFIG, WEIGHTS, METRICS), _OTHER_FILES)


def save_model(model: TorchModel, folder: Path, extras: Callable[[Path], None] | None = None) -> None:
    """Write the folder whole or not at all. `extras` may add files before it is put in place."""
    write_folder(model.stored(), Path(folder), extras)


def load_model(folder: str | os.PathLike[str], *, trust_code: bool = False) -> TorchModel:
    model = read_folder(folder)
    network = build_network(model, trust_code)
    return TorchModel(network, model.tokenizer, model.task, model.calibration, model.metrics)


def write_folder(model: StoredModel, folder: Path, extras: Callable[[Path], None] | None = None) -> None:
    check_output(folder)
    try:
        check_settings(model.description, model.task, model.calibration)
        check_weights(model.weights)
    except ValueError as error:
        raise InputError(f"{folder} was not written, since the model is damaged ({error}).") from error
    tokenizer_file = HUB_TOKENIZER if isinstance(model.tokenizer, HubTokenizer) else TOKENIZER
    payload = {WEIGHTS: safetensors.numpy.save(model.weights), tokenizer_file: model.tokenizer.proto}
    config = {
        "format_version": _oldest_format(model.description),
        "mgcnn_version": __version__,
        "task": None if model.task is None else model.task.to_dict(),
        "calibration": asdict(model.calibration),
        "max_tokens": model.tokenizer.max_tokens,
        "network": model.description,
        "sha256": {name: hashlib.sha256(content).hexdigest() for name, content in payload.items()},
    }

    def fill(draft: Path) -> None:
        for name, content in (model.extras | payload).items():
            (draft / name).write_bytes(content)
        write_json(
            draft / METRICS, {name: value for name, value in model.metrics.items() if math.isfinite(value)}
        )
        write_json(draft / CONFIG, config)
        if extras is not None:
            extras(draft)
        write_json(draft / CONFIG, {**config, "files": sorted(path.name for path in draft.iterdir())})

    replace_folder(folder, fill)


def read_folder(folder: str | os.PathLike[str]) -> StoredModel:
    """Whether the weights fit the settings is checked by whatever then runs them."""
    folder = Path(folder).expanduser()
    require_config(folder / CONFIG, "a model folder", "fit")
    with _reading(folder / CONFIG):
        config = read_config(folder / CONFIG, "model", FORMAT_VERSION)
        description, vocab_size = config["network"], config["network"]["text"]["vocab_size"]
        task = None if config["task"] is None else Task.from_dict(config["task"])
        calibration = Calibration(**{name: float(value) for name, value in config["calibration"].items()})
        max_tokens, checksums = int(config["max_tokens"]), dict(config["sha256"])
        check_settings(description, task, calibration)
        if max_tokens < 1:
            raise ValueError("max_tokens is below 1")
        others = set(config.get("files", ())) - {CONFIG, METRICS, *checksums}
        extras = {path.name: path.read_bytes() for path in folder.iterdir() if _is_extra(path, others)}
    with _reading(folder / WEIGHTS) as path:
        weights = safetensors.numpy.load(_read_checked(path, checksums))
        check_weights(weights)
    with _reading(folder / (HUB_TOKENIZER if HUB_TOKENIZER in checksums else TOKENIZER)) as path:
        if path.name == HUB_TOKENIZER:
            require_torch("a model with a transformer")
        tokenizer = load_tokenizer(_read_checked(path, checksums), max_tokens)
        # Compiled scoring looks tokens up without checking their range.
        if tokenizer.vocab_size != vocab_size:
            raise ValueError("it doesn't fit the network")
    with _reading(folder / METRICS) as path:
        metrics = dict(json.loads(path.read_bytes()))
        if not all(map(math.isfinite, metrics.values())):
            raise ValueError("a metric is not finite")
    return StoredModel(description, weights, tokenizer, task, calibration, metrics, extras, folder)


def build_network(model: StoredModel, trust_code: bool) -> Network | TextEncoder:
    require_torch("running this model's definition")
    import torch

    from mgcnn.inference.assembly import assemble

    # Loading must not disturb the caller's random numbers.
    with _reading(model.source / CONFIG), torch.random.fork_rng(devices=[]):
        network = assemble(model.description, trust_code).float()  # whatever the default dtype
    with _reading(model.source / WEIGHTS):
        network.load_state_dict({name: torch.from_numpy(weight) for name, weight in model.weights.items()})
    return network.eval()


def write_json(path: Path, content: dict[str, Any]) -> None:
    path.write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", encoding="utf-8")


def _oldest_format(description: dict[str, Any]) -> int:
    """The first version that can hold this model, so that older releases open all that they can run."""
    settings = {*description, *description["text"]}
    if settings & {"idioms", "granularities"}:
        return 4
    if settings & {"typos_match", "scripts"} or "pooling" in description["text"].get("transformer", ()):
        return 3
    return 2 if settings & {"prior", "copies_match", "transformer"} else 1


def _reading(path: Path) -> AbstractContextManager[Path]:
    cure = "Copy the model folder again, or train it again."
    return reading(path.parent, path.name, cure, safetensors.SafetensorError)


def _read_checked(path: Path, checksums: dict[str, str]) -> bytes:
    content = path.read_bytes()
    if hashlib.sha256(content).hexdigest() != checksums[path.name]:
        raise ValueError(f"its checksum differs from the one in {CONFIG}")
    return content


def _is_extra(path: Path, names: set[str]) -> bool:
    """Never a link, through which saving the model again would copy a file from elsewhere."""
    return path.name in names and path.is_file() and not path.is_symlink()


def _own_files(folder: Path) -> list[str]:
    config = json.loads((folder / CONFIG).read_bytes())
    if "network" not in config:
        raise KeyError("network")
    return config["files"]
