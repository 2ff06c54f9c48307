"""Watching a run: its loss, its checkpoints and requests to stop."""

import math
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import LightningModule, Trainer

from mgcnn.training.callbacks.base import LeanCallback
from mgcnn.training.checkpoints import KEY
from mgcnn.training.interrupts import Diverged, Interrupted, Interrupts


class Checkpointer(LeanCallback):
    """Keeps one checkpoint up to date while the loss is finite, and stops all ranks at the same step.

    Losses are summed on the device. The ranks read them and compare notes only every `log_every_n_steps`
    steps and before a checkpoint or a validation, so no other step waits for the device.
    """

    def __init__(
        self, path: Path, every_n_steps: int, record: dict[str, Any], interrupts: Interrupts
    ) -> None:
        self.path = path
        self.train_loss = math.nan  # the mean since the last validation
        self._every_n_steps = every_n_steps
        self._record = record
        self._interrupts = interrupts
        self._stop_signal = 0
        self._unread = torch.zeros(())
        self._unread_steps = 0
        self._loss_sum = 0.0
        self._loss_steps = 0
        self._saved_step = -1

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._unread = self._unread.to(pl_module.device)
        self._interrupts.deferred = True
        if trainer.global_step == 0:
            self._saved_step = 0

    def on_train_batch_start(
        self, trainer: Trainer, pl_module: LightningModule, batch: Any, batch_idx: int
    ) -> None:
        if batch_idx % trainer.accumulate_grad_batches:
            return  # a checkpoint can't hold half-summed gradients
        step = trainer.global_step
        alone_and_signalled = self._interrupts.pending and trainer.world_size == 1
        interval = max(1, trainer.log_every_n_steps)  # type: ignore[attr-defined]
        if alone_and_signalled or step % interval == 0:
            self._sync_ranks(trainer)
        if self._stop_signal or step % self._every_n_steps == 0:
            self._save(trainer)

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        self._unread += outputs["loss"]
        self._unread_steps += 1
        if trainer.global_step == trainer.max_steps and not trainer.is_last_batch:
            # `should_stop` has the last steps validated. A resumed run must not see that, so save first.
            self._save(trainer)
            trainer.should_stop = True

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._sync_ranks(trainer)
        self._check_weights(trainer)
        if self._loss_steps:
            self.train_loss = self._loss_sum / self._loss_steps
            self._loss_sum, self._loss_steps = 0.0, 0

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._save(trainer)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._interrupts.deferred = False

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint.setdefault(KEY, {}).update(self._record)

    def _sync_ranks(self, trainer: Trainer) -> None:
        """Learn the loss of all ranks since the last call, and whether any of them was told to stop."""
        notes = torch.stack([self._unread, torch.full_like(self._unread, self._interrupts.pending)])
        losses, signals = trainer.strategy.all_gather(notes).view(-1, 2).T.tolist()
        self._stop_signal = int(max(signals))
        if not self._unread_steps:
            return
        total = trainer.accumulate_grad_batches * sum(losses) / len(losses)
        if not math.isfinite(total):
            raise Diverged(f"the loss became {total} by step {trainer.global_step:,}")
        for logger in trainer.loggers:
            logger.log_metrics({"train_loss": total / self._unread_steps}, trainer.global_step)
        self._loss_sum += total
        self._loss_steps += self._unread_steps
        self._unread.zero_()
        self._unread_steps = 0

    def _check_weights(self, trainer: Trainer) -> None:
        # A finite loss can still have had an infinite gradient.
        if not all(weight.sum().isfinite() for weight in trainer.lightning_module.parameters()):
            raise Diverged(f"the weights were no longer finite by step {trainer.global_step:,}")

    def _save(self, trainer: Trainer) -> None:
        self._sync_ranks(trainer)
        if trainer.global_step != self._saved_step:
            self._check_weights(trainer)
            trainer.save_checkpoint(self.path, weights_only=False)
            self._saved_step = trainer.global_step
        if self._stop_signal:
            raise Interrupted(self._stop_signal)
