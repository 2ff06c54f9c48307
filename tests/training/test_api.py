"""`mgcnn.fit`."""

import json
import logging
import os
import random
import signal
import sys
import warnings
from pathlib import Path

import datasets
import mlflow
import numpy as np
import pandas as pd
import pytest
import torch
from lightning.pytorch.callbacks import EarlyStopping

import mgcnn
from mgcnn.cli.trainer.commands import parse_arguments
from mgcnn.training.api import read_config
from support.training import SignalAt, assert_same_weights, checkpoint_here, figures, fit, runs


@pytest.fixture
def frame(config):
    return pd.read_json(config("binary").with_name("binary-train.jsonl"), lines=True)


def global_state():
    loggers = [logging.getLogger(name) for name in ("", "mgcnn", "lightning.pytorch", "lightning.fabric")]
    return [
        dict(os.environ),
        (random.getstate(), np.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        [(logger.level, logger.propagate, list(logger.handlers)) for logger in loggers],
        [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        (torch.get_num_threads(), torch.are_deterministic_algorithms_enabled(), torch.is_grad_enabled()),
        (list(warnings.filters), mlflow.active_run(), mlflow.get_tracking_uri()),
    ]


def test_every_form_of_data_gives_the_commands_model_and_changes_nothing_else(config, frame, monkeypatch):
    expected = fit(config("binary"), "command", "--model.dropout=0.2", "--trainer.deterministic=true")
    monkeypatch.setattr(sys, "argv", ["notebook", "-f", "kernel.json"])
    frame.to_csv("train.csv", index=False)
    rows = list(frame.itertuples(index=False, name=None))
    settings = {"model.dropout": np.float64(0.2), "trainer.deterministic": True, "run_name": "python"}
    for train in (Path("train.csv"), frame, datasets.Dataset.from_pandas(frame), rows):
        before = global_state()
        with warnings.catch_warnings(record=True) as caught:
            matcher = mgcnn.fit(config("binary"), train=train, output="python", settings=settings)
        assert (global_state(), caught) == (before, [])
        assert_same_weights("command", "python")
        assert matcher.metrics == figures("python")
        assert matcher.metrics["test_overlap_accuracy"] == expected["test_overlap_accuracy"]
    assert [run.info.status for run in runs("python")] == ["FINISHED"] * 4


@pytest.mark.parametrize(
    ("configs", "settings"),
    [
        (["msrp-paper", "siamese", "encoder-tcn", "ddp"], {"model.head.dropout": 0.2, "vectors": None}),
        (
            ["msrp-paper"],
            {"model.encoder": "CNN", "model.lr": "3e-3", "model.init_args.dim": 8, "patience": "null"},
        ),
        (["paraphrase"], {"data": "mgcnn.datamodules.MSRP", "data.root": "007", "run_name": "1"}),
        (["pretrain"], {"data.train": ["a.txt", "b/"], "model.encoder.blocks": 3, "init": "folder"}),
        (["rank"], {"model.channels+": "Association", "model.channels.size": 3}),
        (["rank"], {"trainer.callbacks+": "EarlyStopping", "trainer.callbacks.monitor": "val_mrr"}),
    ],
)
def test_python_and_the_command_describe_the_same_fit(configs, settings):
    spelled = {
        name: value if isinstance(value, str) else json.dumps(value) for name, value in settings.items()
    }
    arguments = [f"--config={name}" for name in configs] + [f"--{name}={spelled[name]}" for name in spelled]
    assert read_config(configs, settings).resolved == parse_arguments("fit", arguments).resolved


def test_rows_in_memory_are_not_recorded_as_the_configs_file(config, frame):
    job = read_config([config("binary")], {"data.train": frame})
    assert job.data.sources["train"] is frame
    assert job.resolved["data"]["init_args"]["train"] is None


def test_own_pairs_replace_a_bundled_corpus_and_objects_reach_the_trainer(frame, capsys, monkeypatch):
    monkeypatch.setattr(logging.getLogger("mgcnn"), "handlers", [])
    monkeypatch.setattr(logging.getLogger("mgcnn"), "propagate", False)
    stopping = EarlyStopping("val_loss", min_delta=10, patience=1)
    settings = {"trainer.callbacks": [stopping], "data.label": "same", "model.dim": 16, "vectors": None}
    matcher = mgcnn.fit(["msrp", "bf16"], frame.rename(columns={"label": "same"}), settings=settings)
    assert stopping.stopped_epoch == 1
    assert matcher.predict([("a b", "a b")])[0] in ("yes", "no")
    out, err = capsys.readouterr()
    assert (out, "epoch  2" in err) == ("", True)


def test_ctrl_c_is_a_keyboard_interrupt_and_the_fit_resumes(config, frame):
    mgcnn.fit(config("binary"), frame, output="unbroken")
    checkpoint_here().unlink()
    before = global_state()
    with pytest.raises(KeyboardInterrupt):
        mgcnn.fit(config("binary"), frame, settings={"trainer.callbacks": SignalAt(8, "SIGINT")})
    assert global_state() == before
    mgcnn.fit(config("binary"), frame, output="resumed", settings={"ckpt_path": checkpoint_here()})
    assert_same_weights("unbroken", "resumed")


def test_a_trial_run_returns_its_matcher_and_writes_nothing(config, frame):
    matcher = mgcnn.fit(config("binary"), frame, output="model", settings={"trainer.fast_dev_run": True})
    assert matcher.score([("a", "b")]).shape == (1,)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    ("task", "settings", "message"),
    [
        ("binary", {"model.lrr": 1}, "no setting 'lrr'"),
        ("binary", {"model.head": object()}, "model.head must be made of"),
        ("binary", {"trainer.devices": 2}, "torchrun"),
        ("pretraining", {}, "Give a path"),
    ],
)
def test_a_mistake_is_an_input_error(config, frame, task, settings, message):
    before = global_state()
    with pytest.raises(mgcnn.InputError, match=message):
        mgcnn.fit(config(task), frame, settings=settings)
    assert global_state() == before
