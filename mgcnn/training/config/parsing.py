"""From configs and settings to a `FitConfig`, with the parser of LightningCLI."""

import sys
from collections.abc import Mapping
from typing import Any

import yaml
from jsonargparse import Namespace
from lightning.pytorch import Trainer, seed_everything
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.cli import LightningArgumentParser

from mgcnn.errors import InputError
from mgcnn.training.callbacks.progress import EpochBar
from mgcnn.training.config import FitConfig, devices

_TRAINER_DEFAULTS = {
    "devices": 1,
    "max_epochs": 10,
    "logger": False,  # a fit adds its MLflow run to any that are given
    "enable_checkpointing": False,  # and keeps its own checkpoint
    "enable_model_summary": False,
    "enable_autolog_hparams": False,
    "num_sanity_val_steps": 0,
    "use_distributed_sampler": False,
    "default_root_dir": "mlruns",
}


def new_parser(**options: Any) -> LightningArgumentParser:
    parser = LightningArgumentParser(exit_on_error=False, **options)
    parser.add_argument("-c", "--config", action="config", help="A bundled config's name, or a YAML file.")
    skipped: set[str | int] = {"trainer", "resolved", "choices"}
    parser.add_class_arguments(
        FitConfig, skip=skipped, instantiate=False, fail_untyped=False, sub_configs=True
    )
    parser.add_lightning_class_args(Trainer, "trainer")
    parser.set_defaults({f"trainer.{name}": value for name, value in _TRAINER_DEFAULTS.items()})
    for name in ("vectors", "init", "trust_code"):
        parser.link_arguments(name, f"model.init_args.{name}")
    return parser


def build_config(
    parser: LightningArgumentParser,
    parsed: Namespace,
    choices: list[tuple[str, Any]],
    objects: Mapping[str, dict[str, Any]] | None = None,
) -> FitConfig:
    """`objects` has further arguments for "data" and "trainer" that no YAML can hold, such as a DataFrame."""
    objects = objects or {"data": {}, "trainer": {}}
    devices.follow_torchrun(parsed.trainer)
    if (seed := parsed.seed_everything) is not False:
        parsed.seed_everything = seed_everything(None if seed is True else seed, workers=True)
    resolved = yaml.safe_load(parser.dump(parsed, skip_none=False))
    parsed.data.dict_kwargs = parsed.data.get("dict_kwargs", {}) | objects["data"]
    built = parser.instantiate(parsed)
    built.model.check_data(built.data)
    built.trainer = _trainer(built.trainer, objects["trainer"])
    return FitConfig(**{name: built[name] for name in resolved}, resolved=resolved, choices=choices)


def _trainer(settings: Namespace, objects: dict[str, Any]) -> Trainer:
    if unknown := objects.keys() - settings.keys():
        raise InputError(f"the trainer has no setting {min(unknown)!r}.")
    callbacks = devices.as_list(settings.callbacks) + devices.as_list(objects.get("callbacks"))
    settings.update(Namespace(objects | {"callbacks": callbacks}))
    if not any(isinstance(callback, ProgressBar) for callback in callbacks):
        settings.enable_progress_bar = settings.enable_progress_bar is not False and sys.stderr.isatty()
        settings.callbacks = (
            [EpochBar(refresh_rate=10), *callbacks] if settings.enable_progress_bar else callbacks
        )
    if any(isinstance(callback, Checkpoint) for callback in callbacks):
        settings.enable_checkpointing = True
    return devices.placed_trainer(settings)
