"""Reads a sweep file into the fits that it asks for."""

import itertools
import json
import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mgcnn.cache import digest
from mgcnn.configs import parse_options, read_yaml, resolve_config
from mgcnn.errors import InputError
from mgcnn.sweeps.positions import SweepPosition

_VARIABLE = re.compile(r"\$\{([^{}]+)\}")
_SEED = "${seed}"
_SET_BY_SWEEP = {"experiment": "`experiment`", "seed_everything": "`seeds`", "run_name": "the grid"}


@dataclass(frozen=True)
class Trial:
    """One fit: a cell of the grid, with one seed."""

    name: str
    place: SweepPosition
    arguments: list[str]  # for `mgcnn fit`, but for the experiment
    output: Path | None


@dataclass(frozen=True)
class Sweep:
    name: str
    experiment: str
    trials: list[Trial]  # seed by seed, so that a sweep cut short has every cell
    source: str


@dataclass(frozen=True)
class _Variant:
    label: str
    title: str  # in a run's name
    configs: list[str]
    settings: dict[str, Any]


def read_sweep(path: Path, overrides: Sequence[str] = ()) -> Sweep:
    """`overrides` are further arguments for every fit, and win over the file."""
    spec = read_yaml(path)
    try:
        _check_keys(spec, ("experiment", "configs", "settings", "seeds", "grid"), "a sweep")
        trials = _trials(path.stem, spec, overrides)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return Sweep(path.stem, str(spec.get("experiment") or path.stem), trials, path.read_text("utf-8"))


def _trials(name: str, spec: dict[str, Any], overrides: Sequence[str]) -> list[Trial]:
    base = _variant("", spec)
    grid = _typed(spec, "grid", dict, "a mapping of axes")
    axes = {str(axis): _axis(str(axis), values) for axis, values in grid.items()}
    seeds = spec.get("seeds", [0])
    if not (isinstance(seeds, list) and seeds and all(type(seed) is int for seed in seeds)):
        raise InputError("`seeds` must be a list of whole numbers, such as [0, 1, 2].")

    cells = []
    for variants in itertools.product(*axes.values()):
        cell = {axis: variant.label for axis, variant in zip(axes, variants, strict=True)}
        # The UI cuts a name short, so it leaves out the axes that have one value.
        words = [
            variant.title for variant, axis in zip(variants, axes.values(), strict=True) if len(axis) > 1
        ]
        cells.append((cell, words, *_recipe([base, *variants], overrides, cell)))
    trials = [
        _trial(SweepPosition(name, cell, position, recipe, seed), words, arguments)
        for seed in dict.fromkeys(seeds)
        for position, (cell, words, arguments, recipe) in enumerate(cells)
    ]
    outputs = [trial.output for trial in trials if trial.output]
    if len(set(outputs)) < len(outputs):
        raise InputError("runs would overwrite each other's `output`. Put ${seed} and each ${AXIS} in it.")
    return trials


def _trial(place: SweepPosition, words: list[str], arguments: list[str]) -> Trial:
    name = " ".join([f"seed={place.seed}", *words])
    arguments = [argument.replace(_SEED, str(place.seed)) for argument in arguments]
    arguments += [f"--seed_everything={place.seed}", f"--run_name={name}"]
    output = dict(parse_options(arguments)).get("output", "null")
    return Trial(name, place, arguments, None if output == "null" else Path(output).expanduser())


def _recipe(
    variants: list[_Variant], overrides: Sequence[str], cell: dict[str, str]
) -> tuple[list[str], str]:
    """A cell's arguments, with ${seed} still in them, and their digest."""
    overridden = dict(parse_options(overrides))
    settings: dict[str, str] = {}
    for variant in variants:
        for key, value in variant.settings.items():
            settings.pop(key, None)  # order matters to `fit`, so a repeated key moves to the end
            if key not in overridden:
                settings[key] = _text(value)
    for key, source in _SET_BY_SWEEP.items():
        if key in settings or key in overridden:
            raise InputError(f"`{key}` can't be a setting: a sweep takes it from {source} in its file.")

    names = {**cell, "seed": _SEED}
    configs = [resolve_config(_expand(name, names)) for variant in variants for name in variant.configs]
    options = [_expand(f"--{key}={value}", names) for key, value in settings.items()]
    options += [_expand(override, names) for override in overrides]
    contents = [read_yaml(config) for config in configs]
    arguments = [*(f"--config={config}" for config in configs), *_inherited_output(contents, names), *options]
    files = [Path(value) for _, value in parse_options(options) if value.endswith((".yaml", ".yml"))]
    return arguments, digest(contents + [read_yaml(file) for file in files if file.is_file()], options)


def _inherited_output(configs: list[Any], names: dict[str, str]) -> list[str]:
    """A config's own `output` as an option, so that it is expanded and checked like a setting."""
    outputs = [config["output"] for config in configs if isinstance(config, dict) and "output" in config]
    return [_expand(f"--output={outputs[-1]}", names)] if outputs and outputs[-1] else []


def _axis(name: str, values: object) -> list[_Variant]:
    if isinstance(values, list) and values:
        labels = [_text(value).removeprefix("mgcnn.nn.") for value in values]
        variants = [
            _Variant(label, f"{name.rpartition('.')[2]}={label}", [], {name: value})
            for label, value in zip(labels, values, strict=True)
        ]
    elif isinstance(values, dict) and values:
        for label, spec in values.items():
            _check_keys(spec or {}, ("configs", "settings"), f"the variant {label!r} of {name}")
        variants = [_variant(_text(label), spec or {}) for label, spec in values.items()]
    else:
        raise InputError(f"the axis {name} must be a list of values, or a mapping of named variants.")
    if len({variant.label for variant in variants}) < len(variants):
        raise InputError(f"the axis {name} has the same value twice.")
    return variants


def _variant(label: str, spec: dict[str, Any]) -> _Variant:
    configs = _typed(spec, "configs", list, "a list, such as [msrp-paper]")
    settings = _typed(spec, "settings", dict, "a mapping, such as {model.lr: 0.001}")
    return _Variant(label, label, [str(config) for config in configs], settings)


def _typed(spec: dict[str, Any], key: str, kind: type, description: str) -> Any:
    value = spec.get(key) or kind()
    if not isinstance(value, kind):
        raise InputError(f"`{key}` must be {description}.")
    return value


def _check_keys(spec: object, allowed: tuple[str, ...], what: str) -> None:
    expected = f"{what} is a mapping with the keys {', '.join(allowed)}"
    if not isinstance(spec, dict):
        raise InputError(f"{expected}.")
    if unknown := [key for key in spec if key not in allowed]:
        raise InputError(f"{unknown[0]!r} is unknown: {expected}.")


def _expand(text: str, names: dict[str, str]) -> str:
    def lookup(match: re.Match[str]) -> str:
        value = names.get(match[1], os.environ.get(match[1]))
        if value is None:
            raise InputError(f"{text} needs the environment variable {match[1]}, which is not set.")
        return value

    return _VARIABLE.sub(lookup, text)


def _text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, default=str)
