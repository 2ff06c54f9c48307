"""Lightning's options, callbacks and clusters, from the command line."""

import gc
import os
import sys
from pathlib import Path

import pytest
import torch
from lightning.pytorch.accelerators import MPSAccelerator
from lightning.pytorch.strategies import SingleDeviceStrategy
from lightning.pytorch.utilities import rank_zero_only

from mgcnn import InputError
from mgcnn.cli.trainer.commands import parse_arguments
from mgcnn.cli.trainer.imports import lasting_imports
from mgcnn.datamodules import pairs as pair_modules
from mgcnn.training import start
from mgcnn.training.checkpoints import read_checkpoint
from mgcnn.training.config.devices import launches_others
from support.training import checkpoint_here, fit, mgcnn, runs

SLURM = {"SLURM_JOB_NAME": "job", "SLURM_PROCID": "0", "SLURM_LOCALID": "0", "SLURM_NODEID": "0"}


def stock(name, **settings):
    options = [f"--trainer.callbacks.{setting}={value}" for setting, value in settings.items()]
    return [f"--trainer.callbacks+=lightning.pytorch.callbacks.{name}", *options]


def test_a_trial_run_saves_nothing_and_says_so(config, capsys, tmp_path):
    fit(config("binary"), "model", "--run_name", tmp_path.name)
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    capsys.readouterr()
    trial = ["--output=model", "--trainer.fast_dev_run=true", "--run_name", tmp_path.name]
    assert mgcnn("fit", "--config", config("binary"), *trial) == 0
    out, err = capsys.readouterr()
    assert (out, "nothing was saved" in err) == ("", True)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before
    assert len(runs(tmp_path.name)) == 1


def test_stock_callbacks_loggers_and_profilers_join_a_fit(config, caplog):
    more = [
        *stock("EarlyStopping", monitor="train_loss", min_delta=10, patience=1),
        *stock("ModelCheckpoint", monitor="val_loss", dirpath="best"),
        *stock("LearningRateMonitor"),
        *["--trainer.logger=CSVLogger", "--trainer.logger.save_dir=logs", "--trainer.profiler=simple"],
    ]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("lightning.pytorch.profilers.profiler.log.handlers", [caplog.handler])
        figures = fit(
            config("binary"), "model", *more, "--trainer.max_epochs=9", "--trainer.num_sanity_val_steps=2"
        )
    assert read_checkpoint(checkpoint_here())["global_step"] == 12
    (best,) = Path("best").iterdir()
    assert read_checkpoint(best)["callbacks"]["KeepBest"]["figures"]["val_loss"] == figures["val_loss"]
    assert "lr-AdamW/words" in Path("logs/lightning_logs/version_0/metrics.csv").read_text()
    assert "Profiler Report" in caplog.text


@pytest.mark.parametrize(
    ("finder", "group", "name", "configured"),
    [
        (stock("LearningRateFinder", num_training_steps=18, min_lr=1e-4), "model", "lr", 0.02),
        (stock("BatchSizeFinder", max_trials=5, steps_per_trial=1), "data", "batch_size", 16),
    ],
)
def test_what_a_finder_finds_is_used_recorded_and_resumed(config, tmp_path, finder, group, name, configured):
    fit(config("binary"), "model", *finder, "--trainer.max_epochs=3", "--run_name", tmp_path.name)
    first = read_checkpoint(path := checkpoint_here())
    found = first["mgcnn"]["config"][group]["init_args"][name]
    steps, rate = (96 // found, 0.02) if name == "batch_size" else (6, found)
    assert found != configured
    assert runs(tmp_path.name)[0].data.params[f"found.{group}.{name}"] == str(found)

    assert mgcnn("fit", "--ckpt_path", path, "--trainer.max_epochs=4") == 0
    (second,) = map(read_checkpoint, set(path.parents[1].glob("*/last.ckpt")) - {path})
    for checkpoint, epochs in [(first, 3), (second, 4)]:
        assert checkpoint["global_step"] == epochs * steps
        assert checkpoint["optimizer_states"][0]["param_groups"][1]["lr"] == rate


def test_the_present_settings_decide_whether_the_optimiser_is_fused(config):
    fit(config("binary"), "model", "--trainer.max_epochs=1")
    path = checkpoint_here()
    mixed = ["--trainer.precision=bf16-mixed", "--trainer.gradient_clip_val=1", "--trainer.max_epochs=2"]
    assert mgcnn("fit", "--ckpt_path", path, *mixed) == 0
    (second,) = set(path.parents[1].glob("*/last.ckpt")) - {path}
    groups = [read_checkpoint(saved)["optimizer_states"][0]["param_groups"][1] for saved in (path, second)]
    assert [bool(group["fused"]) for group in groups] == [True, False]


def test_a_terminal_gets_a_bar_that_stays_off_standard_output(config, capsys, monkeypatch):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    trial = ["--config", config("binary"), "--trainer.fast_dev_run=2"]
    assert mgcnn("fit", *trial) == 0
    out, err = capsys.readouterr()
    assert (out, "epoch 1: 100%" in err, "epoch  1  train_loss" in err) == ("", True, True)


def test_a_mac_trains_on_its_cpu(config, monkeypatch):
    monkeypatch.setattr(MPSAccelerator, "is_available", staticmethod(lambda: True))
    monkeypatch.setattr("lightning.fabric.accelerators.mps.MPSAccelerator.is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    parsed = parse_arguments("fit", [f"--config={config('binary')}", "--trainer.accelerator=auto"])
    assert parsed.trainer.strategy.root_device.type == "cpu"


def test_one_slurm_task_starts_the_other_processes_itself(config):
    os.environ.update(SLURM, SLURM_NTASKS="1")
    trainer = parse_arguments(
        "fit", [f"--config={config('binary')}", "--config=ddp", "--trainer.devices=2"]
    ).trainer
    assert launches_others(trainer)


@pytest.mark.parametrize("per_node", [{}, {"SLURM_NTASKS_PER_NODE": "2"}])
def test_more_slurm_tasks_than_processes_are_refused(config, per_node):
    os.environ.update(SLURM | per_node, SLURM_NTASKS="2")
    with pytest.raises(InputError, match="--ntasks-per-node"):
        parse_arguments("fit", [f"--config={config('binary')}"])


def test_a_teacher_needs_pairs(config, capsys):
    assert mgcnn("fit", "--config", config("pretraining"), "--teacher=big") == 2
    assert "--teacher labels pairs" in capsys.readouterr().err


def test_a_card_without_kernels_is_a_short_error(config, monkeypatch):
    def no_kernel(*_, **__):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device")

    monkeypatch.setattr(SingleDeviceStrategy, "root_device", torch.device("cuda:0"))
    for name in ("ones", "zeros"):
        monkeypatch.setattr(torch, name, no_kernel)
    with pytest.raises(InputError, match="no kernel image"):
        parse_arguments("fit", [f"--config={config('binary')}"])


@pytest.mark.parametrize("rank", [0, 1])
def test_each_ranks_device_reaches_mining_the_teacher_and_the_fitted_table(config, monkeypatch, rank):
    devices = {}

    def watch(module, name, result=None):
        def watched(*arguments, device, **settings):
            devices[name] = device
            return arguments[result] if result else real(*arguments, **settings)

        real = getattr(module, name)
        monkeypatch.setattr(module, name, watched)

    watch(pair_modules, "complete_splits")
    watch(pair_modules, "distil", result=2)
    watch(start, "build_vocabulary")
    monkeypatch.setenv("LOCAL_RANK", str(rank))
    monkeypatch.setattr(rank_zero_only, "rank", rank)  # which Lightning would set, and leave for later tests
    job = parse_arguments("fit", [f"--config={config('binary')}", "--config=ddp", "--trainer.devices=2"])
    job.trainer.strategy.parallel_devices = [torch.device("cuda", index) for index in range(2)]
    job.read_data(teacher="big")
    start.prepare_start(job.model.hparams, job.data)
    assert devices == dict.fromkeys(["complete_splits", "distil", "build_vocabulary"], f"cuda:{rank}")


def test_the_commands_imports_are_frozen_once_and_collection_goes_on(monkeypatch):
    frozen = []
    monkeypatch.setattr(gc, "freeze", lambda: frozen.append(gc.isenabled()))
    monkeypatch.setattr(gc, "get_freeze_count", lambda: len(frozen))
    for _ in range(2):
        with pytest.raises(ImportError), lasting_imports():
            raise ImportError
        assert (frozen, gc.isenabled()) == ([False], True)


def test_pairs_without_a_config_get_the_one_for_yes_or_no(tmp_path):
    (pairs := tmp_path / "labels.csv").write_text("text_a,text_b,label\na,b,1\n")
    assert parse_arguments("fit", [f"--data.train={pairs}"]).experiment == "paraphrase"
    assert parse_arguments("fit", ["-c", "rank", f"--data.train={pairs}"]).experiment == "rank"


def test_settings_of_the_model_and_data_may_stand_before_the_config():
    early = ["--data.train", "pairs.csv", "--model.dropout=0.25"]
    parsed = parse_arguments("fit", [*early, "-c", "rank"])
    assert parsed.resolved == parse_arguments("fit", ["-c", "rank", *early]).resolved
    assert parsed.model.hparams.dropout == 0.25
