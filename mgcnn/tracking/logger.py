"""Lightning's MLflow logger, changed so that a store that fails never ends a fit."""

import logging
import re
import tempfile
import time
from argparse import Namespace
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from lightning.pytorch.loggers import MLFlowLogger
from lightning.pytorch.loggers.logger import rank_zero_experiment
from lightning.pytorch.utilities import rank_zero_only
from mlflow import MlflowClient
from mlflow.entities import Metric, Run, RunTag
from mlflow.utils.mlflow_tags import MLFLOW_RUN_NOTE

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.baselines import verdict
from mgcnn.evaluation.reports import write_reports
from mgcnn.inference.decision import Calibration
from mgcnn.task import Task
from mgcnn.tracking import store
from mgcnn.tracking.models import add_logged_model
from mgcnn.vocabulary.model_files import brief

log = logging.getLogger(__name__)

_BATCH_SECONDS, _RETRY_SECONDS = 5, 120


class RunLogger(MLFlowLogger):
    """Writes to a run that the caller opens and ends. Only the first rank is given that run."""

    def __init__(self, client: MlflowClient, run: Run | None) -> None:
        super().__init__(tracking_uri=client.tracking_uri, run_id=run.info.run_id if run else None)
        self._client, self._run = client, run
        self._unsent: list[Metric] = []
        self._send_at = time.monotonic() + _BATCH_SECONDS
        self.failures: dict[str, str] = {}  # what the store lacks -> why

    @property
    @rank_zero_experiment
    def experiment(self) -> MlflowClient:
        return self._client  # Lightning's version would change the whole process's tracking URI

    @property
    def experiment_id(self) -> str | None:
        return self._run.info.experiment_id if self._run else None

    def log_hyperparams(self, params: dict[str, Any] | Namespace) -> None:
        self.attempt("parameters", partial(super().log_hyperparams, params))

    @rank_zero_only
    def log_metrics(self, metrics: Mapping[str, float], step: int | None = None) -> None:
        """MLflow's tables show a curve's last point, so plain `val_` names are left to the saved model."""
        points = {name: value for name, value in metrics.items() if not name.startswith("val_")}
        points |= {f"curves/{name}": metrics[name] for name in metrics if re.match("val_|train_loss", name)}
        if "epoch" in points:  # Lightning counts from 0, and `best_epoch` from 1
            points["epoch"] += 1
        self._unsent += _as_metrics(points, step or 0)
        if time.monotonic() >= self._send_at:
            self.finalize()

    def finalize(self, status: str = "success") -> None:
        """Sends the metrics, or keeps them for later. The run stays open, since the model is yet to come."""
        warned = self.failures.pop("metrics", None)
        send = partial(self._client.log_batch, str(self.run_id), self._unsent)
        if self._unsent and self.attempt("metrics", send):
            self._unsent = []
        self._send_at = time.monotonic() + (_RETRY_SECONDS if self._unsent else _BATCH_SECONDS)
        if self._unsent and not warned:
            log.warning("MLflow cannot be reached (%s). The fit goes on.", self.failures["metrics"])

    @rank_zero_only
    def log_reports(self, task: Task, calibration: Calibration, logits: np.ndarray, pairs: Pairs) -> None:
        """Plots and the worst errors, of the validation data."""

        def upload() -> None:
            with tempfile.TemporaryDirectory(prefix="mgcnn-") as folder:
                write_reports(task, calibration, logits, pairs, Path(folder))
                self._client.log_artifacts(str(self.run_id), folder, "reports")

        self.attempt("reports", upload, slow=True)

    @rank_zero_only
    def log_model(self, folder: Path, metrics: Mapping[str, float]) -> None:
        """The metrics are single values at step 0, which the UI draws as bars."""
        client, run_id, values = self._client, str(self.run_id), _as_metrics(metrics, 0)
        self._unsent += values
        self.finalize()
        tags = [RunTag("model_folder", str(folder.resolve()))]
        if self._run and MLFLOW_RUN_NOTE not in self._run.data.tags:
            tags.append(RunTag(MLFLOW_RUN_NOTE, verdict(metrics)))
        self.attempt("tags", lambda: client.log_batch(run_id, tags=tags))
        # Among the run's files, every server takes it, and runs:/RUN_ID/model finds it.
        self.attempt("model", lambda: client.log_artifacts(run_id, str(folder), "model"), slow=True)
        if (folder / "MLmodel").is_file():  # MLflow can't run a pretrained encoder
            self.attempt("logged model", lambda: add_logged_model(client, run_id, folder, values), slow=True)

    def attempt(self, what: str, request: Callable[[], object], *, slow: bool = False) -> bool:
        """Whether the request worked. If not, `failures` says why. Only a live store is waited for long."""
        patient = slow and "metrics" not in self.failures
        try:
            with store.time_limit(store.UPLOAD_SECONDS if patient else store.RECORD_SECONDS):
                request()
        except Exception as error:  # each backend raises its own kinds
            self.failures[what] = brief(error)
            return False
        return True


def _as_metrics(values: Mapping[str, float], step: int) -> list[Metric]:
    """One name that MLflow refuses would hold up the whole batch."""
    now = int(time.time() * 1000)
    return [Metric(store.valid_name(name), float(value), now, step) for name, value in values.items()]
