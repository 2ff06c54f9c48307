"""Where runs are kept, and how to open that store while other processes do the same."""

import logging
import os
import posixpath
import re
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from functools import partial
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import LifecycleStage, Run
from mlflow.utils import get_results_from_paginated_fn
from sqlalchemy import URL, make_url

from mgcnn.errors import InputError, explained
from mgcnn.tracking.variables import defaults
from mgcnn.vocabulary.model_files import brief

RECORD_SECONDS, UPLOAD_SECONDS = 10, 300


def runs_folder() -> Path:
    """Holds the default store, its artifacts, checkpoints and the logs of sweeps."""
    return Path.cwd() / "mlruns"


def tracking_uri() -> str:
    # Absolute, because MLflow caches stores by URI and the process may change folder.
    return os.environ.get("MLFLOW_TRACKING_URI") or _sqlite_uri(runs_folder() / "mlflow.db")


def artifacts_uri() -> str:
    """Where the default store keeps its runs' files."""
    return (runs_folder() / "artifacts").as_uri()


def open_client(uri: str | None = None) -> MlflowClient:
    """A client of the store, which is created if need be."""
    uri = uri or tracking_uri()
    with store_errors(), _lock(uri):
        if (database := _database_file(uri)) and not (database.exists() and database.stat().st_size):
            _create_database(database)
        return MlflowClient(uri)


def open_existing_client() -> MlflowClient:
    """A client for commands that only read, and so must not leave an empty store behind."""
    if (database := _database_file(tracking_uri())) and not database.is_file():
        raise InputError(
            f"there are no runs here: {database} does not exist. Go to the folder where you ran "
            "`mgcnn fit`, or set MLFLOW_TRACKING_URI."
        )
    return open_client()


def experiment_id(client: MlflowClient, name: str) -> str:
    """The id of the experiment, which is created if need be."""
    with store_errors(), _lock(client.tracking_uri):
        experiment = client.get_experiment_by_name(name)
        if experiment and experiment.lifecycle_stage == LifecycleStage.ACTIVE:
            return experiment.experiment_id
        if experiment:  # a deleted one keeps its name, and only a live one can be renamed
            client.restore_experiment(deleted := experiment.experiment_id)
            client.rename_experiment(deleted, f"{name} (deleted {deleted})")
            client.delete_experiment(deleted)
        database = _database_file(client.tracking_uri)
        is_here = database is not None and database.resolve().parent == runs_folder().resolve()
        try:
            return client.create_experiment(name, artifacts_uri() if is_here else None)
        except MlflowException:
            if experiment := client.get_experiment_by_name(name):  # no lock reaches other machines
                return experiment.experiment_id
            raise


def all_runs(client: MlflowClient, experiment: str) -> list[Run]:
    """The runs of the experiment with this id that are not deleted, oldest first."""
    page = partial(client.search_runs, [experiment], order_by=["start_time ASC"])
    with store_errors():
        return get_results_from_paginated_fn(
            lambda size, token: page(max_results=size, page_token=token), 1000
        )


def time_limit(seconds: int = RECORD_SECONDS) -> AbstractContextManager[None]:
    """MLflow's own limits and retries would hold up training for many minutes when a server dies."""
    return defaults(
        MLFLOW_HTTP_REQUEST_TIMEOUT=str(seconds),
        MLFLOW_HTTP_REQUEST_MAX_RETRIES="1",
        MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT="true",
    )


@contextmanager
def store_errors() -> Iterator[None]:
    """Turns a failure of the store, whatever its backend raises, into a short message."""
    with explained(_store_problem), time_limit():
        yield


def _store_problem(error: Exception) -> str:
    if "MLFLOW_ALLOW_FILE_STORE" in str(error):
        return (
            "MLflow no longer keeps runs as plain files. Set MLFLOW_TRACKING_URI to a database, such as "
            "sqlite:///runs/mlflow.db, or set MLFLOW_ALLOW_FILE_STORE=true."
        )
    cure = "Check that mlruns/ can be written, or set MLFLOW_TRACKING_URI to another store."
    if "mlflow db upgrade" in str(error):
        cure = "Back it up, and run `mlflow db upgrade` on it, such as on sqlite:///mlruns/mlflow.db."
    elif os.environ.get("MLFLOW_TRACKING_URI"):
        cure = "Check MLFLOW_TRACKING_URI, or unset it to keep runs in mlruns/."
    return f"the MLflow store cannot be used: {brief(error)}\n{cure}"


def valid_name(name: str) -> str:
    """A name that MLflow accepts for a metric or a parameter."""
    return posixpath.normpath("/" + re.sub(r"[^\w.\- /]", "_", name)[:250]).lstrip("/.") or "_"


def _sqlite_uri(path: Path) -> str:
    return URL.create("sqlite", database=path.as_posix()).render_as_string()


def _database_file(uri: str) -> Path | None:
    return Path(str(make_url(uri).database)) if uri.startswith("sqlite:///") else None


def _lock(uri: str) -> AbstractContextManager[object]:
    """Processes that create SQLite's schema together crash."""
    database = _database_file(uri)
    if database is None:
        return nullcontext()
    database.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(f"{database}.lock")


def _create_database(path: Path) -> None:
    """MLflow takes seconds over its schema, and can't open one that Ctrl-C cut short. A copy is atomic."""
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.WARNING)
    with tempfile.TemporaryDirectory(prefix="mgcnn-", ignore_cleanup_errors=True) as folder:
        MlflowClient(_sqlite_uri(draft := Path(folder, "mlflow.db")))
        with closing(sqlite3.connect(draft)) as source, closing(sqlite3.connect(path)) as target:
            source.backup(target)
