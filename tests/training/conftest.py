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
