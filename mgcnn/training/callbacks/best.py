"""Choosing the best epoch on validation data, and stopping when no better one comes."""

import logging
import math
import sys
from dataclasses import dataclass, field
from typing import Any

from lightning.pytorch import Callback, Trainer
from torch import Tensor
from tqdm import tqdm

log = logging.getLogger(__name__)

_LOWER_IS_BETTER = ("loss", "error", "rmse")


def cost(metrics: dict[str, float], monitor: str) -> tuple[float, float]:
    """Lowest for the best validation. The loss breaks ties, which are common on a small split."""
    sign = 1 if monitor.endswith(_LOWER_IS_BETTER) else -1
    return sign * metrics[monitor], metrics["val_loss"]


@dataclass(eq=False)
class KeepBest(Callback):
    """Holds the best weights itself, so that one checkpoint is all that a resumed run needs."""

    monitor: str
    patience: int | None
    fingerprint: object = None  # of the validation data
    headline: str = "loss"  # the task's main metric, for each epoch's line
    from_start: bool = False  # the untrained model competes too, and the sanity check measures it
    chosen_epoch: int | None = None  # if cross-validation has already found the best

    weights: dict[str, Tensor] | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    epoch: int = 0  # the number that the best weights were trained for
    waited: int = 0

    def on_fit_start(self, trainer: Trainer, module: Any) -> None:
        trainer.should_stop |= self._is_done
        if self.from_start:
            trainer.num_sanity_val_steps = math.inf

    def on_validation_end(self, trainer: Trainer, module: Any) -> None:
        epoch = 0 if trainer.sanity_checking else trainer.current_epoch + 1
        if epoch == 0 and not self.from_start:
            return
        for logger in trainer.loggers if epoch == 0 else ():  # Lightning doesn't log its sanity check
            logger.log_metrics(module.metrics, step=0)
        self.waited += 1
        is_better = not self.metrics or cost(module.metrics, self.monitor) < cost(self.metrics, self.monitor)
        if is_better or self.chosen_epoch is not None:
            self.weights, self.metrics = module.snapshot(), module.metrics
            self.epoch, self.waited = epoch, 0
        trainer.should_stop |= self._is_done  # every rank has the same metrics, so all stop together

        metrics = {**trainer.callback_metrics, **module.metrics}
        names = dict.fromkeys(["train_loss", "val_loss", f"val_{self.headline}", self.monitor])
        shown = "  ".join(f"{name} {metrics[name]:.4f}" for name in names if name in metrics)
        with tqdm.external_write_mode(sys.stderr):
            log.info("epoch %2d  %s%s", epoch, shown, "  best so far" * is_better)

    def on_fit_end(self, trainer: Trainer, module: Any) -> None:
        if self._is_done and self.chosen_epoch is None:
            message = "Stopped early: %s was best in epoch %d. To train on, raise `patience` above %d."
            log.info(message, self.monitor, self.epoch, self.waited)

    def state_dict(self) -> dict[str, Any]:
        kept = {"weights": self.weights, "figures": self.metrics, "epoch": self.epoch, "waited": self.waited}
        return {"fingerprint": self.fingerprint, **kept}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state.get("fingerprint") == self.fingerprint:
            self.weights, self.metrics = state["weights"], state["figures"]
            self.epoch, self.waited = state["epoch"], state["waited"]
        else:
            log.warning("The validation data has changed, so the best epoch is chosen afresh from here on.")

    @property
    def _is_done(self) -> bool:
        if self.chosen_epoch is not None:
            return bool(self.metrics) and self.epoch >= self.chosen_epoch
        return self.patience is not None and self.waited >= self.patience
