import json
import os
import signal
import socket
import time

import pytest

from mgcnn.cli import main
from mgcnn.tracking.run import Run
from support.servers import fetch, free_port, serving


def refusal(capsys, port):
    with pytest.raises(SystemExit) as ended:
        main(["ui", "--port", str(port)])
    assert ended.value.code == 2
    return capsys.readouterr().err


def test_the_ui_shows_the_runs_and_leaves_nothing_behind(client, tmp_path, capfd):
    run, port = Run.start("trial", "shown", {}), free_port()
    run.log_text("a: 1", "config.yaml")
    run.log_metrics({"val_p_at_1": 0.5})
    run.flush()
    with serving("mgcnn", "ui", port=port) as process:
        printed = ""
        while "\n" not in printed:
            assert process.poll() is None
            time.sleep(0.1)
            printed += capfd.readouterr().out
        assert f"http://127.0.0.1:{port}/#/experiments/{run.experiment_id}/runs?" in printed
        key = printed.strip().rpartition("viewStateShareKey=")[2]
        view = client.get_experiment(run.experiment_id).tags[f"mlflow.sharedViewState.{key}"]
        assert "metrics.`val_p_at_1`" in json.loads(view)["selectedColumns"]
        assert "MLflow" in fetch(port, "/")
        assert "shown" in fetch(port, f"/ajax-api/2.0/mlflow/runs/get?run_id={run.id}")
        assert fetch(port, f"/get-artifact?path=config.yaml&run_uuid={run.id}") == "a: 1"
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
