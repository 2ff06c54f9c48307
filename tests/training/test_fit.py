import json
import shlex
from pathlib import Path

import pandas as pd
import pytest
import torch
import yaml

from mgcnn.inference.folder import load_model
from support.training import (
    assert_evaluate_agrees,
    assert_same_weights,
    checkpoint_here,
    curve,
    fit,
    mgcnn,
    runs,
    weights,
)


def printed(capsys, *arguments):
    capsys.readouterr()
    assert mgcnn(*arguments) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize(
    ("task", "headline", "floor"),
    [
        ("binary", "accuracy", 0.75),
        ("classes", "accuracy", 0.5),
        ("ranking", "p_at_1", 0.7),
        ("similarity", "spearman", 0.6),
    ],
)
def test_each_task_learns_and_reports_what_evaluate_reports(config, capsys, task, headline, floor):
    figures = fit(config(task), "model", "--trainer.max_epochs", 6, "--model.average", 0.5)
    assert figures[f"test_{headline}"] > floor
    assert_evaluate_agrees("model", config(task), capsys)
    measured = printed(capsys, "test", "--config", config(task), "--init", "model")
    assert measured[f"test_{headline}"] == pytest.approx(figures[f"test_{headline}"])


def test_a_run_is_recorded_whole_and_leaves_nothing_else(config, capsys, monkeypatch):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    figures = fit(config("binary"), "model", "--run_name", "whole", "--seed_everything", 7)
    out, err = capsys.readouterr()
    assert f"{figures['test_accuracy']:.4f}" in out
    assert "mgcnn explain model" in out
    assert "epoch  2" in err
    assert "lightning" not in (out + err).lower()
    assert sorted(path.name for path in Path().iterdir()) == ["mlruns", "model"]

    (run,) = runs("whole")
    assert run.info.status == "FINISHED"
    assert {name: run.data.metrics[name] for name in figures} == figures
    assert figures.keys() >= {"train_pairs_per_second", "peak_memory_mb", "val_overlap_accuracy"}
    for name in ("val_accuracy", "val_f1", "val_log_loss"):  # one epoch has one value of each
        assert curve(run, name)[figures["best_epoch"] - 1] == pytest.approx(figures[name], abs=1e-5)
    assert run.data.metrics["epoch"] == 2  # counted from 1, as `best_epoch` is
    assert len(curve(run, "val_f1")) == len(curve(run, "train_loss")) == 2  # one point a validation
    expected = {
        "seed_everything": "7",
        "world_size": "1",
        "precision": "32-true",
        "model.encoder.blocks": "2",
    }
    assert run.data.params.items() >= expected.items()
    assert run.data.params.keys() >= {"version.torch", "dataset.train_fingerprint", "device"}
    (artifacts,) = Path("mlruns/artifacts").glob("*/artifacts")
    assert Path("model/MLmodel").is_file()
    assert (artifacts / "reports/confusion_matrix.png").read_bytes().startswith(b"\x89PNG")
    errors = pd.read_csv(artifacts / "reports/worst_errors.csv")
    assert len(errors) == round(27 * (1 - figures["val_accuracy"]))

    fit(artifacts / "config.yaml", "again")
    assert_same_weights("model", "again")


def test_the_seed_decides_the_model(config):
    for folder, seed in {"first": 1, "second": 1, "other": 2}.items():
        fit(config("binary"), folder, "--seed_everything", seed, "--model.dropout", 0.2)
    assert_same_weights("first", "second")
    assert not torch.equal(weights("first")["text.embedding.delta"], weights("other")["text.embedding.delta"])


def test_the_best_epoch_is_saved_and_patience_ends_the_run(config, capsys):
    arguments = ["--trainer.max_epochs", 60, "--patience", 2, "--model.lr", 0.1, "--run_name", "patient"]
    figures = fit(config("binary"), "model", *arguments)
    losses = curve(runs("patient")[0], "val_loss")
    assert figures["best_epoch"] == 1 + losses.index(min(losses)) == len(losses) - 2
    assert printed(capsys, "validate", "--config", config("binary"), "--init", "model")["val_loss"] == min(
        losses
    )
    assert printed(capsys, "validate", "--ckpt_path", checkpoint_here())["val_loss"] == losses[-1]


def test_without_output_the_model_goes_with_the_run(config):
    assert mgcnn("fit", "--config", config("binary"), "--trainer.max_steps", 2) == 0
    (folder,) = Path("mlruns/models").iterdir()
    assert "val_loss" in load_model(folder).metrics  # though no epoch ended


def test_failing_reports_cost_a_warning_and_not_the_model(config, capsys, monkeypatch):
    def fail(*_):
        raise OSError("no space")

    for name in ("baselines", "write_mlflow_model"):
        monkeypatch.setattr(f"mgcnn.training.publishing.{name}", fail)
    monkeypatch.setattr("mgcnn.tracking.logger.write_reports", fail)
    fit(config("binary"), "model")
    assert capsys.readouterr().err.count("no space") == 3
    assert_evaluate_agrees("model", config("binary"), capsys)


@pytest.mark.parametrize("overlay", ["bf16", "fp16"])
@pytest.mark.filterwarnings("ignore:.*fp16 is not supported on CPU")
def test_mixed_precision_with_clipping_saves_an_fp32_model(config, capsys, overlay):
    fit(config("ranking"), "model", "--config", overlay, "--trainer.gradient_clip_val", 1)
    assert {weight.dtype for weight in weights("model").values()} == {torch.float32}
    assert_evaluate_agrees("model", config("ranking"), capsys)


def test_pretraining_beats_the_unigram_model_and_starts_a_matcher(config, capsys):
    figures = fit(config("pretraining"), "encoder", "--trainer.max_epochs", 12, "--model.lr", 0.05)
    assert figures["val_loss"] < 0.8 * figures["val_unigram_loss"]
    assert not any("nce" in name for name in weights("encoder"))
    assert "val_unigram_loss" in printed(capsys, "validate", "--ckpt_path", checkpoint_here())

    start = ["--init", "encoder", "--vectors", "never-read.txt"]
    fit(config("binary"), "tuned", *start)

    for mismatch in (["--config", "encoder-lstm"], ["--model.dim", 12], ["--model.encoder.alpha", 2]):
        capsys.readouterr()
        assert mgcnn("fit", "--config", config("binary"), *start, *mismatch) == 2
        assert "--init encoder holds mgcnn.nn.GPCNN(" in capsys.readouterr().err


@pytest.mark.parametrize("encoder", ["lstm", "bilstm", "cnn", "tcn"])
def test_every_encoder_is_pretrained_and_the_hint_starts_a_matcher_from_it(config, encoder, capsys):
    arguments = ["--config", f"encoder-{encoder}", "--model.hide_target", "true", "--trainer.max_epochs", 3]
    figures = fit(config("pretraining"), "encoder", *arguments)
    assert figures["val_loss"] < figures["val_unigram_loss"]
    pairs = str(config("ranking").with_name("ranking-train.jsonl"))
    _, _, *hint = shlex.split(capsys.readouterr().out.splitlines()[-1].replace("YOUR_PAIRS.csv", pairs))
    assert mgcnn(*hint, "--trainer.fast_dev_run=true") == 0
    assert "Starting from the tokenizer, word vectors and encoder of encoder." in capsys.readouterr().err


def test_init_takes_a_whole_matcher_or_names_what_it_cannot(config, capsys):
    fit(config("binary"), "first")
    fit(config("binary"), "copy", "--init", "first", "--model.lr", 0, "--seed_everything", 5)
    assert_same_weights("first", "copy")
    capsys.readouterr()
    fit(config("similarity"), "other", "--init", "first", "--model.embedding_lr", 0)
    assert "no weights that suit the head" in capsys.readouterr().err
    assert torch.equal(weights("other")["text.embedding.delta"], weights("first")["text.embedding.delta"])
    fit(config("pretraining"), "encoder", "--init", "first")
    assert load_model("encoder").tokenizer.proto == load_model("first").tokenizer.proto


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--config msrp-papr", "msrp-paper"),
        ("--config broken.yaml", "broken.yaml is not a readable YAML file"),
        ("--model.lrr 3", "MatchingModule has no setting 'lrr'"),
        ("--model.pooling.size x", "--model.pooling.size: Expected int"),
        ("--model.encoder Nope", "there is no class Nope"),
        ("--model.encoder.blocks 0", "blocks must be above 0"),
        ("--model.lr -1", "--model.lr must be at least 0"),
        ("--seed_everything -1", "-1 is not in bounds"),
        ("--monitor accuracy", "val_accuracy"),
        ("--trainer.strategy ddp_spawn", "--trainer.strategy to ddp"),
        ("--data.train missing.csv", "missing.csv"),
        ("--data.train unlabelled.csv --data.task classes", "label"),
        ("--ckpt_path missing.ckpt", "no checkpoint at missing.ckpt"),
        ("--ckpt_path broken.yaml", "is damaged"),
        ("--init notes", "not a model folder"),
        ("--output notes", "notes"),
    ],
)
def test_a_mistake_gets_a_short_message_before_any_training(config, capsys, arguments, message):
    Path("broken.yaml").write_text("model: [1")
    Path("unlabelled.csv").write_text("text_a,text_b\none,two\nthree,four\n")
    Path("notes").mkdir()
    Path("notes/thesis.txt").write_text("precious")
    assert mgcnn("fit", "--config", config("binary"), *arguments.split()) == 2
    out, err = capsys.readouterr()
    error = err[err.index("mgcnn: error: ") :]
    assert message in error
    assert len(error.splitlines()) <= 4
    assert not out
    assert not Path("mlruns").exists()
    assert Path("notes/thesis.txt").read_text() == "precious"


def test_measuring_needs_something_to_measure(config, capsys):
    assert mgcnn("validate", "--config", config("binary")) == 2
    assert "--init" in capsys.readouterr().err
    assert mgcnn("fit", "--config", "encoder-tcn") == 2
    assert "name a config first" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("task", "more", "cure"),
    [("binary", ["--data.test", "null"], "--data.test"), ("pretraining", [], "mgcnn validate")],
)
def test_missing_test_data_gets_a_cure_that_suits_the_task(config, capsys, task, more, cure):
    fit(config(task), "model", "--trainer.max_steps", 1, *more)
    assert mgcnn("test", "--ckpt_path", checkpoint_here()) == 2
    assert cure in capsys.readouterr().err.splitlines()[-1]


def test_print_config_gives_a_config_that_runs(config, capsys):
    assert mgcnn("fit", "--config", config("binary"), "--model.lr", 0.5, "--print_config") == 0
    Path("mine.yaml").write_text(capsys.readouterr().out)
    assert yaml.safe_load(Path("mine.yaml").read_text())["model"]["init_args"]["lr"] == 0.5
    assert "val_loss" in fit("mine.yaml", "model", "--trainer.max_steps", 1)
