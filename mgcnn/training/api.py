"""`mgcnn.fit`."""

import inspect
import logging
import os
from collections.abc import Mapping, Sequence
from typing import Any

from jsonargparse import Namespace

from mgcnn import datamodules
from mgcnn.configs import read_yaml, resolve_config
from mgcnn.errors import InputError
from mgcnn.inference.matcher import Matcher
from mgcnn.training import fitting
from mgcnn.training.checkpoints import saved_config
from mgcnn.training.config import FitConfig
from mgcnn.training.config.devices import launches_others
from mgcnn.training.config.errors import as_input_errors
from mgcnn.training.config.parsing import build_config, new_parser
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
        The saved model, with its `metrics`. Pretraining makes no matcher and returns None, as do all
        processes of a `torchrun` but the first.
    """
    configs = [os.fspath(name) for name in ([config] if isinstance(config, str | os.PathLike) else config)]
    given = {"data.train": train, "data.val": val, "data.test": test, "output": output}
    settings = {name.removeprefix("--"): value for name, value in (settings or {}).items()}
    settings |= {name: value for name, value in given.items() if value is not None}
    with isolated(), as_input_errors():
        job = read_config(configs, settings)
        if launches_others(job.trainer):
            raise InputError(
                "mgcnn.fit starts no other processes. For several devices, use the `mgcnn fit` command, or "
                "start this script with torchrun."
            )
        try:
            outcome = fitting.fit(job)
        except Interrupted as stop:
            if stop.checkpoint:
                log.warning("To go on, add the setting %s.", {"ckpt_path": stop.checkpoint})
            raise stop.as_builtin() from None
        if not (job.trainer.is_global_zero and isinstance(job.model, MatchingModule)):
            return None
        return Matcher.load(outcome.folder, trust_code=True) if outcome else job.model.to_matcher()


def read_config(configs: Sequence[str], settings: Mapping[str, Any]) -> FitConfig:
    """A checkpoint's own config, then `configs`, then `settings`. Later ones win."""
    parser = new_parser()
    parsed = parser.get_defaults()

    def add(layer: Mapping[str, Any]) -> Namespace:
        return parser.parse_object(dict(layer), parsed, defaults=False, _skip_validation=True)

    parsed = add(saved_config(settings["ckpt_path"]) if settings.get("ckpt_path") else {})
    for name in configs:
        parsed = add(read_yaml(resolve_config(name)) or {})
    corpus = getattr(datamodules, parsed.get("data.class_path", "").removeprefix("mgcnn.datamodules."), None)
    if corpus and "data.train" in settings and "train" not in inspect.signature(corpus).parameters:
        parsed = add({"data": {"class_path": "PairFiles", "init_args": {"task": corpus().kind}}})

    plain, objects = _without_objects(settings)
    for name, value in plain.items():
        owner, _, leaf = name.replace(".init_args", "").rpartition(".")
        items = owner and (parsed.get(owner) or parsed.get(owner.replace(".", ".init_args.")))
        if items and isinstance(items, list):  # a setting of the latest callback or channel
            items[-1][f"init_args.{leaf}"] = value
        else:
            parsed = add({name: value})
    choices = [*(("config", name) for name in configs), *plain.items()]
    return build_config(parser, parser.parse_object(parsed), choices, objects)


def _without_objects(settings: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, dict[str, Any]]]:
    """Rows in memory and such objects as callbacks go to their constructors, and are not recorded."""
    objects: dict[str, dict[str, Any]] = {"data": {}, "trainer": {}}
    for split in ("train", "val", "test"):
        source = settings.get(f"data.{split}")
        if not all(
            isinstance(path, str | os.PathLike | None)
            for path in (source if isinstance(source, list) else [source])
        ):
            objects["data"][split] = source
    plain = described({**settings, **{f"data.{split}": None for split in objects["data"]}})
    for name in settings.keys() - plain.keys():
        group, _, argument = name.removesuffix("+").partition(".")
        if group != "trainer" or "." in argument:
            raise InputError(f"the setting {name} must be made of strings, numbers, lists and dicts.")
        objects[group][argument] = settings[name]
    return plain, objects
