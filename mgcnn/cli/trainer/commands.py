"""What `fit`, `validate` and `test` do with a config, and what they print."""

import json
import logging
import os
import shlex
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager

from lightning.pytorch import Trainer
from lightning.pytorch.plugins.environments import TorchElasticEnvironment
from lightning.pytorch.utilities import rank_zero_only
from lightning.pytorch.utilities.warnings import PossibleUserWarning
from torch import distributed

from mgcnn.cli.trainer.summary import summary
from mgcnn.errors import InputError
from mgcnn.training.checkpoints import read_checkpoint
from mgcnn.training.config.errors import as_mistakes
from mgcnn.training.config.parsing import TrainerConfig
from mgcnn.training.fitting import Fit
from mgcnn.training.interrupts import Diverged, Interrupted, Interrupts

log = logging.getLogger(__name__)


def fit(argv: list[str]) -> None:
    with _quiet(), as_mistakes("fit"):
        config = TrainerConfig("fit", argv)
        job = Fit(config.trainer, config.model, config.datamodule, config.resolved())
        with _running(config.trainer, job) as interrupts:
            outcome = job.run(interrupts)
    if outcome:
        print(summary(outcome))


def measure(command: str, argv: list[str]) -> None:
    with _quiet(), as_mistakes(command):
        config = TrainerConfig(command, argv)
        trainer, module, data = config.trainer, config.model, config.datamodule
        ckpt_path = config.config.ckpt_path
        if not (ckpt_path or module.init):
            raise InputError(
                "name what to measure: a model folder with --init, or a checkpoint with --ckpt_path."
            )
        with _running(trainer):
            data.setup()
            if ckpt_path:
                module.adopt_checkpoint(data, read_checkpoint(ckpt_path))
            else:
                module.adopt_init(data)
            getattr(trainer, command)(module, datamodule=data, verbose=False)
    if trainer.is_global_zero:
        print(json.dumps(module.figures))


@contextmanager
def _running(trainer: Trainer, job: Fit | None = None) -> Iterator[Interrupts]:
    """Turns a stop on which all ranks agree into a message and an exit status."""
    interrupts = Interrupts()
    try:
        with interrupts.handled(trainer):
            yield interrupts
    except (Interrupted, Diverged) as stop:
        if trainer.is_global_zero:
            log.error(_explain(stop, job))
        # A node's first process carries the status. If another failed, the launcher would kill that one.
        status = stop.status if isinstance(stop, Interrupted) else 1
        sys.exit(status if trainer.local_rank == 0 else 0)
    finally:
        if distributed.is_available() and distributed.is_initialized():
            distributed.destroy_process_group()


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


@contextmanager
def _quiet() -> Iterator[None]:
    """Lightning's tips are for those who write the training loop, and one rank's account is enough."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    if rank_zero_only.rank != 0:  # type: ignore[attr-defined]
        logging.getLogger("mgcnn").setLevel(logging.ERROR)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=PossibleUserWarning)
        warnings.filterwarnings("ignore", category=FutureWarning, module="lightning")  # its own use of torch
        # DDP minds even the stride of a dimension of size one, such as a convolution's only input channel.
        warnings.filterwarnings("ignore", "Grad strides do not match bucket view strides")
        yield
