"""The LightningCLI behind `fit`, `validate` and `test`: from arguments to a trainer, a module and data."""

import argparse
import json
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml
from jsonargparse.typing import PositiveInt
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import Checkpoint, ProgressBar
from lightning.pytorch.cli import LightningArgumentParser, LightningCLI

from mgcnn.configs import read_yaml, resolve_config
from mgcnn.datamodules import PairDataModule, TextDataModule
from mgcnn.errors import InputError
from mgcnn.training import checkpoints
from mgcnn.training.base import TextModule
from mgcnn.training.callbacks.progress import EpochBar
from mgcnn.training.config import devices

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

_SETTINGS: dict[str, tuple[Any, Any, str]] = {
    "output": (str | None, None, "Where the model folder goes. Without it, under mlruns/models/."),
    "vectors": (str | None, None, "Starting word vectors: a file, or the name of a Hugging Face model."),
    "init": (str | None, None, "A model folder: fit starts from it, and validate and test measure it."),
    "teacher": (str | None, None, "A model folder or a Hugging Face cross-encoder that labels more pairs."),
    "trust_code": (bool, False, "Let the folders in --init and --teacher name classes from outside mgcnn."),
    "ckpt_path": (str | None, None, "A checkpoint: fit resumes it, and validate and test measure it."),
    "experiment": (str, "mgcnn", "The MLflow experiment."),
    "run_name": (str | None, None, "The MLflow run's name."),
    "monitor": (str | None, None, "The validation figure that picks the best epoch. Null suits the task."),
    "patience": (PositiveInt | None, 3, "Stop after this many validations without a new best. Null: never."),
    "checkpoint_every_n_steps": (PositiveInt, 2000, "Besides the checkpoints at the ends of epochs."),
}


class TrainerConfig(LightningCLI):
    """Parses and builds, but runs nothing. All three commands take the same settings."""

    model: TextModule
    datamodule: TextDataModule

    def __init__(self, command: str, argv: list[str], objects: dict[str, Any] | None = None) -> None:
        """`objects` are further arguments for the trainer, which have no spelling in a config."""
        self.command, self.argv, self._objects = command, argv, objects or {}
        super().__init__(
            TextModule,
            TextDataModule,
            subclass_mode_model=True,
            subclass_mode_data=True,
            save_config_callback=None,
            seed_everything_default=0,
            trainer_defaults=_TRAINER_DEFAULTS,
            parser_kwargs={
                "prog": f"mgcnn {command}",
                "usage": "%(prog)s --config NAME_OR_FILE [--config OVERLAY ...] [--KEY VALUE ...]",
                "description": "`mgcnn configs` lists the bundled configs. Later arguments win.",
                "exit_on_error": False,
                "dump_header": None,
            },
            args=argv,
            run=False,
            auto_configure_optimizers=False,
            load_from_checkpoint_support=False,
        )

    def add_arguments_to_parser(self, parser: LightningArgumentParser) -> None:
        for name, (kind, default, purpose) in _SETTINGS.items():
            parser.add_argument(f"--{name}", type=kind, default=default, help=purpose)
        for name in ("vectors", "init", "trust_code"):
            parser.link_arguments(name, f"model.init_args.{name}")

    def parse_arguments(self, parser: LightningArgumentParser, args: Any) -> None:
        self.config = parser.parse_args([*_checkpoint_config(self.command, args), *_with_config_paths(args)])

    def before_instantiate_classes(self) -> None:
        devices.follow_torchrun(self.config.trainer)

    def instantiate_trainer(self, **kwargs: Any) -> Trainer:
        settings = self.config_init.trainer
        for name, value in self._objects.items():
            if name not in settings:
                raise InputError(f"the trainer has no setting {name!r}.")
            settings[name] = (
                [*devices.as_list(settings[name]), *devices.as_list(value)] if name == "callbacks" else value
            )
        callbacks = devices.as_list(settings.callbacks)
        if not any(isinstance(callback, ProgressBar) for callback in callbacks):
            kwargs["enable_progress_bar"] = settings.enable_progress_bar is not False and sys.stderr.isatty()
            callbacks = [EpochBar(), *callbacks] if kwargs["enable_progress_bar"] else callbacks
        if any(isinstance(callback, Checkpoint) for callback in callbacks):
            kwargs["enable_checkpointing"] = True
        return super().instantiate_trainer(
            callbacks=callbacks, **devices.for_this_machine(settings), **kwargs
        )

    def after_instantiate_classes(self) -> None:
        devices.check_processes(self.trainer)
        data, teacher = self.datamodule, self.config.teacher
        if isinstance(data, PairDataModule):
            data.vectors, data.trust_code = self.model.vectors, self.model.trust_code
            data.teacher = teacher if self.command == "fit" else None
        elif teacher:
            raise InputError(f"--teacher labels pairs, and {type(data).__name__} holds none.")

    def resolved(self) -> dict[str, Any]:
        """The whole config in plain values, defaults included."""
        return yaml.safe_load(self.parser.dump(self.config, skip_none=False))


def _with_config_paths(argv: list[str]) -> Iterator[str]:
    """Bundled configs are named without a path."""
    arguments = iter(argv)
    for argument in arguments:
        flag, equals, name = argument.partition("=")
        if flag in ("-c", "--config"):
            if not (name := name if equals else next(arguments, "")):
                raise InputError(f"{flag} needs a file or a name. `mgcnn configs` lists the names.")
            yield f"--config={_checked(resolve_config(name))}"
        else:
            yield argument


def _checked(path: Path) -> Path:
    """jsonargparse's own message for broken YAML doesn't name the file, and it drops a repeated key."""
    if path.is_file():  # a pipe can be read only once
        read_yaml(path)
    return path


def _checkpoint_config(command: str, argv: list[str]) -> list[str]:
    """A checkpoint's own config goes first, so that everything on the command line wins over it."""
    parser = argparse.ArgumentParser(f"mgcnn {command}", add_help=False, allow_abbrev=False)
    parser.add_argument("--ckpt_path")
    path = parser.parse_known_args(argv)[0].ckpt_path
    if path in (None, "null"):
        return []
    config = checkpoints.read_checkpoint(path)[checkpoints.KEY].get("config")
    if config is None:  # a plain Trainer wrote it, so the command line must name a config
        return []
    if command != "fit":  # measuring needn't use the devices that trained
        del config["trainer"]
    return [f"--config={json.dumps(config)}"]
