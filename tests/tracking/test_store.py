import json
import shutil
import socket
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

import mlflow.db
import mlflow.pyfunc
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from mgcnn import InputError
from mgcnn.tracking import store
from mgcnn.tracking.views import save_view


def test_a_released_store_opens_and_its_model_scores_as_it_did(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with tarfile.open(Path(__file__).with_name("store-0.1.0") / "store.tar.xz") as archive:
        archive.extractall(filter="data")
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        database.executescript(Path("mlflow.sql").read_text().replace("/FOLDER", tmp_path.as_posix()))
    monkeypatch.setenv("MLFLOW_TRACKING_URI", store.tracking_uri())
    mlflow.db.commands.main(["upgrade", store.tracking_uri()], standalone_mode=False)  # for a newer MLflow
    expected, client = json.loads(Path("expected.json").read_text()), store.open_existing_client()

    assert save_view(client, store.experiment_id(client, "trial"))
    for uri in (f"runs:/{expected['run']}/model", "models:/matcher/1"):
        model = mlflow.pyfunc.load_model(uri)
        assert model.metadata.flavors["python_function"]["loader_module"] == "mgcnn.tracking.pyfunc"
        scored = model.predict(pd.DataFrame(expected["pairs"], columns=["text_a", "text_b"]))
        assert scored["score"].tolist() == pytest.approx(expected["scores"], abs=1e-5)


def test_a_server_that_is_down_at_the_start_is_a_short_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(InputError, match="Check MLFLOW_TRACKING_URI"):
            store.experiment_id(store.open_client(), "trial")


def test_a_deleted_experiments_name_can_be_used_again(client):
    old = store.experiment_id(client, "trial")
    assert store.experiment_id(client, "trial") == old
    client.delete_experiment(old)
    assert store.experiment_id(client, "trial") != old
    assert client.get_experiment(old).lifecycle_stage == "deleted"


def test_the_store_stays_in_a_folder_with_an_awkward_name(empty_database, tmp_path, monkeypatch):
    folder = tmp_path / "my runs 100%25?"
    shutil.copytree(empty_database.parent, folder / "mlruns")
    monkeypatch.chdir(folder)
    client = store.open_client()
    client.log_text(client.create_run(store.experiment_id(client, "trial")).info.run_id, "x", "note.txt")
    assert len(list(Path("mlruns").rglob("note.txt"))) == 1
    assert list(tmp_path.iterdir()) == [folder]


def test_a_plain_folder_as_the_store_gets_both_cures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "file:./runs")
    with pytest.raises(InputError, match=r"sqlite:///.*MLFLOW_ALLOW_FILE_STORE"):
        store.open_client()


def test_ctrl_c_while_mlflow_makes_its_tables_leaves_no_broken_store(tmp_path, monkeypatch):
    def interrupt(_engine):
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mlflow.store.db.utils._upgrade_db", interrupt)  # after the first tables
    with pytest.raises(KeyboardInterrupt):
        store.open_client()
    assert not Path("mlruns/mlflow.db").exists()


@given(st.text("aé@[+:./ \n", max_size=8))
@example("a" * 249 + "/b")
def test_mlflow_accepts_every_valid_name(name):
    _validate_metric_name(store.valid_name(name))
    assert store.valid_name("curves/val_f1") == "curves/val_f1"
