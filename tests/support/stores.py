import logging
import shutil

import pytest

from mgcnn.tracking.store import open_client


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
