import shutil
import socket
from pathlib import Path

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from mlflow.utils.validation import _validate_metric_name

from mgcnn import InputError
from mgcnn.tracking import store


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
