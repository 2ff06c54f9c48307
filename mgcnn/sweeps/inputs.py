"""Fingerprints of what a fit reads besides its settings, so that a sweep notices when any of it changes."""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

import yaml

from mgcnn.cache import checksum, dataset_revision, digest
from mgcnn.configs import parse_options, read_yaml, resolve_config
from mgcnn.errors import InputError
from mgcnn.files.hub import is_hub_source, parse_hub_source
from mgcnn.files.streams import split_sheet
from mgcnn.sweeps.file import Trial
from mgcnn.tracking.settings import flatten
from mgcnn.tracking.store import runs_folder
from mgcnn.vocabulary.vectors.sources import vectors_fingerprint

_READS = ("data", "model", "vectors", "teacher", "init", "ckpt_path")  # other settings' paths are written to
_CLASS_PATH = re.compile(r"([\w.]+)\.[A-Z]\w*")


def with_inputs(trials: list[Trial]) -> list[Trial]:
    """The trials, with `place.inputs` filled in."""
    written = {runs_folder().resolve(), *(trial.output.resolve() for trial in trials if trial.output)}

    @cache
    def fingerprint(section: str, name: str) -> str | None:
        with suppress(InputError, OSError):  # the fit itself reports what it can't read
            if section in _READS and (path := Path(split_sheet(name)[0]).expanduser()).exists():
                return _content(path.resolve(), written)
            return _elsewhere(section, name)
        return None

    def inputs(trial: Trial) -> dict[str, str]:
        found = {}
        for key, value in _settings(trial.arguments).items():
            names = [
                name for name in (value if isinstance(value, list) else [value]) if isinstance(name, str)
            ]
            if any(prints := [fingerprint(key.partition(".")[0], name) for name in names if name]):
                found[digest(names)] = digest(prints)
        return found

    return [replace(trial, place=replace(trial.place, inputs=inputs(trial))) for trial in trials]


def _settings(arguments: Sequence[str]) -> dict[str, Any]:
    """As the fit will read them: a later value replaces an earlier one."""
    settings: dict[str, Any] = {}
    for key, text in parse_options(arguments):
        key = key.replace(".init_args", "").removesuffix(".class_path")
        key += str(len(settings)) if key.endswith("+") else ""  # adds to a list, and so replaces nothing
        value: Any = text
        with suppress(InputError, yaml.YAMLError):
            if text == "null" or text.startswith(("[", "{")):
                value = yaml.safe_load(text)
            elif key == "config" or text.endswith((".yaml", ".yml")):
                value = read_yaml(resolve_config(text))
        settings |= flatten(value, "" if key == "config" else key)
    return settings


def _content(path: Path, written: set[Path]) -> str | None:
    """Of a file or a folder, less hidden files and what the sweep itself writes there."""
    if not path.is_dir():
        return checksum(path) if path.is_file() else None  # reading a pipe would empty it
    children = [child for child in sorted(path.iterdir()) if not child.name.startswith((".", "__pycache__"))]
    prints = {child.name: _content(child, written) for child in children if child not in written}
    return digest(prints) if (prints := {name: value for name, value in prints.items() if value}) else None


def _elsewhere(section: str, name: str) -> str | None:
    """The revision of a model or data set on the Hub, or the source file of a user's own class."""
    if section in ("vectors", "teacher"):
        return vectors_fingerprint(name)
    if section == "data" and is_hub_source(name):
        return dataset_revision(parse_hub_source(name)[0])
    if module := _CLASS_PATH.fullmatch(name):
        files = (Path(folder, f"{module[1].replace('.', '/')}.py") for folder in ("", *sys.path))
        return next((checksum(file) for file in files if file.is_file()), None)
    return None
