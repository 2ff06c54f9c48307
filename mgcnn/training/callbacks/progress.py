"""What a run shows on standard error as it goes."""

import logging
import math
from typing import Any, cast

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import ProgressBar
from tqdm import tqdm

from mgcnn.training.base import TextModule
from mgcnn.training.callbacks.base import LeanCallback
from mgcnn.training.callbacks.best import KeepBest
from mgcnn.training.callbacks.checkpointing import Checkpointer

log = logging.getLogger(__name__)


class EpochBar(LeanCallback, ProgressBar):
    """A bar for the current epoch, on a terminal only. Lightning's own write to standard output."""

    def __init__(self) -> None:
        super().__init__()
        self._enabled = True
        self._bar: tqdm | None = None

    def enable(self) -> None:
        self._enabled = True

    def disable(self) -> None:
        self._enabled = False

    def on_train_batch_end(
        self, trainer: Trainer, pl_module: LightningModule, outputs: Any, batch: Any, batch_idx: int
    ) -> None:
        if self._bar is None:
            self._bar = tqdm(
                desc=f"epoch {trainer.current_epoch + 1}",
                initial=batch_idx,
                total=trainer.num_training_batches,
                unit="step",
                leave=False,
                mininterval=0.5,
                disable=None if self._enabled else True,
            )
        self._bar.update()

    def _close(self, *_: Any, **__: Any) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    on_validation_start = on_train_epoch_end = on_exception = _close


class EpochReport(LeanCallback):
    """Sends each validation's figures to the loggers, and the main ones to the console."""

    def __init__(self, checkpointer: Checkpointer, best: KeepBest) -> None:
        self._checkpointer = checkpointer
        self._best = best

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        module = cast(TextModule, pl_module)
        epoch = trainer.current_epoch + 1
        for logger in trainer.loggers:
            logger.log_metrics({**module.figures, "epoch": epoch}, trainer.global_step)
        figures = {"train_loss": self._checkpointer.train_loss, **module.figures}
        names = dict.fromkeys(["train_loss", "val_loss", f"val_{module.headline}", self._best.monitor])
        shown = "  ".join(f"{name} {figures[name]:.4f}" for name in names if not math.isnan(figures[name]))
        log.info("epoch %2d  %s%s", epoch, shown, "" if self._best.waited else "  best so far")
