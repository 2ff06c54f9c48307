"""Where runs are kept, and how to open that store while other processes do the same."""

import logging
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path

from filelock import FileLock
from mlflow import MlflowClient, MlflowException
from mlflow.entities import Experiment, LifecycleStage
from mlflow.entities import Run as StoredRun
from sqlalchemy import URL, make_url

from mgcnn.errors import InputError

# Otherwise the UI may open an experiment on its pages for language-model traces.
_EXPERIMENT_TAGS = {"mlflow.experimentKind": "custom_model_development"}
_CLIENT_DEFAULTS = {
    # MLflow's own retries would hold up training for minutes when a server dies.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "10",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}


def runs_folder() -> Path:
    """Holds the default store, its artifacts, checkpoints and the logs of sweeps."""
    return Path.cwd() / "mlruns"


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or _default_uri()


def artifacts_uri() -> str:
    """Where the default store keeps its runs' files."""
    return (runs_folder() / "artifacts").as_uri()


def database_file() -> Path | None:
    """The store's file, if it is SQLite."""
    uri = tracking_uri()
    return Path(str(make_url(uri).database)) if uri.startswith("sqlite:///") else None


def open_client() -> MlflowClient:
    """A client of the store, which is created if need be."""
    for name, value in _CLIENT_DEFAULTS.items():
        os.environ.setdefault(name, value)
    logging.getLogger("mlflow.store.db.utils").setLevel(logging.WARNING)
    with store_errors(), _lock():
        database = database_file()
        is_new = database is not None and not database.exists()
        try:
            return MlflowClient(tracking_uri())
        except BaseException:
            if database and is_new:  # half a schema, left by Ctrl-C, would fail every later run
                database.unlink(missing_ok=True)
            raise


def open_existing_client() -> MlflowClient:
    """A client for commands that only read, and so must not leave an empty store behind."""
    if (database := database_file()) and not database.is_file():
        raise InputError(
            f"there are no runs here: {database} does not exist. Go to the folder where you ran "
            "`mgcnn fit`, or set MLFLOW_TRACKING_URI."
        )
    return open_client()


def experiment_id(client: MlflowClient, name: str) -> str:
    """The id of the experiment, which is created if need be."""
    with store_errors(), _lock():
        experiment = client.get_experiment_by_name(name)
        if experiment and experiment.lifecycle_stage == LifecycleStage.ACTIVE:
            return experiment.experiment_id
        if experiment:
            _free_name(client, experiment)
        artifacts = artifacts_uri() if tracking_uri() == _default_uri() else None
        try:
            return client.create_experiment(name, artifacts, _EXPERIMENT_TAGS)
        except MlflowException:
            if experiment := client.get_experiment_by_name(name):  # no lock reaches other machines
                return experiment.experiment_id
            raise


def all_runs(client: MlflowClient, experiment: str) -> list[StoredRun]:
    """The runs of the experiment with this id that are not deleted, oldest first."""
    runs: list[StoredRun] = []
    token = None
    with store_errors():
        while True:
            page = client.search_runs([experiment], order_by=["start_time ASC"], page_token=token)
            runs += page
            if not (token := page.token):
                return runs


@contextmanager
def store_errors() -> Iterator[None]:
    """Turns a failure of the store, whatever its backend raises, into a short message."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cure = (
            "Check MLFLOW_TRACKING_URI, or unset it to keep runs in mlruns/."
            if tracking_uri() != _default_uri()
            else "Check that mlruns/ can be written, or set MLFLOW_TRACKING_URI to another store."
        )
        raise InputError(f"the MLflow store cannot be used: {brief(error)}\n{cure}") from error


def brief(error: Exception) -> str:
    first_line = str(error).partition("\n")[0] or type(error).__name__
    return first_line if len(first_line) <= 200 else f"{first_line[:200]}..."


def _default_uri() -> str:
    # Absolute, because MLflow caches stores by URI and the process may change folder.
    return URL.create("sqlite", database=(runs_folder() / "mlflow.db").as_posix()).render_as_string()


def _lock() -> AbstractContextManager[object]:
    """Processes that create SQLite's schema together crash."""
    database = database_file()
    if database is None:
        return nullcontext()
    database.parent.mkdir(parents=True, exist_ok=True)
    return FileLock(f"{database}.lock")


def _free_name(client: MlflowClient, deleted: Experiment) -> None:
    """A deleted experiment keeps its name, and only a live one can be renamed."""
    client.restore_experiment(deleted.experiment_id)
    client.rename_experiment(deleted.experiment_id, f"{deleted.name} (deleted {deleted.experiment_id})")
    client.delete_experiment(deleted.experiment_id)
