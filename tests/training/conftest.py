import functools
import sys

import pytest

from support.training import write_config


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    """One for all tests, because creating its schema takes seconds."""
    return f"sqlite:///{tmp_path_factory.mktemp('store')}/mlflow.db"


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch, store):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["mgcnn"])
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store)


@pytest.fixture(scope="session")
def config(tmp_path_factory):
    """config(task) is the path of a tiny config."""
    return functools.cache(functools.partial(write_config, tmp_path_factory.mktemp("configs")))


@pytest.fixture
def reports():
    """Ask for this to have a fit draw its reports."""


@pytest.fixture(autouse=True)
def no_reports(request, monkeypatch):
    """They take a third of a tiny fit's time."""
    if "reports" not in request.fixturenames:
        monkeypatch.setattr("mgcnn.tracking.logger.write_reports", lambda *_: None)
