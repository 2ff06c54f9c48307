"""All that mgcnn knows of Lightning's insides. tests/training/test_compat.py says when any of it changes."""

import logging
from typing import Any

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.strategies.launchers import _SubprocessScriptLauncher

log = logging.getLogger(__name__)


def attached_trainer(module: LightningModule) -> Trainer | None:
    """`module.trainer` raises without one."""
    return module._trainer


def spawns_or_forks(trainer: Trainer) -> bool:
    """Whether training would happen in copies of this process, and not in it."""
    launcher = trainer.strategy.launcher
    return launcher is not None and not isinstance(launcher, _SubprocessScriptLauncher)


def leave_signals_alone(trainer: Trainer) -> None:
    """Lightning's own handling has no switch.

    It exits with status 0, starts a collective inside the signal handler, and makes every step of DDP wait
    for the device to learn whether there was a signal.
    """
    trainer._signal_connector.register_signal_handlers = lambda: None  # type: ignore[method-assign]
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = lambda: None  # type: ignore[method-assign]


def position(trainer: Trainer) -> dict[str, int] | None:
    """The next batch to train on, whichever hook asks. None before training has begun."""
    begun = trainer.fit_loop.epoch_progress.current.ready
    batch = trainer.fit_loop.epoch_loop.batch_progress.state_dict()["current"]["processed"]
    if not begun or trainer.train_dataloader is None:
        return None
    epoch, batch = (begun, 0) if batch >= trainer.num_training_batches else (begun - 1, batch)
    return {"epoch": epoch, "batch": batch, "batches": len(trainer.train_dataloader)}


def rewind(checkpoint: dict[str, Any], saved: dict[str, int] | None, trainer: Trainer) -> tuple[int, int]:
    """Set a checkpoint's loop counters to just before its `saved` position, and return that epoch and batch.

    Lightning infers where to go on from the hook in which the counters were saved, and from some hooks it
    skips or repeats a validation. This is the one state that means the same at every position.
    """
    if saved is None:
        return 0, 0
    epoch, batch = saved["epoch"], saved["batch"]
    if batch and len(trainer.fit_loop._data_source.dataloader()) != saved["batches"]:
        log.warning("The number of steps in an epoch has changed, so epoch %d starts again.", epoch + 1)
        batch = 0
    loop = checkpoint["loops"]["fit_loop"]
    begun = {"ready": epoch + 1, "started": epoch + 1, "processed": epoch, "completed": epoch}
    loop["epoch_progress"] = {"total": begun, "current": begun}
    loop["epoch_loop.batch_progress"] = {
        "total": dict.fromkeys(begun, loop["epoch_loop.batch_progress"]["total"]["processed"]),
        "current": dict.fromkeys(begun, batch),
        "is_last_batch": False,
    }
    loop["epoch_loop.state_dict"]["_batches_that_stepped"] = checkpoint["global_step"]  # the loggers' step
    del loop["epoch_loop.val_loop.batch_progress"]
    return epoch, batch
