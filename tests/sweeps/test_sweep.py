import csv
import io
import json
import multiprocessing
import signal
import threading
from collections import Counter
from pathlib import Path

import pytest
import yaml

from mgcnn import __version__
from mgcnn.cli import main
from mgcnn.tracking.store import all_runs, experiment_id
from mgcnn.tracking.variables import TAGS_VARIABLE
from support.stores import record_run

TINY = {"experiment": "tiny", "configs": ["quickstart"], "settings": {"model.dim": 8}}


def sweep(spec, *options):
    """Returns the exit status."""
    Path("grid.yaml").write_text(yaml.safe_dump(TINY | spec))
    try:
        main(["sweep", "grid.yaml", *options])
    except SystemExit as ended:
        return ended.code
    return 0


def statuses(client):
    return Counter(
        (run.info.run_name, run.info.status) for run in all_runs(client, experiment_id(client, "tiny"))
    )


def test_a_sweep_survives_a_failure_and_then_does_only_what_is_missing(client, capsys):
    variants = {
        "broken": {"settings": {"model.nonsense": 1}},
        "sound": {"settings": {"output": "models/${kind}-${seed}"}},
    }
    options = ["--jobs", "2", "--trainer.max_epochs", "1", "--trainer.limit_train_batches=2"]

    assert sweep({"grid": {"kind": variants}}, *options) == 1
    assert statuses(client) == {("grid", "FAILED"): 1, ("seed=0 sound", "FINISHED"): 1}
    (log,) = Path("mlruns/sweeps/grid").glob("broken-*.log")
    assert "nonsense" in log.read_text()
    assert log.name in capsys.readouterr().err

    del variants["broken"]
    for _ in range(2):
        assert sweep({"grid": {"kind": variants}, "seeds": [0, 1]}, *options) == 0
        assert statuses(client) == {(name, "FINISHED"): 1 for name in ("grid", "seed=0 sound", "seed=1")}
    parent, *children = all_runs(client, experiment_id(client, "tiny"))
    assert {child.data.tags["mlflow.parentRunId"] for child in children} == {parent.info.run_id}
    assert [child.data.params["seed_everything"] for child in children] == ["0", "1"]

    assert list(Path("mlruns").glob("checkpoints/*")) == []

    capsys.readouterr()
    main(["compare", "tiny", "--format", "csv"])
    cell, *baselines = csv.DictReader(io.StringIO(capsys.readouterr().out))
    saved = [json.loads(Path(f"models/sound-{seed}/metrics.json").read_text()) for seed in (0, 1)]
    assert (cell["kind"], cell["seeds"]) == ("sound", "2")
    for metric in ("val_accuracy", "test_accuracy"):
        assert float(cell[f"{metric}_mean"]) == pytest.approx((saved[0][metric] + saved[1][metric]) / 2)
    assert [row["baseline"] for row in baselines] == ["majority", "common_words", "overlap"]


def test_a_changed_data_file_is_trained_on_again(client, monkeypatch):
    def pretend(jobs, _at_once):
        for index, job in enumerate(jobs):
            record_run("tiny", {"version.mgcnn": version}, {}, json.loads(job.environment[TAGS_VARIABLE]))
            started.append(job)
            yield index, 0

    monkeypatch.setattr("mgcnn.sweeps.running.run_jobs", pretend)
    counts = []
    for text, version in [("a", __version__), ("a", __version__), ("b", "0.0.1"), ("b", __version__)]:  # noqa: B007
        started = []
        Path("one.csv").write_text(text)
        Path("two.csv").write_text("the same")
        assert sweep({"grid": {"data.train": ["one.csv", "two.csv"]}}) == 0
        counts.append(len(started))
    assert counts == [2, 0, 1, 1]  # the last, because another release of mgcnn made that run


def test_ctrl_c_ends_the_running_fit_and_starts_no_other(client):
    over = threading.Event()

    def interrupt_once_training():
        while not over.wait(0.1):
            if any("val_loss" in log.read_text() for log in Path("mlruns").rglob("*.log")):
                signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
                return

    # A test run started in the background inherits an ignored SIGINT.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    threading.Thread(target=interrupt_once_training).start()
    try:
        status = sweep({"seeds": [0, 1]}, "--trainer.max_epochs=500", "--patience=null")
    finally:
        over.set()
        signal.signal(signal.SIGINT, previous)

    assert status == 130
    assert statuses(client) == {("grid", "KILLED"): 1, ("seed=0", "KILLED"): 1}
    assert multiprocessing.active_children() == []
