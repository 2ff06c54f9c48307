"""From a command line to a `FitConfig`, and from a mistake or a stop to a message."""

import json
import logging
import os
import re
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from lightning.pytorch.plugins.environments import TorchElasticEnvironment

from mgcnn.cli.trainer.summary import summary
from mgcnn.configs import parse_options, read_yaml, resolve_config
from mgcnn.errors import InputError
from mgcnn.training import fitting
from mgcnn.training.checkpoints import saved_config
from mgcnn.training.config import FitConfig
from mgcnn.training.config.errors import as_input_errors
from mgcnn.training.config.parsing import build_config, new_parser
from mgcnn.training.interrupts import Diverged, Interrupted
from mgcnn.training.isolation import isolated

log = logging.getLogger(__name__)

# The library's messages name a setting as `model.lr`, which suits Python and YAML too.
_SETTING = re.compile(rf"`((?:{'|'.join(FitConfig.__annotations__)})(?:\.\w+)*)`")


def fit(argv: list[str]) -> None:
    with command_config("fit", argv) as config:
        if outcome := fitting.fit(config):
            print(summary(outcome, config))


@contextmanager
def command_config(command: str, argv: list[str]) -> Iterator[FitConfig]:
    try:
        with isolated(), as_input_errors():
            config = parse_arguments(command, argv)
            try:
                yield config
            except (Interrupted, Diverged) as stop:  # all ranks agree on it
                if config.trainer.is_global_zero:
                    log.error(_explain(stop))
                # A node's first process carries the status. If another failed, the launcher would kill it.
                status = stop.status if isinstance(stop, Interrupted) else 1
                sys.exit(status if config.trainer.local_rank == 0 else 0)
    except InputError as error:
        raise InputError(_SETTING.sub(r"--\1", str(error))) from error


def parse_arguments(command: str, argv: list[str]) -> FitConfig:
    """A checkpoint's own config goes first, so that everything on the command line wins over it."""
    parser = new_parser(
        prog=f"mgcnn {command}",
        usage="%(prog)s --config NAME_OR_FILE [--config OVERLAY ...] [--KEY VALUE ...]",
        description="`mgcnn configs` lists the bundled configs. Later arguments win.",
    )
    choices, arguments = list(parse_options(argv)), list(_with_config_paths(argv))
    if (path := dict(choices).get("ckpt_path", "null")) != "null":
        saved = saved_config(path)
        if command != "fit":  # measuring needn't use the devices that trained
            saved.pop("trainer", None)
        arguments.insert(0, f"--config={json.dumps(saved)}")
    elif command == "fit" and _names_only_pairs({key for key, _ in choices}):
        log.info("No --config was given, so this uses `paraphrase`, which is for pairs labelled yes or no.")
        arguments.insert(0, f"--config={resolve_config('paraphrase')}")
    elif _sets_before_a_class([key for key, _ in choices]):
        arguments.sort(key=lambda argument: not argument.startswith("--config="))
    return build_config(parser, parser.parse_args(arguments), choices)


def _names_only_pairs(keys: set[str]) -> bool:
    return "data.train" in keys and keys.isdisjoint({"config", "data", "data.class_path"})


def _sets_before_a_class(keys: list[str]) -> bool:
    """As in `--data.train pairs.csv --config rank`, where the parser needs the config's classes first."""
    early = set(keys[: keys.index("config")] if "config" in keys else ())
    return any(
        early.isdisjoint({part, f"{part}.class_path"}) and any(key.startswith(f"{part}.") for key in early)
        for part in ("data", "model")
    )


def _with_config_paths(argv: list[str]) -> Iterator[str]:
    """Bundled configs are named without a path."""
    arguments = iter(argv)
    for argument in arguments:
        flag, equals, name = argument.partition("=")
        if flag in ("-c", "--config"):
            if not (name := name if equals else next(arguments, "")):
                raise InputError(f"{flag} needs a file or a name. `mgcnn configs` lists the names.")
            if (path := resolve_config(name)).is_file():  # a pipe can be read only once
                read_yaml(path)  # the parser would not name a broken file, and would drop a repeated key
            argument = f"--config={path}"
        yield argument


def _explain(stop: Interrupted | Diverged) -> str:
    cure = "Lower --model.lr or set --trainer.gradient_clip_val; in fp16, try bf16."
    message = f"Stopped by {stop}." if isinstance(stop, Interrupted) else f"mgcnn: error: {stop}. {cure}"
    if stop.checkpoint is None:
        return f"{message} No checkpoint was written."
    program = "torchrun ... -m mgcnn" if TorchElasticEnvironment.detect() else "mgcnn"
    path = shlex.quote(os.path.relpath(stop.checkpoint))
    return f"{message} To go on from the last good checkpoint:\n  {program} fit --ckpt_path {path}"
