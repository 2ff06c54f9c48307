import shutil
import socket
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from mgcnn import InputError
from mgcnn.tracking import store
from mgcnn.tracking.run import Run


def test_a_run_is_kept_under_mlruns(client, tmp_path):
    run = Run.start("trial", "first", {"from": "caller", "kind": "fit"})
    run.log_params({f"setting{number}": number for number in range(250)})
    for step in range(1500):
        run.log_metrics({"p@1": step / 1500}, step)
    run.log_text("a: 1", "config.yaml")
    run.finish("KILLED")

    stored = client.get_run(run.id)
    assert (stored.info.status, stored.info.run_name) == ("KILLED", "first")
    assert (stored.data.tags["from"], stored.data.tags["kind"]) == ("caller", "fit")
    assert len(stored.data.params) == 250
    assert len(client.get_metric_history(run.id, "p_1")) == 1500
    assert (tmp_path / "mlruns" / "artifacts" / run.id / "artifacts" / "config.yaml").read_text() == "a: 1"
    assert [path.name for path in tmp_path.iterdir()] == ["mlruns"]


def test_no_parameter_is_cut_or_lost(client, warnings):
    run = Run.start("trial", None, {})
    run.log_params({"long": "x" * 6000 + "y", "items[0]": None, "empty": "", "lr": 1})
    run.log_params({"long": "x" * 6000 + "y", "lr": 2})
    assert client.get_run(run.id).data.params == {
        "long": "x" * 6000,
        "long.2": "y",
        "items_0_": "None",
        "empty": "",
        "lr": "1",
        "lr.2": "2",
    }
    assert warnings() == []


def test_a_refused_record_does_not_hold_up_the_rest(client, warnings):
    run = Run.start("trial", None, {})
    run.set_tags({"../outside": "x"})
    run.set_tags({"fine": "x"})
    assert client.get_run(run.id).data.tags["fine"] == "x"
    assert len(warnings()) == 1


def test_files_that_cannot_be_kept_do_not_cost_the_records(client, tmp_path, warnings):
    (tmp_path / "in the way").write_text("")
    (tmp_path / "model").mkdir()
    client.create_experiment("moved", str(tmp_path / "in the way" / "artifacts"))
    run = Run.start("moved", None, {})
    run.log_text("a: 1", "config.yaml")
    run.log_folder(tmp_path / "model", "model")
    run.log_metrics({"val_loss": 0.5})
    run.finish("FINISHED")

    stored = client.get_run(run.id)
    assert (stored.info.status, stored.data.metrics) == ("FINISHED", {"val_loss": 0.5})
    assert stored.data.tags["mgcnn.missing"] == "config.yaml, model"
    assert [warning.split(" with ")[0] for warning in warnings()] == [
        f"MLflow could not keep {name}" for name in ("config.yaml", "model")
    ]


class Unreliable:
    """A client whose store can be taken away."""

    tracking_uri = "sqlite:///elsewhere.db"

    def __init__(self, client):
        self.client, self.down, self.failures = client, True, 0

    def __getattr__(self, name):
        def call(*args, **kwargs):
            if self.down:
                self.failures += 1
                raise ConnectionError("no answer")
            return getattr(self.client, name)(*args, **kwargs)

        return call


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_store_that_goes_away_loses_nothing(client, warnings, comes_back):
    run = Run.start("trial", "first", {})
    run.log_params({"lr": 1})
    run.client = unreliable = Unreliable(client)
    for step in range(20):
        run.log_metrics({"loss": step}, step)
        run.flush()
    (draft := run.draft_folder()).joinpath("picture").write_text("p")
    run.log_folder(draft, "reports")
    assert (unreliable.failures, len(warnings())) == (1, 1)

    unreliable.down = not comes_back
    run.finish("FINISHED")

    (whole,) = client.search_runs([run.experiment_id], "status = 'FINISHED'")
    assert (whole.info.run_id == run.id) == comes_back
    assert (whole.info.run_name, whole.data.params) == ("first", {"lr": "1"})
    assert len(client.get_metric_history(whole.info.run_id, "loss")) == 20
    assert len(client.list_artifacts(whole.info.run_id, "reports")) == 1
    assert [whole.info.run_id in warning for warning in warnings()[1:]] == ([] if comes_back else [True])
    assert not draft.exists()


def test_a_server_that_is_down_at_the_start_is_a_short_error(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{deaf.getsockname()[1]}")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(InputError, match="Check MLFLOW_TRACKING_URI"):
            Run.start("trial", None, {})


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
    Run.start("trial", None, {}).log_text("x", "note.txt")
    assert len(list(Path("mlruns").rglob("note.txt"))) == 1
    assert list(tmp_path.iterdir()) == [folder]


def test_a_plain_folder_as_the_store_gets_both_cures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "file:./runs")
    with pytest.raises(InputError, match=r"sqlite:///.*MLFLOW_ALLOW_FILE_STORE"):
        store.open_client()


def tables(path):
    with closing(sqlite3.connect(path)) as connection:
        return [name for (name,) in connection.execute("SELECT name FROM sqlite_master")]


def test_a_store_has_no_table_until_it_has_all(tmp_path, monkeypatch):
    def interrupted(draft):
        with closing(sqlite3.connect(draft)) as connection:
            connection.execute("CREATE TABLE datasets (name)")
        assert tables("mlruns/mlflow.db") == []  # what a kill would leave now
        raise KeyboardInterrupt

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mgcnn.tracking.database._build", interrupted)
    with pytest.raises(KeyboardInterrupt):
        store.open_client()


def test_a_half_made_store_is_mended_and_a_used_one_kept(empty_database, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("mgcnn.tracking.database._build", lambda draft: shutil.copy(empty_database, draft))
    Path("mlruns").mkdir()
    with closing(sqlite3.connect("mlruns/mlflow.db")) as connection:
        connection.executescript("CREATE TABLE experiments (name); CREATE TABLE datasets (name)")
    run = Run.start("trial", "first", {})
    assert store.open_client().get_run(run.id).info.run_name == "first"
