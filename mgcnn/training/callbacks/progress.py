"""The progress bar."""

import sys
from typing import Any

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import TQDMProgressBar
from lightning.pytorch.callbacks.progress.tqdm_progress import Tqdm


class EpochBar(TQDMProgressBar):
    """Lightning's bar, kept off standard output and gone once its epoch has a line."""

    def init_train_tqdm(self) -> Tqdm:
        return Tqdm(disable=self.is_disabled, leave=False, file=sys.stderr, bar_format=self.BAR_FORMAT)

    init_sanity_tqdm = init_validation_tqdm = init_test_tqdm = init_train_tqdm

    def on_train_start(self, *hook: Any) -> None:
        super().on_train_start(*hook)
        self.on_train_epoch_start(*hook)  # a resumed epoch doesn't start again

    def on_train_epoch_start(self, trainer: Trainer, *hook: Any) -> None:
        super().on_train_epoch_start(trainer, *hook)
        self.train_progress_bar.set_description(f"epoch {trainer.current_epoch + 1}")

    def get_metrics(self, *_: Any) -> dict[str, Any]:
        return {}
