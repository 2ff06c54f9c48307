"""Keeping what Lightning's finders found."""

from typing import Any

from lightning.pytorch import LightningModule, Trainer

from mgcnn.training.compat import LeanCallback


class RecordFound(LeanCallback):
    """Writes it into `config`, which checkpoints hold, and tells the loggers."""

    def __init__(self, config: dict[str, Any]) -> None:
        self._config = config

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        data = trainer.datamodule  # type: ignore[attr-defined]
        for group, name, value in [("model", "lr", pl_module.lr), ("data", "batch_size", data.batch_size)]:
            settings = self._config[group].get("init_args", {})
            if settings.get(name, value) != value:
                settings[name] = value
                for logger in trainer.loggers:
                    logger.log_hyperparams({f"found.{group}.{name}": value})
