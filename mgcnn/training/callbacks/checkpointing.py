"""Watching a run: its loss, its checkpoints and requests to stop."""

import math
import time
from pathlib import Path
from typing import Any, cast

import torch
from lightning.pytorch import LightningModule, Trainer

from mgcnn.training.base import TextModule
from mgcnn.training.callbacks import has_users_callbacks
from mgcnn.training.checkpoints import KEY
from mgcnn.training.compat import LeanCallback
from mgcnn.training.interrupts import Diverged, Interrupted, Interrupts

# An epoch can take less than a second, and writing a large checkpoint a tenth of that.
_LARGE_BYTES, _RECENT_SECONDS = 4_000_000, 5.0


class Checkpointer(LeanCallback):
    """Keeps one checkpoint up to date while the loss is finite, and stops all ranks at the same step.

    The ranks read their losses and compare notes only every `log_every_n_steps`
    steps and before a checkpoint or a validation, so no other step waits for the device.
    """

    def __init__(
        self, path: Path, every_n_steps: int, record: dict[str, Any], interrupts: Interrupts
    ) -> None:
        self.path = path
        self._every_n_steps = every_n_steps
        self._record = record
        self._interrupts = interrupts
        self._stop_signal = 0
        self._saved_step = -1
        self._recent_until = -math.inf
        self._is_recent = self._is_put_off = False

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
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
        if trainer.global_step == trainer.max_steps and not trainer.is_last_batch:
            # `should_stop` has the last steps validated. A resumed run must not see that, so save first.
            self._save(trainer)
            trainer.should_stop = True

    def on_validation_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._sync_ranks(trainer)
        self._check_weights(trainer)

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        # A user's callback may read the file, or change the weights when training ends.
        self._save(trainer, unless_recent=not has_users_callbacks(trainer))

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._is_put_off:
            self._save(trainer)
        self._interrupts.deferred = False

    def on_save_checkpoint(
        self, trainer: Trainer, pl_module: LightningModule, checkpoint: dict[str, Any]
    ) -> None:
        checkpoint.setdefault(KEY, {}).update(self._record)

    def _sync_ranks(self, trainer: Trainer) -> None:
        """Agree on whether the loss is finite, whether to stop, and whether the checkpoint is recent."""
        loss = cast(TextModule, trainer.lightning_module).running_loss.mean().to(trainer.strategy.root_device)
        flags = self._interrupts.pending, time.monotonic() < self._recent_until
        notes = torch.stack([loss, *(torch.full_like(loss, flag) for flag in flags)])
        losses, signals, recent = trainer.strategy.all_gather(notes).view(-1, 3).T.tolist()
        self._stop_signal, self._is_recent = int(max(signals)), any(recent)
        if not math.isfinite(total := sum(losses)):
            raise Diverged(f"the loss became {total} by step {trainer.global_step:,}")

    def _check_weights(self, trainer: Trainer) -> None:
        # A finite loss can still have had an infinite gradient.
        trained = [
            weight.detach() for weight in trainer.lightning_module.parameters() if weight.requires_grad
        ]
        if not torch.stack([weight.sum() for weight in trained]).isfinite().all():
            raise Diverged(f"the weights were no longer finite by step {trainer.global_step:,}")

    def _save(self, trainer: Trainer, unless_recent: bool = False) -> None:
        self._sync_ranks(trainer)
        self._is_put_off = unless_recent and self._is_recent and not self._stop_signal
        if trainer.global_step != self._saved_step and not self._is_put_off:
            self._check_weights(trainer)
            trainer.save_checkpoint(self.path, weights_only=False)
            self._saved_step = trainer.global_step
            if trainer.is_global_zero and self.path.stat().st_size > _LARGE_BYTES:
                self._recent_until = time.monotonic() + _RECENT_SECONDS
        if self._stop_signal:
            raise Interrupted(self._stop_signal)
