"""Choosing the best epoch on validation data, and stopping when no better one comes."""

import logging
from typing import Any, cast

from lightning.pytorch import LightningModule, Trainer
from torch import Tensor

from mgcnn.training.base import TextModule
from mgcnn.training.compat import LeanCallback

log = logging.getLogger(__name__)

_LOWER_IS_BETTER = ("loss", "error", "rmse")
_STATE = ("weights", "figures", "epoch", "waited")


def cost(figures: dict[str, float], monitor: str) -> tuple[float, float]:
    """Lowest for the best validation. The loss breaks ties, which are common on a small split."""
    sign = 1 if monitor.endswith(_LOWER_IS_BETTER) else -1
    return sign * figures[monitor], figures["val_loss"]


class KeepBest(LeanCallback):
    """Holds the best weights itself, so that one checkpoint is all that a resumed run needs."""

    def __init__(self, monitor: str, patience: int | None, fingerprint: object) -> None:
        self.monitor = monitor
        self.patience = patience
        self._fingerprint = fingerprint  # of the validation data
        self.weights: dict[str, Tensor] | None = None
        self.figures: dict[str, float] = {}
        self.epoch = 0  # counted from 1
        self.waited = 0

    def on_fit_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self._stop_if_stale(trainer)

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if trainer.sanity_checking:
            return
        module = cast(TextModule, pl_module)
        if self._improves(module.figures):
            self.weights = module.snapshot()
            self.figures = module.figures
            self.epoch = trainer.current_epoch + 1
            self.waited = 0
        else:
            self.waited += 1
            self._stop_if_stale(trainer)

    def on_fit_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if self._is_stale:
            log.info(
                "Stopped early: %s was best in epoch %d. To train on, raise --patience above %d.",
                self.monitor,
                self.epoch,
                self.waited,
            )

    def state_dict(self) -> dict[str, Any]:
        return {"fingerprint": self._fingerprint} | {name: getattr(self, name) for name in _STATE}

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        if state_dict.get("fingerprint") == self._fingerprint:
            vars(self).update({name: state_dict[name] for name in _STATE})
        else:
            log.warning("The validation data has changed, so the best epoch is chosen afresh from here on.")

    @property
    def _is_stale(self) -> bool:
        return self.patience is not None and self.waited >= self.patience

    def _improves(self, figures: dict[str, float]) -> bool:
        if self.weights is None:
            return True
        return cost(figures, self.monitor) < cost(self.figures, self.monitor)

    def _stop_if_stale(self, trainer: Trainer) -> None:
        # Every rank has the same figures, so all of them stop together.
        if self._is_stale:
            trainer.should_stop = True
