"""One MLflow run, written in batches, that outlives its store."""

import logging
import re
import tempfile
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param, RunTag
from mlflow.entities import Run as StoredRun
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NOTE
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH

from mgcnn.tracking import store
from mgcnn.tracking.store import brief

logger = logging.getLogger(__name__)

TAGS_VARIABLE = "MGCNN_RUN_TAGS"  # JSON; a sweep nests its runs with it
_MISSING_TAG = "mgcnn.missing"
_FLUSH_SECONDS = 5.0

Status = Literal["FINISHED", "FAILED", "KILLED"]
Request = Callable[[MlflowClient, str], object]  # is given the run's id


class Run:
    """Once started, it never raises. If the store goes away, records wait for `finish` to try again."""

    def __init__(self, client: MlflowClient, stored: StoredRun, experiment: str) -> None:
        self.client = client
        self.id: str = stored.info.run_id
        self.experiment_id: str = stored.info.experiment_id
        self._experiment, self._tags = experiment, dict(stored.data.tags)
        self._params: dict[str, str] = dict(stored.data.params)
        self._metrics: list[Metric] = []
        self._requests: list[Request] = []  # all are kept, so that another store can be given the whole run
        self._sent = 0
        self._missing: list[str] = []
        self._offline = False
        self._flushed_at = time.monotonic()
        self._drafts = ExitStack()

    @classmethod
    def start(cls, experiment: str, name: str | None, tags: dict[str, str], uri: str | None = None) -> Self:
        client = store.open_client(uri)
        with store.store_errors():
            stored = client.create_run(store.experiment_id(client, experiment), tags=tags, run_name=name)
        return cls(client, stored, experiment)

    def log_params(self, params: Mapping[str, object]) -> None:
        """MLflow refuses a changed value and cuts a long one: those go on under NAME.2, NAME.3, ..."""
        batch = []
        for name, value in params.items():
            key, text = _valid_name(name), str(value)
            if self._params.get(key) == text:
                continue
            for start in range(0, max(len(text), 1), MAX_PARAM_VAL_LENGTH):
                batch.append(Param(self._claim(key, text), text[start : start + MAX_PARAM_VAL_LENGTH]))
        self.send(lambda client, run: client.log_batch(run, params=batch))

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> list[Metric]:
        now = int(time.time() * 1000)
        batch = [Metric(_valid_name(name), float(value), now, step) for name, value in metrics.items()]
        self._metrics += batch
        if time.monotonic() - self._flushed_at >= _FLUSH_SECONDS:
            self.flush()
        return batch

    def set_tags(self, tags: Mapping[str, object]) -> None:
        batch = [RunTag(_valid_name(name), str(value)) for name, value in tags.items()]
        self.send(lambda client, run: client.log_batch(run, tags=batch))

    def log_text(self, text: str, name: str) -> None:
        self.upload(name, lambda client, run: client.log_text(run, text, name))

    def log_folder(self, path: Path, name: str) -> None:
        """The folder must stay until `finish`."""
        self.upload(name, lambda client, run: client.log_artifacts(run, str(path), name))

    def draft_folder(self) -> Path:
        """An empty folder that lasts until `finish`."""
        return Path(self._drafts.enter_context(tempfile.TemporaryDirectory(prefix="mgcnn-")))

    def upload(self, name: str, request: Request) -> None:
        """Files go to a folder or a bucket of their own, which can be slow or fail while the store works."""
        self.send(lambda client, run: client.get_run(run))  # so that a dead store costs only the short limit
        self.send(_Upload(name, request))

    def send(self, request: Request) -> None:
        self._requests.append(request)
        if not self._offline and (error := self._drain()):
            self._offline = True
            logger.warning(
                "MLflow cannot be reached (%s). The run goes on, and its records will be sent when it ends.",
                brief(error),
            )

    def flush(self) -> None:
        metrics, self._metrics = self._metrics, []
        if metrics:
            self.send(lambda client, run: client.log_batch(run, metrics=metrics))
        self._flushed_at = time.monotonic()

    def finish(self, status: Status, *, leave_open: bool = False) -> None:
        def end(client: MlflowClient, run: str) -> None:
            if not (leave_open and run == self.id):  # a copy in another store is always ours to end
                client.set_terminated(run, status)

        with self._drafts:
            self.flush()
            self._requests.append(end)
            if error := self._drain():
                self._keep_here(error)
            elif self._offline:
                logger.info("MLflow is back, and has the whole run.")

    def _keep_here(self, error: Exception) -> None:
        """Writes the whole run again, to the default store."""
        problem = f"Run {self.id} stays incomplete in MLflow ({brief(error)})."
        tags = {name: value for name, value in self._tags.items() if name != MLFLOW_PARENT_RUN_ID}
        try:
            if self.client.tracking_uri == store.default_uri():
                raise error
            copy = self.start(self._experiment, None, tags, store.default_uri())
            copy._requests = self._requests
            if failure := copy._drain():
                raise failure
        except Exception:
            logger.warning(problem)
        else:
            logger.warning(
                "%s The whole of it is kept in mlruns/, as run %s: unset MLFLOW_TRACKING_URI to see it.",
                problem,
                copy.id,
            )

    def _claim(self, key: str, value: str) -> str:
        free, number = key, 1
        while free in self._params:
            number += 1
            free = f"{key}.{number}"
        self._params[free] = value
        return free

    def _drain(self) -> Exception | None:
        """Sends what is waiting, in order, and returns the failure that stopped it."""
        for request in self._requests[self._sent :]:
            try:
                self._deliver(request)
            except Exception as error:  # each backend raises its own kinds
                if not (isinstance(error, MlflowException) and error.error_code == "INVALID_PARAMETER_VALUE"):
                    return error
                logger.warning("MLflow refused a record of this run: %s", brief(error))
            self._sent += 1
        return None

    def _deliver(self, request: Request) -> None:
        try:
            with store.time_limit(
                store.UPLOAD_SECONDS if isinstance(request, _Upload) else store.RECORD_SECONDS
            ):
                request(self.client, self.id)
        except Exception as error:
            if not isinstance(request, _Upload):
                raise
            missing = ", ".join([*self._missing, request.name])
            tags = [RunTag(_MISSING_TAG, missing)]
            if MLFLOW_RUN_NOTE not in self._tags:
                tags.append(RunTag(MLFLOW_RUN_NOTE, f"**Incomplete:** MLflow could not keep {missing}."))
            with store.time_limit():  # raises if the store itself is away, so that the files wait too
                self.client.log_batch(self.id, tags=tags)
            self._missing.append(request.name)
            logger.warning("MLflow could not keep %s with this run's files: %s", request.name, brief(error))


@dataclass
class _Upload:
    name: str
    request: Request

    def __call__(self, client: MlflowClient, run: str) -> object:
        return self.request(client, run)


def _valid_name(name: str) -> str:
    return re.sub(r"[^\w.\- /]", "_", name)
