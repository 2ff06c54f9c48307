"""Lightning's MLflow logger, writing through a `Run`."""

import logging
from argparse import Namespace
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from lightning.pytorch.loggers import Logger, MLFlowLogger
from lightning.pytorch.loggers.logger import rank_zero_experiment
from mlflow import MlflowClient
from mlflow.entities import DatasetInput

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.reports import write_reports
from mgcnn.inference.decision import Calibration
from mgcnn.task import Task
from mgcnn.tracking.models import log_model
from mgcnn.tracking.run import Run
from mgcnn.tracking.settings import flatten
from mgcnn.tracking.store import brief

log = logging.getLogger(__name__)

_CURVES = "curves/"  # the UI gives such a prefix a section of its own, above the single values


class RunLogger(MLFlowLogger):
    """Batches its records and survives a lost store. Whoever started the run ends it."""

    def __init__(self, run: Run | None, datasets: Mapping[str, DatasetInput] | None = None) -> None:
        Logger.__init__(self)  # MLFlowLogger's own would open the store, on every rank and without a lock
        self._run = run  # None but on rank 0
        self._datasets = datasets or {}

    @property
    @rank_zero_experiment
    def experiment(self) -> MlflowClient:
        assert self._run is not None
        return self._run.client

    @property
    def run_id(self) -> str | None:
        return self._run.id if self._run else None

    @property
    def experiment_id(self) -> str | None:
        return self._run.experiment_id if self._run else None

    @property
    def name(self) -> str:
        return "mlflow"

    @property
    def save_dir(self) -> None:
        return None

    def log_hyperparams(self, params: dict[str, Any] | Namespace) -> None:
        if self._run:
            self._run.log_params(flatten(params if isinstance(params, dict) else vars(params)))

    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """MLflow's tables show a series' last point, so plain `val_` names are left to the saved model."""
        if self._run:
            points = {name: value for name, value in metrics.items() if not name.startswith("val_")}
            points |= {
                _CURVES + n: value for n, value in metrics.items() if n.startswith(("val_", "train_loss"))
            }
            self._run.log_metrics(points, step or 0)

    def log_reports(self, task: Task, calibration: Calibration, logits: np.ndarray, pairs: Pairs) -> None:
        """Pictures and the worst errors, of the validation data."""
        if not self._run:
            return
        try:
            write_reports(task, calibration, logits, pairs, folder := self._run.draft_folder())
        except Exception as error:
            log.warning("The reports could not be made (%s). The model is not affected.", brief(error))
        else:
            self._run.log_folder(folder, "reports")

    def log_model(self, folder: Path, figures: Mapping[str, float]) -> None:
        if self._run:
            log_model(self._run, folder, figures, self._datasets)

    def after_save_checkpoint(self, checkpoint_callback: Any) -> None:
        """Checkpoints stay on the machine."""

    def finalize(self, status: str = "success") -> None:
        """Lightning calls this when training ends, before the model is calibrated and saved."""
        if self._run:
            self._run.flush()
