"""All that mgcnn knows of Lightning's insides. tests/training/test_compat.py says when any of it changes."""

from datetime import timedelta
from types import FrameType
from typing import Any

from lightning.fabric.plugins.collectives.torch_collective import default_pg_timeout
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.strategies.launchers import _SubprocessScriptLauncher
from lightning.pytorch.utilities.parsing import collect_init_args

STEP_HOOKS = (
    "on_train_batch_start",
    "on_before_zero_grad",
    "on_before_backward",
    "on_after_backward",
    "on_before_optimizer_step",
    "on_train_batch_end",
)


class LeanCallback(Callback):
    """Costs a step nothing in the hooks that it leaves alone.

    Lightning wraps even an empty hook in its profiler, which adds up when a step takes milliseconds. It skips
    a hook that isn't callable.
    """

    def __init_subclass__(cls) -> None:
        for hook in STEP_HOOKS:
            if getattr(cls, hook) is getattr(Callback, hook):
                setattr(cls, hook, None)


class LeanModule(LightningModule):
    """Lightning notes the running hook in this attribute 40 times a step, and torch makes each note slow."""

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "_current_fx_name":
            self.__dict__[name] = value
        else:
            super().__setattr__(name, value)


def attached_trainer(module: LightningModule) -> Trainer | None:
    """`module.trainer` raises without one."""
    return module._trainer


def constructor_arguments(frame: FrameType | None) -> dict[str, Any]:
    """What a module's `__init__`, running in `frame`, and those of its subclasses were given."""
    assert frame is not None
    chain = collect_init_args(frame, [], classes=(LightningModule,))
    return {name: value for arguments in chain for name, value in arguments.items()}


def spawns_or_forks(trainer: Trainer) -> bool:
    """Whether training would happen in copies of this process, and not in it."""
    launcher = trainer.strategy.launcher
    return launcher is not None and not isinstance(launcher, _SubprocessScriptLauncher)


def collective_timeout(strategy: DDPStrategy) -> timedelta:
    return strategy._timeout or default_pg_timeout


def leave_signals_alone(trainer: Trainer) -> None:
    """Lightning's own handling has no switch.

    It exits with status 0, starts a collective inside the signal handler, and makes every step of DDP wait
    for the device to learn whether there was a signal.
    """
    trainer._signal_connector.register_signal_handlers = _nothing  # type: ignore[method-assign]
    trainer.fit_loop.epoch_loop._broadcast_sigterm_tensor = _nothing  # type: ignore[method-assign]


def training_loader(trainer: Trainer) -> Any:
    """The loader that a fit will use, before the trainer has asked for it."""
    return trainer.fit_loop._data_source.dataloader()


def progress(trainer: Trainer) -> tuple[int, int]:
    """The epochs that have begun, and the batches that the latest of them has trained on."""
    batches = trainer.fit_loop.epoch_loop.batch_progress.state_dict()["current"]["processed"]
    return trainer.fit_loop.epoch_progress.current.ready, batches


def set_progress(checkpoint: dict[str, Any], epoch: int, batch: int) -> None:
    """Set a checkpoint's loop counters to just before that batch of that epoch.

    Lightning infers where to go on from the hook in which the counters were saved, and from some hooks it
    skips or repeats a validation. This is the one state that means the same at every position.
    """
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


def predictions(trainer: Trainer) -> list[list[Any]]:
    """For each loader, the list that `trainer.predict` is about to return."""
    return trainer.predict_loop._predictions


def _nothing() -> None:
    pass
