"""Watching a run: its weights, its checkpoint and requests to stop."""

from dataclasses import dataclass
from typing import Any

import torch
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import BatchSizeFinder, Checkpoint, LearningRateFinder

from mgcnn.tracking.store import runs_folder
from mgcnn.training.checkpoints import KEY
from mgcnn.training.config import FitConfig
from mgcnn.training.interrupts import Diverged, Interrupted, Interrupts

FINDERS = (BatchSizeFinder, LearningRateFinder)
_LEAST_STEPS = 200  # between the checkpoints of short epochs, since writing one takes as long as ten steps


@dataclass(eq=False)
class Checkpointer(Checkpoint):
    """Keeps one checkpoint up to date while the weights are finite, and stops all ranks at the same step.

    Lightning's `ModelCheckpoint` would save over the last good one, and saves nothing on a signal.
    """

    config: FitConfig
    run_id: str  # only the first rank has it, and only that one writes
    cross_validated: bool
    interrupts: Interrupts
    _saved_step: int = 0

    def on_sanity_check_end(self, trainer: Trainer, module: Any) -> None:
        if trainer.should_stop:  # the untrained model was chosen
            self._save(trainer)

    def on_train_start(self, trainer: Any, module: Any) -> None:
        self.interrupts.deferred = True
        lr, batch_size = module.hparams.lr, trainer.datamodule.batch_size
        for group, name, value in [("model", "lr", lr), ("data", "batch_size", batch_size)]:
            settings = self.config.resolved[group].get("init_args", {})
            if settings.get(name, value) != value:  # a finder has changed it
                settings[name] = value
                for logger in trainer.loggers:
                    logger.log_hyperparams({f"found.{group}.{name}": value})

    def on_train_batch_start(self, trainer: Any, module: Any, batch: Any, batch_idx: int) -> None:
        if batch_idx % trainer.accumulate_grad_batches:
            return  # a checkpoint can't hold half-summed gradients
        is_due = trainer.global_step % self.config.checkpoint_every_n_steps == 0
        alone_and_signalled = self.interrupts.pending and trainer.world_size == 1
        # A check waits for the device and for the other ranks, so most steps have none.
        if is_due or alone_and_signalled or trainer.global_step % max(1, trainer.log_every_n_steps) == 0:
            self._check(trainer, save=is_due)

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:
        if trainer.global_step == trainer.max_steps and not trainer.is_last_batch:
            # `should_stop` has the last steps validated. A resumed run must not see that, so save first.
            self._check(trainer, save=True)
            trainer.should_stop = True

    def on_train_epoch_end(self, trainer: Trainer, module: Any) -> None:
        step = trainer.global_step
        is_last = (
            trainer.should_stop
            or trainer.current_epoch + 1 == trainer.max_epochs
            or step == trainer.max_steps
        )
        self._check(trainer, save=is_last or not self._saved_step or step - self._saved_step >= _LEAST_STEPS)

    def on_train_end(self, trainer: Trainer, module: Any) -> None:
        self.interrupts.deferred = False

    def on_save_checkpoint(self, trainer: Trainer, module: Any, checkpoint: dict[str, Any]) -> None:
        checkpoint.setdefault(KEY, {}).update(
            run_id=self.run_id,
            config=self.config.resolved | {"ckpt_path": None},
            fingerprint=self.config.data.fingerprint,
            cross_validated=self.cross_validated,
        )

    def _check(self, trainer: Trainer, save: bool) -> None:
        step, weights = trainer.global_step, trainer.lightning_module.parameters()
        # The ranks share their gradients, so a loss that isn't finite on one spoils the weights of all.
        if not torch.stack([weight.detach().sum() for weight in weights]).isfinite().all():
            raise Diverged(f"the weights were no longer finite by step {step:,}")
        pending = torch.tensor(self.interrupts.pending, device=trainer.strategy.root_device)
        signal = int(trainer.strategy.reduce(pending, reduce_op="max"))
        if (save or signal) and step != self._saved_step:
            self._save(trainer)
        if signal:
            raise Interrupted(signal)

    def _save(self, trainer: Trainer) -> None:
        path = runs_folder() / "checkpoints" / self.run_id / "last.ckpt"
        trainer.save_checkpoint(path, weights_only=False)
        self._saved_step, self.interrupts.checkpoint = trainer.global_step, str(path)
