"""What an earlier release wrote must still be read, and mean the same."""

import csv
import json
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import mlflow.db
import mlflow.pyfunc
import pandas as pd
import pytest
import yaml

from mgcnn import Matcher
from mgcnn.training.checkpoints import read_checkpoint
from mgcnn.training.record import flatten
from support.training import checkpoint_here, figures, mgcnn

V1 = Path(__file__).parent / "fixtures" / "v1"
EXPECTED = json.loads((V1 / "expected.json").read_bytes())


@pytest.fixture(autouse=True)
def released_files(tmp_path, monkeypatch):
    with tarfile.open(V1 / "files.tar.xz") as archive:
        archive.extractall(tmp_path, filter="data")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["mgcnn"])


@pytest.mark.parametrize("folder", ["paper", "recommended"])
def test_a_model_gives_its_recorded_scores(folder):
    pairs, expected = EXPECTED["pairs"], EXPECTED["models"][folder]
    matcher = Matcher.load(folder)
    assert matcher.score(pairs).tolist() == pytest.approx(expected["scores"], abs=1e-4)
    assert matcher.predict(pairs) == expected["labels"]
    served = mlflow.pyfunc.load_model(folder).predict(pd.DataFrame(pairs, columns=["text_a", "text_b"]))
    assert served["score"].tolist() == pytest.approx(expected["scores"], abs=1e-4)


def test_the_checkpoint_is_measured_and_resumes(capsys):
    assert mgcnn("validate", "--ckpt_path", "last.ckpt") == 0
    val_loss = json.loads(capsys.readouterr().out)["val_loss"]
    assert val_loss == pytest.approx(EXPECTED["checkpoint_val_loss"], rel=1e-2)

    assert mgcnn("fit", "--ckpt_path", "last.ckpt", "--trainer.max_epochs", 5, "--output", "resumed") == 0
    stderr = capsys.readouterr().err
    assert "Resuming in epoch 5, after step 40." in stderr
    assert "has changed" not in stderr
    assert read_checkpoint(checkpoint_here())["global_step"] == 50
    assert figures("resumed")["val_loss"] <= figures("recommended")["val_loss"]


def test_the_resolved_config_keeps_every_setting(capsys):
    assert mgcnn("fit", "--config", "config.yaml", "--print_config") == 0
    parsed = flatten(yaml.safe_load(capsys.readouterr().out))
    written = flatten(yaml.safe_load(Path("config.yaml").read_bytes()))
    assert {name: parsed.get(name) for name in written} == written


def test_compare_reads_the_store(capsys):
    Path("mlruns").mkdir()
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        database.executescript(Path("mlflow.sql").read_text(encoding="utf-8"))
    # As a user must, once MLflow's own schema has moved on.
    uri = f"sqlite:///{Path('mlruns/mlflow.db').resolve().as_posix()}"
    mlflow.db.commands.main(["upgrade", uri], standalone_mode=False)
    capsys.readouterr()

    assert mgcnn("compare", "parts", "--metrics", "val_loss", "test_accuracy", "--format", "csv") == 0
    rows = csv.DictReader(capsys.readouterr().out.splitlines())
    for row, expected in zip(rows, csv.DictReader(EXPECTED["comparison"]), strict=True):
        assert row.items() >= expected.items()
