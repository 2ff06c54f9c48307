import logging
import shutil

import pytest
from mlflow.entities import Metric, Param

from mgcnn.tracking.store import experiment_id, open_client


@pytest.fixture(scope="session")
def empty_database(tmp_path_factory):
    """Creating the schema takes seconds, and copying it no time."""
    folder = tmp_path_factory.mktemp("store")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        open_client()
    return folder / "mlruns" / "mlflow.db"


@pytest.fixture
def client(empty_database, tmp_path, monkeypatch):
    """Of an empty store in the current folder."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "mlruns").mkdir()
    shutil.copy(empty_database, tmp_path / "mlruns")
    return open_client()


@pytest.fixture
def warnings(caplog, monkeypatch):
    """Gives the package's warnings so far, whatever an earlier command did to its logger."""
    logger = logging.getLogger("mgcnn")
    monkeypatch.setattr(logger, "handlers", [caplog.handler])
    monkeypatch.setattr(logger, "propagate", False)
    return lambda: [
        record.getMessage()
        for record in caplog.records
        if record.name.startswith("mgcnn") and record.levelno == logging.WARNING
    ]


def record_run(experiment, params, metrics, tags=None, status="FINISHED"):
    """A run in the store in use, without a fit. Returns it as it was created."""
    client = open_client()
    run = client.create_run(experiment_id(client, experiment), tags=tags)
    client.log_batch(
        run.info.run_id,
        [Metric(name, value, 0, 0) for name, value in metrics.items()],
        [Param(name, str(value)) for name, value in params.items()],
    )
    client.set_terminated(run.info.run_id, status)
    return run
