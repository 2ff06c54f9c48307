"""A fit's settings, as MLflow shows them: parameters, datasets, a name and the main metrics."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path
from typing import Any

from mlflow.entities import Dataset, DatasetInput, InputTag
from mlflow.utils.mlflow_tags import MLFLOW_DATASET_CONTEXT

from mgcnn.evaluation.names import HEADLINES

VERSION_PARAM = "version.mgcnn"  # marks a run as one of our fits
_CONTEXTS = {"train": "training", "val": "validation", "test": "testing"}
_NOT_CHOICES = {
    *("output", "experiment", "run_name", "seed_everything", "ckpt_path", "trust_code", "data", "data.train"),
    *("data.root", "data.task", "data.num_workers", "trainer.enable_progress_bar", "init", "teacher"),
    *("model.encoder", "model.transformer"),
}
_LONGEST_VALUE = 30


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


def part_names(config: Mapping[str, Any]) -> dict[str, str]:
    """Such as `part.encoder: GPCNN`, since a column of the UI shows only the start of a class path."""
    settings, names = config["model"].get("init_args", {}), {}
    for name, value in settings.items():
        parts = value if isinstance(value, list) else [value]
        classes = [_class_name(part) for part in parts if isinstance(part, Mapping) and "class_path" in part]
        if name == "encoder" and settings.get("transformer"):
            classes.insert(0, "Transformer")
        if classes:
            names[f"part.{name}"] = "+".join(classes)
    return names


def datasets(config: Mapping[str, Any], summary: Mapping[str, Any]) -> list[DatasetInput]:
    """One for each split that has a fingerprint in the data module's `summary`."""
    settings, inputs = config["data"].get("init_args", {}), []
    for split, context in _CONTEXTS.items():
        if fingerprint := summary.get(f"{split}_fingerprint"):
            file = _first(settings.get(split) or settings.get("train"))
            name = Path(file).name if file else _class_name(config["data"])
            place = file or _first(settings.get("root"))
            if place and Path(place).expanduser().exists():
                kind, source = "local", json.dumps({"uri": str(Path(place).expanduser().resolve())})
            else:
                kind, source = "code", json.dumps({"tags": {"class": config["data"]["class_path"]}})
            rows = summary.get(f"{split}_pairs", summary.get(f"{split}_texts"))
            profile = json.dumps({"num_rows": rows})
            dataset = Dataset(f"{name} {split}", str(fingerprint)[:8], kind, source, profile=profile)
            inputs.append(DatasetInput(dataset, [InputTag(MLFLOW_DATASET_CONTEXT, context)]))
    return inputs


def run_name(config: Mapping[str, Any], choices: Iterable[tuple[str, object]]) -> str:
    """Such as `seed=0 TCN lr=0.01 pairs.csv`, from the settings and configs that the user chose.

    The UI shows about 22 characters, so what most often tells an experiment's runs apart comes first.
    """
    configs, changes = [], {}
    for key, value in choices:
        key = key.replace("init_args.", "").removesuffix(".class_path").removesuffix("+")
        if key == "config":
            configs += [] if str(value).lstrip().startswith("{") else [Path(str(value)).stem]
        elif key not in _NOT_CHOICES:
            changes[key] = f"{key.rpartition('.')[2]}={_short(str(value))}"
    encoder = part_names(config).get("part.encoder", "")
    implied = {config["experiment"], *(f"encoder-{part}" for part in encoder.lower().split("+"))}
    words = [
        f"seed={config['seed_everything']}",
        encoder,
        *changes.values(),
        *(name for name in configs if name not in implied),
        *(f"{key}={_short(config[key])}" for key in ("init", "teacher") if config.get(key)),
        _short(_first(config["data"].get("init_args", {}).get("train"))),
        "resumed" if config.get("ckpt_path") else "",
    ]
    return " ".join(filter(None, words))


def main_metrics(logged: Collection[str]) -> list[str]:
    """The task's main metric on the validation and test data, or for pretraining the loss."""
    headlines = [f"{split}_{name}" for name in dict.fromkeys(HEADLINES.values()) for split in ("val", "test")]
    return [name for name in headlines if name in logged] or ["val_loss"]


def _first(paths: object) -> str:
    """Data that was handed over in memory has no path."""
    first = paths[0] if isinstance(paths, list) and paths else paths
    return first if isinstance(first, str) else ""


def _class_name(part: Mapping[str, Any]) -> str:
    return str(part["class_path"]).rpartition(".")[2]


def _short(value: str) -> str:
    """A class or a file by its own name."""
    classes = re.findall(r"\b(?:[a-z_]\w*\.)+([A-Z]\w*[a-zA-Z])\b", value)
    text = "+".join(classes) or Path(value).name
    return text if len(text) <= _LONGEST_VALUE else f"{text[: _LONGEST_VALUE - 1]}…"
