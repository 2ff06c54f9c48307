import json
import shlex
import signal
import tarfile
from pathlib import Path

import pytest
import torch

from mgcnn import Matcher
from mgcnn.training import MatchingModule
from mgcnn.training.callbacks import checkpointing
from mgcnn.training.checkpoints import AtomicCheckpointIO, read_checkpoint
from support.training import (
    KillWhileSaving,
    PoisonAt,
    SignalAt,
    assert_same_weights,
    callback,
    checkpoint_here,
    figures,
    fit,
    mgcnn,
    run_processes,
    runs,
)

# Everything that has a state or draws random numbers. An epoch has 6 steps.
STATEFUL = ["--model.dropout=0.2", "--model.average=1", "--model.schedule=linear", "--trainer.max_epochs=3"]


def resume_command(stderr):
    program, *arguments = shlex.split(stderr.splitlines()[-1])
    assert program == "mgcnn"
    return arguments


@pytest.mark.parametrize(
    ("task", "name", "step", "more"),
    [
        ("binary", "SIGTERM", 8, []),
        ("binary", "SIGINT", 6, []),  # an epoch's last step
        ("binary", "SIGINT", 11, []),  # its last but one
        ("binary", "SIGTERM", 18, []),  # the very last
        ("ranking", "SIGTERM", 8, ["--trainer.val_check_interval=2", "--patience=null"]),
        ("classes", "SIGTERM", 7, ["--trainer.accumulate_grad_batches=2", "--trainer.max_steps=8"]),
        ("pretraining", "SIGTERM", 8, []),
    ],
)
def test_a_stopped_run_resumes_to_the_same_model(config, capsys, tmp_path, task, name, step, more):
    fit(config(task), "unbroken", *STATEFUL, *more)
    unbroken = read_checkpoint(checkpoint_here())
    epochs = [line for line in capsys.readouterr().err.splitlines() if line.startswith("epoch")]

    stop = callback(SignalAt, step=step, name=name)
    arguments = ["--config", config(task), *STATEFUL, *more, stop, "--run_name", tmp_path.name]
    assert mgcnn("fit", *arguments, "--output", "resumed") == 128 + signal.Signals[name]
    assert not Path("resumed").exists()
    before = capsys.readouterr().err
    assert mgcnn(*resume_command(before)) == 0

    assert_same_weights("unbroken", "resumed")
    assert figures("resumed")["best_epoch"] == figures("unbroken")["best_epoch"]
    lines = (before + capsys.readouterr().err).splitlines()
    validations = [line.partition("val_loss")[2] for line in lines if line.startswith("epoch")]
    assert validations == [line.partition("val_loss")[2] for line in epochs]
    parent, child = runs(tmp_path.name)
    assert (parent.info.status, child.info.status) == ("KILLED", "FINISHED")
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    if step < unbroken["global_step"]:
        last = read_checkpoint(f"mlruns/checkpoints/{child.info.run_id}/last.ckpt")
        torch.testing.assert_close(last["state_dict"], unbroken["state_dict"], rtol=0, atol=0)


def test_a_run_ended_by_max_steps_can_go_further(config):
    fit(config("binary"), "resumed", "--trainer.max_steps", 4)
    assert mgcnn("fit", "--ckpt_path", checkpoint_here(), "--trainer.max_steps", -1) == 0
    fit(config("binary"), "unbroken")
    assert_same_weights("unbroken", "resumed")


def test_patience_is_remembered(config, capsys):
    fit(config("binary"), "model", "--model.lr", 0, "--patience", 2, "--trainer.max_epochs", 2)
    capsys.readouterr()
    assert mgcnn("fit", "--ckpt_path", checkpoint_here(), "--trainer.max_epochs", 9) == 0
    assert [line[:8] for line in capsys.readouterr().err.splitlines() if line.startswith("epoch")] == [
        "epoch  3"
    ]


def test_a_run_out_of_patience_says_how_to_train_on(config, capsys):
    fit(config("binary"), "model", "--model.lr", 0, "--patience", 1)
    resume = ["fit", "--ckpt_path", checkpoint_here(), "--trainer.max_epochs", 3]
    capsys.readouterr()
    assert mgcnn(*resume) == 0
    assert "raise `patience` above 1" in capsys.readouterr().err
    assert mgcnn(*resume, "--patience", 2) == 0
    assert "epoch  3" in capsys.readouterr().err


def test_figures_on_other_validation_data_are_not_compared(config, capsys):
    fit(config("binary"), "model", "--model.lr", 0, "--trainer.max_epochs", 1)
    first = checkpoint_here()
    # With fixed weights, one of the two files has the higher loss.
    rows = config("binary").with_name("binary-val.jsonl").read_text().splitlines()
    for label in ("yes", "no"):
        Path("other.jsonl").write_text("\n".join(row for row in rows if f'"label": "{label}"' in row))
        assert mgcnn("fit", "--ckpt_path", first, "--data.val", "other.jsonl", "--trainer.max_epochs", 2) == 0
        assert "validation data has changed" in capsys.readouterr().err
        assert figures("model")["best_epoch"] == 2


def test_a_checkpoint_that_cannot_be_written_is_a_short_error(config, capsys):
    Path("mlruns").mkdir()
    Path("mlruns/checkpoints").write_text("in the way")
    assert mgcnn("fit", "--config", config("binary")) == 2
    assert "cannot write the checkpoint" in capsys.readouterr().err


def test_the_command_line_wins_over_the_checkpoint(config, capsys):
    fit(config("binary"), "first", "--trainer.max_steps", 8)
    first = checkpoint_here()
    resume = ["fit", "--ckpt_path", first, "--trainer.max_steps", -1]
    assert mgcnn(*resume, "--model.lr", 0, "--data.batch_size", 32, "--output", "second") == 0
    assert "epoch 2 starts again" in capsys.readouterr().err
    (second,) = set(Path("mlruns/checkpoints").glob("*/last.ckpt")) - {first}
    assert read_checkpoint(second)["global_step"] == 8 + 3
    torch.testing.assert_close(read_checkpoint(second)["state_dict"], read_checkpoint(first)["state_dict"])

    for arguments, message in [
        (["--model.dim", 12], "a different model"),
        (["--config", config("similarity")], "was trained for"),
        (["--model.freeze_encoder", "true"], "can't freeze"),
    ]:
        assert mgcnn(*resume, *arguments) == 2
        assert message in capsys.readouterr().err


def test_a_stored_format_2_checkpoint_loads_and_resumes():
    """It is from the middle of an epoch. Never write it again: it stands for the files that users have."""
    with tarfile.open(Path(__file__).parents[1] / "fixtures/v2/checkpoint.tar.xz") as archive:
        archive.extractall(filter="data")
    expected = json.loads(Path("expected.json").read_bytes())
    assert mgcnn("fit", "--ckpt_path=last.ckpt", "--trainer.callbacks=null", "--output=resumed") == 0
    loaded = MatchingModule.load_from_checkpoint("last.ckpt").to_matcher()
    for name, matcher in {"checkpoint": loaded, "unbroken": Matcher.load("resumed")}.items():
        assert matcher.logits(expected["pairs"])[:, 0] == pytest.approx(expected[f"{name}_logits"], abs=1e-3)


def test_a_checkpoint_from_a_later_release_is_refused(capsys):
    torch.save({"mgcnn": {"format_version": 99}}, "later.ckpt")
    assert mgcnn("fit", "--ckpt_path", "later.ckpt") == 2
    assert "newer mgcnn" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("step", "message"), [(8, "the weights were no longer finite"), (11, "outputs on the val data")]
)
def test_divergence_stops_the_run_and_keeps_the_last_good_checkpoint(config, capsys, tmp_path, step, message):
    arguments = ["--config", config("binary"), callback(PoisonAt, step=step), "--run_name", tmp_path.name]
    assert mgcnn("fit", *arguments, "--trainer.log_every_n_steps=2", "--output", "model") == 1
    stderr = capsys.readouterr().err
    assert message in stderr
    checkpoint = read_checkpoint(resume_command(stderr)[-1])
    assert checkpoint["global_step"] == 6
    assert all(weight.isfinite().all() for weight in checkpoint["state_dict"].values())
    assert runs(tmp_path.name)[0].info.status == "FAILED"
    assert not Path("model").exists()


def test_a_gradient_scalers_overflows_are_not_divergence(config):
    arguments = ["--trainer.plugins+=support.training.OverflowingScaler", "--trainer.log_every_n_steps=1"]
    fit(config("binary"), "model", *arguments)
    checkpoint = read_checkpoint(checkpoint_here())
    assert checkpoint["OverflowingScaler"]["scale"] < 2**30
    assert checkpoint["state_dict"]["network.text.embedding.delta"].abs().sum() > 0


def test_short_epochs_share_a_checkpoint_but_the_last_has_its_own(config, monkeypatch):
    saved, save = [], AtomicCheckpointIO.save_checkpoint

    def watched(self, checkpoint, *rest, **options):
        saved.append(checkpoint["global_step"])
        save(self, checkpoint, *rest, **options)

    monkeypatch.setattr(checkpointing, "_LEAST_STEPS", 15)
    monkeypatch.setattr(AtomicCheckpointIO, "save_checkpoint", watched)
    fit(config("binary"), "model", "--patience=null", "--trainer.max_epochs=5")
    assert saved == [6, 24, 30]


def test_after_kill_9_the_latest_checkpoint_resumes(config):
    fit(config("binary"), "unbroken", *STATEFUL)
    known = {checkpoint_here()}
    for kill, saved_step in [
        (callback(SignalAt, step=5, name="SIGKILL"), 4),
        (callback(SignalAt, step=9, name="SIGKILL"), 8),
        (callback(KillWhileSaving, step=11), 8),
    ]:
        arguments = ["fit", "--config", config("binary"), *STATEFUL, "--checkpoint_every_n_steps=4", kill]
        assert run_processes([(arguments, {})]) == [-signal.SIGKILL]
        (latest,) = set(Path("mlruns/checkpoints").glob("*/last.ckpt")) - known
        assert read_checkpoint(latest)["global_step"] == saved_step
        assert mgcnn("fit", "--ckpt_path", latest, "--trainer.callbacks=null", "--output", "resumed") == 0
        assert_same_weights("unbroken", "resumed")
        known = set(Path("mlruns/checkpoints").glob("*/last.ckpt"))
