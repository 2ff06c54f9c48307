import json
import os
import signal
import socket
import time

import pytest

from mgcnn.cli import main
from support.servers import fetch, free_port, serving
from support.stores import record_run


def refusal(capsys, port):
    with pytest.raises(SystemExit) as ended:
        main(["ui", "--port", str(port)])
    assert ended.value.code == 2
    return capsys.readouterr().err


def test_the_ui_shows_the_runs_and_leaves_nothing_behind(client, tmp_path, capfd):
    older = record_run("older", {"version.mgcnn": "0.1.0"}, {"val_loss": 3.0, "val_unigram_loss": 3.3}).info
    theirs = record_run("not ours", {}, {"val_loss": 1.0}).info
    run, port = record_run("trial", {"version.mgcnn": "0.1.0"}, {"val_p_at_1": 0.5}).info, free_port()
    client.log_text(run.run_id, "a: 1", "config.yaml")
    with serving("mgcnn", "ui", port=port) as process:
        printed = ""
        while "\n" not in printed:
            assert process.poll() is None
            time.sleep(0.1)
            printed += capfd.readouterr().out
        assert f"http://127.0.0.1:{port}/#/experiments/{run.experiment_id}/runs?" in printed
        key = printed.strip().rpartition("viewStateShareKey=")[2]
        for shown, metric in [(run, "val_p_at_1"), (older, "val_unigram_loss")]:
            view = json.loads(
                client.get_experiment(shown.experiment_id).tags[f"mlflow.sharedViewState.{key}"]
            )
            assert f"metrics.`{metric}`" in json.loads(view["state"])["selectedColumns"]
        assert f"mlflow.sharedViewState.{key}" not in client.get_experiment(theirs.experiment_id).tags
        assert "MLflow" in fetch(port, "/")
        assert run.run_name in fetch(port, f"/ajax-api/2.0/mlflow/runs/get?run_id={run.run_id}")
        assert fetch(port, f"/get-artifact?path=config.yaml&run_uuid={run.run_id}") == "a: 1"
        os.killpg(process.pid, signal.SIGINT)  # as Ctrl-C does
        assert process.wait() == 0
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)
    assert [path.name for path in tmp_path.iterdir()] == ["mlruns"]
    assert "Traceback" not in capfd.readouterr().err


def test_a_folder_without_runs_is_refused_and_left_empty(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    assert "there are no runs here" in refusal(capsys, free_port())
    assert list(tmp_path.iterdir()) == []


def test_a_taken_port_is_refused(client, capsys):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "choose another with --port" in refusal(capsys, taken.getsockname()[1])
