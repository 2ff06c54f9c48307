"""`mgcnn.fit`: the fit of the command line, from Python."""

import inspect
import json
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from mgcnn import datamodules
from mgcnn.configs import read_yaml, resolve_config
from mgcnn.errors import InputError
from mgcnn.inference.matcher import Matcher
from mgcnn.training.config.devices import launches_others
from mgcnn.training.config.errors import as_mistakes
from mgcnn.training.config.parsing import TrainerConfig
from mgcnn.training.fitting import Fit
from mgcnn.training.interrupts import Interrupted
from mgcnn.training.isolation import isolated
from mgcnn.training.matching import MatchingModule
from mgcnn.training.settings import described

log = logging.getLogger(__name__)

Name = str | os.PathLike[str]


def fit(
    config: Name | Sequence[Name],
    train: Any = None,
    val: Any = None,
    test: Any = None,
    output: Name | None = None,
    settings: Mapping[str, Any] | None = None,
) -> Matcher | None:
    """Train, calibrate, measure and save a model in a tracked run, as `mgcnn fit` does.

    Args:
        config: A config's name or path, or a list of them with the overlays last.
        train: Labelled pairs: a path, a pandas `DataFrame`, a `datasets.Dataset` or a list of tuples.
        val: The same, to choose the best epoch and to calibrate. Without it, part of `train` is held out.
        test: The same, to measure the finished model once.
        output: Where the model folder goes. Without it, under mlruns/models/.
        settings: By the command line's names, such as `{"trainer.max_epochs": 5}`.

    Returns:
        The saved model, with its figures in `metrics`. Pretraining makes no matcher and returns None, as do
        all processes of a `torchrun` but the first.
    """
    configs = [os.fspath(name) for name in ([config] if isinstance(config, str | os.PathLike) else config)]
    given = {
        name: data for name, data in {"train": train, "val": val, "test": test}.items() if data is not None
    }
    in_memory = {name: data for name, data in given.items() if not isinstance(data, str | os.PathLike)}
    chosen = {name.removeprefix("--"): value for name, value in (settings or {}).items()}
    chosen |= {f"data.{name}": path for name, path in given.items() if name not in in_memory}
    chosen |= {} if output is None else {"output": output}

    with isolated(), as_mistakes("fit"):
        options, objects = _options(chosen)
        own_data = _in_place_of_corpus(configs) if train is not None else []
        argv = [*(f"--config={name}" for name in configs), *own_data, *options]
        parsed = TrainerConfig("fit", argv, objects)
        _give(parsed.datamodule, in_memory)
        if launches_others(parsed.trainer):
            raise InputError(
                "mgcnn.fit starts no other processes. For several devices, use the `mgcnn fit` command, or "
                "start this script with torchrun."
            )
        job = Fit(parsed)
        try:
            outcome = job.run()
        except Interrupted as stop:
            if job.latest_checkpoint:
                log.warning(
                    "To go on, add the setting %s.", json.dumps({"ckpt_path": str(job.latest_checkpoint)})
                )
            raise stop.as_builtin() from None
        if not (parsed.trainer.is_global_zero and isinstance(parsed.model, MatchingModule)):
            return None
        return Matcher.load(outcome.folder, trust_code=True) if outcome else parsed.model.to_matcher()


def _options(settings: Mapping[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The settings as arguments, and those of the trainer that only Python can give, such as a callback."""
    plain, objects = described(settings), {}
    for name in settings.keys() - plain.keys():
        group, _, argument = name.removesuffix("+").partition(".")
        if group != "trainer" or "." in argument:
            raise InputError(f"the setting {name} must be made of strings, numbers, lists and dicts.")
        objects[argument] = settings[name]
    return [
        f"--{name}={value if isinstance(value, str) else json.dumps(value)}" for name, value in plain.items()
    ], objects


def _in_place_of_corpus(configs: list[str]) -> list[str]:
    """Arguments that put the caller's pairs where a config names a bundled corpus, and keep its task."""
    contents = [read_yaml(resolve_config(name)) for name in configs]
    sections = [content.get("data") for content in contents if isinstance(content, dict)]
    paths = [
        section["class_path"] for section in sections if isinstance(section, dict) and "class_path" in section
    ]
    corpus = getattr(datamodules, paths[-1].removeprefix("mgcnn.datamodules."), None) if paths else None
    if corpus is None or "train" in inspect.signature(corpus).parameters:
        return []
    return ["--data=mgcnn.datamodules.PairFiles", f"--data.task={corpus().kind}"]


def _give(data: datamodules.TextDataModule, in_memory: dict[str, Any]) -> None:
    if isinstance(data, datamodules.PairFiles):
        data.sources.update(in_memory)
    elif in_memory:
        raise InputError(
            f"{type(data).__name__} takes no `{next(iter(in_memory))}` from memory. Give a path, or a config "
            "for your own pairs, such as paraphrase."
        )
