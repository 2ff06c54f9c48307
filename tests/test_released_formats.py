"""What an earlier release wrote must still be read, and mean the same."""

import csv
import importlib
import json
import sqlite3
import sys
import tarfile
from contextlib import closing
from pathlib import Path

import mlflow.db
import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import torch
import yaml
from lightning.pytorch.strategies import DDPStrategy

from mgcnn import Matcher
from mgcnn.cli.trainer.commands import parse_arguments
from mgcnn.inference.folder import load_model
from mgcnn.nn.batch import Texts
from mgcnn.tracking.settings import flatten
from mgcnn.training import MatchingModule
from mgcnn.training.checkpoints import read_checkpoint
from support.training import checkpoint_here, figures, mgcnn, weights

V1 = Path(__file__).parent / "fixtures" / "v1"
EXPECTED = {
    "files": json.loads((V1 / "expected.json").read_bytes()),
    "tasks": json.loads((V1 / "tasks.json").read_bytes()),
}
PUBLISHED_NAMES = {
    "mgcnn": "InputError Matcher __version__",
    "mgcnn.datamodules": "MSRP SICK STSB Coherence PairDataModule PairFiles PlainText Quickstart "
    "TextDataModule",
    "mgcnn.nn": "CNN GPCNN LSTM MFCNN MLP TCN AlignmentPooling Association BiLSTM Channel Concat Cosine "
    "DirectSim Encoder ExactMatch GridPooling Head IndirectSim MatchFeatures MatchMatrix PhrasePooling "
    "PhraseSums Phrases Pooling SentenceVectors",
    "mgcnn.nn.fast": "disabled",
    "mgcnn.tracking.pyfunc": "_load_pyfunc",
    "mgcnn.training": "MatchingModule PretrainingModule SharedMemoryDDPStrategy",
}


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["mgcnn"])


def unpack(name):
    """Puts an archive's files in the current folder, and returns what they gave when they were written."""
    with tarfile.open(V1 / f"{name}.tar.xz") as archive:
        archive.extractall(filter="data")
    return EXPECTED[name]


@pytest.mark.parametrize("module", PUBLISHED_NAMES)
def test_published_names_still_import(module):
    imported = importlib.import_module(module)
    assert [name for name in PUBLISHED_NAMES[module].split() if not hasattr(imported, name)] == []


@pytest.mark.parametrize(
    ("archive", "folder"), [(name, folder) for name in EXPECTED for folder in EXPECTED[name]["models"]]
)
def test_a_model_gives_its_recorded_scores(archive, folder):
    recorded = unpack(archive)
    pairs, expected = recorded["pairs"], recorded["models"][folder]
    matcher = Matcher.load(folder)
    assert matcher.score(pairs).tolist() == pytest.approx(expected["scores"], abs=1e-4)
    if expected["labels"]:
        assert matcher.predict(pairs) == expected["labels"]
    served = mlflow.pyfunc.load_model(folder).predict(pd.DataFrame(pairs, columns=["text_a", "text_b"]))
    assert served["score"].tolist() == pytest.approx(expected["scores"], abs=1e-4)


def test_the_pretrained_encoder_gives_its_recorded_vectors():
    recorded = unpack("tasks")
    encoder = load_model("pretraining")
    tokens = encoder.tokenizer.encode([first for first, _ in recorded["pairs"]])
    vectors = encoder.network(
        Texts.gather(tokens.ids, tokens.offsets, np.arange(len(recorded["pairs"])))
    ).chunk
    torch.testing.assert_close(vectors, torch.tensor(recorded["encoder_vectors"]), rtol=0, atol=1e-4)
    assert mgcnn("fit", "--config", "binary.yaml", "--init", "pretraining", "--trainer.max_epochs", 1) == 0


@pytest.mark.parametrize("task", ["binary", "pretraining"])
def test_a_mid_epoch_checkpoint_resumes_to_the_unbroken_runs_weights(task):
    unpack("tasks")
    assert mgcnn("fit", "--ckpt_path", f"{task}.ckpt", "--output", "resumed") == 0
    # Not bit for bit, since another CPU rounds differently.
    torch.testing.assert_close(weights("resumed"), weights(task), rtol=0, atol=1e-3)


def unpack_fits():
    with tarfile.open(V1.with_name("v2") / "fits.tar.xz") as archive:
        archive.extractall(filter="data")
    return json.loads(Path("expected.json").read_bytes())


@pytest.mark.parametrize("name", ["binary", "ranking", "pretraining", "few-labels"])
def test_a_format_2_fit_scores_as_it_did_and_its_checkpoint_resumes_to_its_weights(name):
    recorded = unpack_fits()
    if name != "pretraining":
        scores = Matcher.load(name).score(map(tuple, recorded["pairs"]))
        assert scores.tolist() == pytest.approx(recorded["scores"][name], abs=1e-4)
    assert mgcnn("fit", "--ckpt_path", f"{name}.ckpt", "--output", "resumed") == 0
    resumed, unbroken = weights("resumed"), weights(name)
    if name == "ranking":  # these change no order, so Adam follows only their rounding errors
        for state in (resumed, unbroken):
            state["head.direct.weight"][:, 16:24] = state["head.outer.bias"][0] = 0  # 16:24 is the query
    torch.testing.assert_close(resumed, unbroken, rtol=0, atol=1e-3)
    assert figures("resumed")["best_epoch"] == figures(name)["best_epoch"]


def test_the_checkpoint_of_a_users_own_trainer_and_a_config_with_the_former_strategy_open():
    recorded = unpack_fits()
    scores = (
        MatchingModule.load_from_checkpoint("own-trainer.ckpt")
        .to_matcher()
        .score(map(tuple, recorded["pairs"]))
    )
    assert scores.tolist() == pytest.approx(recorded["own_trainer_scores"], abs=1e-4)
    assert "SharedMemoryDDPStrategy" in Path("ddp-config.yaml").read_text()
    assert type(parse_arguments("fit", ["--config=ddp-config.yaml"]).trainer.strategy) is DDPStrategy


def test_the_checkpoint_is_measured_and_resumes(capsys):
    recorded = unpack("files")
    assert mgcnn("validate", "--ckpt_path", "last.ckpt") == 0
    val_loss = json.loads(capsys.readouterr().out)["val_loss"]
    assert val_loss == pytest.approx(recorded["checkpoint_val_loss"], rel=1e-2)

    assert mgcnn("fit", "--ckpt_path", "last.ckpt", "--trainer.max_epochs", 5, "--output", "resumed") == 0
    stderr = capsys.readouterr().err
    assert "Resuming in epoch 5, after step 40." in stderr
    assert "has changed" not in stderr
    assert read_checkpoint(checkpoint_here())["global_step"] == 50
    assert figures("resumed")["val_loss"] <= figures("recommended")["val_loss"]


@pytest.mark.parametrize(("archive", "config"), [("files", "config.yaml"), ("tasks", "printed.yaml")])
def test_a_resolved_config_keeps_every_setting(archive, config, capsys):
    unpack(archive)
    assert mgcnn("fit", "--config", config, "--print_config") == 0
    parsed = flatten(yaml.safe_load(capsys.readouterr().out))
    written = flatten(yaml.safe_load(Path(config).read_bytes()))
    assert {name: parsed.get(name) for name in written} == written


@pytest.mark.parametrize(
    ("archive", "arguments"),
    [("files", "parts --metrics val_loss test_accuracy"), ("tasks", "tests --metrics val_loss")],
)
def test_compare_reads_the_store(archive, arguments, capsys):
    recorded = unpack(archive)
    Path("mlruns").mkdir()
    with closing(sqlite3.connect("mlruns/mlflow.db")) as database:
        database.executescript(Path("mlflow.sql").read_text(encoding="utf-8"))
    # As a user must, once MLflow's own schema has moved on.
    uri = f"sqlite:///{Path('mlruns/mlflow.db').resolve().as_posix()}"
    mlflow.db.commands.main(["upgrade", uri], standalone_mode=False)
    capsys.readouterr()

    assert mgcnn("compare", *arguments.split(), "--format", "csv") == 0
    rows = csv.DictReader(capsys.readouterr().out.splitlines())
    for row, expected in zip(rows, csv.DictReader(recorded["comparison"]), strict=True):
        assert row.items() >= expected.items()
