import os
from pathlib import Path
from unittest import mock

import pytest
from hypothesis import settings

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.pop("MLFLOW_TRACKING_URI", None)

pytest_plugins = ["support.stores"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["MGCNN_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def own_environment():
    """Commands write to the environment, as seeding does. This is undone last, after `monkeypatch`."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def corpora():
    """The folder of real corpora."""
    folder = os.environ.get("MGCNN_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("set MGCNN_DATA to a folder of real corpora")
    return Path(folder).resolve()
