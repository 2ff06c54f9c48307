"""What a run shows on standard error as it goes."""

import logging
import sys
from typing import Any, cast

from lightning.pytorch import LightningModule, Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.callbacks.progress.tqdm_progress import Tqdm

from mgcnn.training.base import TextModule
from mgcnn.training.callbacks.best import KeepBest
from mgcnn.training.compat import LeanCallback

log = logging.getLogger(__name__)


class EpochBar(LeanCallback, TQDMProgressBar):
    """Lightning's bar, kept off standard output and gone once its epoch has a line."""

    def __init__(self) -> None:
        super().__init__(refresh_rate=10)

    def init_train_tqdm(self) -> Tqdm:
        return Tqdm(disable=self.is_disabled, leave=False, file=sys.stderr, bar_format=self.BAR_FORMAT)

    init_sanity_tqdm = init_validation_tqdm = init_test_tqdm = init_train_tqdm

    def on_train_start(self, *hook: Any) -> None:
        super().on_train_start(*hook)
        self.on_train_epoch_start(*hook)  # a resumed epoch doesn't start again

    def on_train_epoch_start(self, trainer: Trainer, *hook: Any) -> None:
        super().on_train_epoch_start(trainer, *hook)
        self.train_progress_bar.set_description(f"epoch {trainer.current_epoch + 1}")

    def get_metrics(self, trainer: Trainer, pl_module: LightningModule) -> dict[str, Any]:
        return {}


class EpochReport(LeanCallback):
    """One line for each validation, with its main figures."""

    def __init__(self, best: KeepBest) -> None:
        self._best = best

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        module = cast(TextModule, pl_module)
        figures = {**trainer.callback_metrics, **module.figures}
        names = dict.fromkeys(["train_loss", "val_loss", f"val_{module.headline}", self._best.monitor])
        shown = "  ".join(f"{name} {figures[name]:.4f}" for name in names if name in figures)
        with Tqdm.external_write_mode(sys.stderr):
            log.info(
                "epoch %2d  %s%s",
                trainer.current_epoch + 1,
                shown,
                "" if self._best.waited else "  best so far",
            )
