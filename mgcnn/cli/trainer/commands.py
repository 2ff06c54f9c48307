"""What `fit`, `validate` and `test` do with a config, and what they print."""

import json
import logging
import os
import shlex
import sys
from collections.abc import Iterator
from contextlib import contextmanager

from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import TorchElasticEnvironment

from mgcnn.cli.trainer.summary import summary
from mgcnn.errors import InputError
from mgcnn.training.checkpoints import read_checkpoint
from mgcnn.training.config.errors import as_mistakes
from mgcnn.training.config.parsing import TrainerConfig
from mgcnn.training.fitting import Fit
from mgcnn.training.interrupts import Diverged, Interrupted, Interrupts
from mgcnn.training.isolation import isolated

log = logging.getLogger(__name__)


def fit(argv: list[str]) -> None:
    with isolated(), as_mistakes("fit"):
        config = TrainerConfig("fit", argv)
        job = Fit(config)
        with _exit_on_stop(config.trainer, job):
            outcome = job.run()
    if outcome:
        print(summary(outcome))


def measure(command: str, argv: list[str]) -> None:
    with isolated(), as_mistakes(command):
        config = TrainerConfig(command, argv)
        trainer, module, data = config.trainer, config.model, config.datamodule
        ckpt_path = config.config.ckpt_path
        if not (ckpt_path or module.init):
            raise InputError(
                "name what to measure: a model folder with --init, or a checkpoint with --ckpt_path."
            )
        with _exit_on_stop(trainer), Interrupts().handled(trainer):
            data.setup()
            if ckpt_path:
                checkpoint = read_checkpoint(ckpt_path)
                module.prepare(data, checkpoint)
                module.load_state_dict(checkpoint["state_dict"])
            else:
                module.adopt_init(data)
            getattr(trainer, command)(module, datamodule=data, verbose=False)
    if trainer.is_global_zero:
        print(json.dumps(module.figures))


@contextmanager
def _exit_on_stop(trainer: Trainer, job: Fit | None = None) -> Iterator[None]:
    """Turns a stop on which all ranks agree into a message and an exit status."""
    try:
        yield
    except (Interrupted, Diverged) as stop:
        if trainer.is_global_zero:
            log.error(_explain(stop, job))
        # A node's first process carries the status. If another failed, the launcher would kill that one.
        status = stop.status if isinstance(stop, Interrupted) else 1
        sys.exit(status if trainer.local_rank == 0 else 0)


def _explain(stop: Interrupted | Diverged, job: Fit | None) -> str:
    if isinstance(stop, Interrupted):
        message = f"Stopped by {stop}."
    else:
        message = f"mgcnn: error: {stop}."
        if job:
            message += " Lower --model.lr or set --trainer.gradient_clip_val; in fp16, try bf16."
    if job is None:
        return message
    if job.latest_checkpoint is None:
        return f"{message} There is no checkpoint yet."
    program = "torchrun ... -m mgcnn" if TorchElasticEnvironment.detect() else "mgcnn"
    path = shlex.quote(os.path.relpath(job.latest_checkpoint))
    return f"{message} To go on from the last good checkpoint:\n  {program} fit --ckpt_path {path}"
