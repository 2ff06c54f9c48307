"""One MLflow run, written in batches, that outlives its store."""

import json
import logging
import os
import re
import secrets
import shutil
import tempfile
import time
from collections import deque
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Literal, Self

from mlflow import MlflowClient, MlflowException
from mlflow.entities import Metric, Param, RunTag
from mlflow.utils.validation import MAX_PARAM_VAL_LENGTH

from mgcnn.tracking.store import brief, experiment_id, open_client, store_errors

logger = logging.getLogger(__name__)

TAGS_VARIABLE = "MGCNN_RUN_TAGS"
_FLUSH_SECONDS = 5.0

Status = Literal["FINISHED", "FAILED", "KILLED"]


class Run:
    """Once started, it never raises. If the store goes away, records wait for `finish` to try again."""

    def __init__(self, client: MlflowClient, run_id: str) -> None:
        self.id = run_id
        self._client = client
        self._metrics: list[Metric] = []
        self._params: dict[str, str] = {}
        self._unsent: deque[Callable[[], object]] = deque()
        self._copies: list[tempfile.TemporaryDirectory[str]] = []
        self._offline = False
        self._flushed_at = time.monotonic()

    @classmethod
    def start(cls, experiment: str, name: str | None, tags: dict[str, str]) -> Self:
        """Tags in the environment, as JSON in MGCNN_RUN_TAGS, are added: a sweep nests its runs so."""
        tags = {**tags, **json.loads(os.environ.get(TAGS_VARIABLE, "{}"))}
        # MLflow would draw a name from the seeded generator, and so give every run the same one.
        name = name or tags.get("mlflow.runName") or f"{experiment}-{secrets.token_hex(3)}"
        client = open_client()
        with store_errors():
            run = client.create_run(experiment_id(client, experiment), tags=tags, run_name=name)
        return cls(client, run.info.run_id)

    def log_params(self, params: Mapping[str, object]) -> None:
        """MLflow refuses a changed value and cuts a long one: those go on under NAME.2, NAME.3, ..."""
        batch = []
        for name, value in params.items():
            key, text = _valid_name(name), str(value)
            if self._params.get(key) == text:
                continue
            for start in range(0, max(len(text), 1), MAX_PARAM_VAL_LENGTH):
                batch.append(Param(self._claim(key, text), text[start : start + MAX_PARAM_VAL_LENGTH]))
        self._send(partial(self._client.log_batch, self.id, params=batch))

    def log_metrics(self, metrics: Mapping[str, float], step: int = 0) -> None:
        now = int(time.time() * 1000)
        self._metrics += [Metric(_valid_name(name), float(x), now, step) for name, x in metrics.items()]
        if time.monotonic() - self._flushed_at >= _FLUSH_SECONDS:
            self.flush()

    def set_tags(self, tags: Mapping[str, object]) -> None:
        batch = [RunTag(_valid_name(name), str(value)) for name, value in tags.items()]
        self._send(partial(self._client.log_batch, self.id, tags=batch))

    def log_text(self, text: str, name: str) -> None:
        self._send(partial(self._upload, self._client.log_text, text, name))

    def log_folder(self, path: Path, name: str) -> None:
        """The caller may delete the folder as soon as this returns."""
        self._send(partial(self._upload, self._client.log_artifacts, str(path), name))
        if self._offline:
            self._unsent.pop()
            self._copies.append(copy := tempfile.TemporaryDirectory(prefix="mgcnn-"))
            shutil.copytree(path, copy.name, dirs_exist_ok=True)
            self._unsent.append(partial(self._upload, self._client.log_artifacts, copy.name, name))

    def flush(self) -> None:
        metrics, self._metrics = self._metrics, []
        if metrics:
            self._send(partial(self._client.log_batch, self.id, metrics=metrics))
        self._flushed_at = time.monotonic()

    def finish(self, status: Status) -> None:
        self.flush()
        self._unsent.append(partial(self._client.set_terminated, self.id, status))
        if error := self._drain():
            self._go_offline(error, f"Run {self.id} stays incomplete there.")
        elif self._offline:
            logger.info("MLflow is back, and has the whole run.")
        for copy in self._copies:
            copy.cleanup()

    def _claim(self, key: str, value: str) -> str:
        free, number = key, 1
        while free in self._params:
            number += 1
            free = f"{key}.{number}"
        self._params[free] = value
        return free

    def _upload(self, upload: Callable[[str, str, str], object], source: str, name: str) -> None:
        """Files go to a folder or a bucket of their own, which can fail while the store works."""
        try:
            upload(self.id, source, name)
        except Exception as error:
            self._client.get_run(self.id)  # raises if the store itself is away, so that the files wait too
            logger.warning("MLflow could not keep %s with this run's files: %s", name, brief(error))

    def _send(self, request: Callable[[], object]) -> None:
        self._unsent.append(request)
        if not self._offline and (error := self._drain()):
            self._go_offline(error, "The run goes on, and its records will be sent again when it ends.")

    def _drain(self) -> Exception | None:
        """Sends what is waiting, in order, and returns the failure that stopped it."""
        while self._unsent:
            try:
                self._unsent[0]()
            except Exception as error:  # each backend raises its own kinds
                if not (isinstance(error, MlflowException) and error.error_code == "INVALID_PARAMETER_VALUE"):
                    return error
                logger.warning("MLflow refused a record of this run: %s", brief(error))
            self._unsent.popleft()
        return None

    def _go_offline(self, error: Exception, consequence: str) -> None:
        if not self._offline:
            logger.warning("MLflow cannot be reached (%s). %s", brief(error), consequence)
        self._offline = True


def _valid_name(name: str) -> str:
    return re.sub(r"[^\w.\- /]", "_", name)
