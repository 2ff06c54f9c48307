"""Real processes, with gloo on loopback."""

import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

import pytest
import torch
import yaml

from mgcnn.configs import bundled_configs
from support.servers import free_port, serving
from support.training import (
    KillGroupAt,
    PoisonAt,
    SaveGradients,
    SignalAt,
    assert_evaluate_agrees,
    assert_same_weights,
    callback,
    figures,
    fit,
    long_test,
    mgcnn,
    on_two_ranks,
    run_processes,
    runs,
)


@pytest.mark.parametrize(("task", "batch_size"), [("binary", 8), ("ranking", 4)])
def test_two_ranks_are_one_process_on_the_joined_batch(config, capsys, tmp_path, task, batch_size):
    """The validation data makes one batch, so the second rank gets none."""
    base = ["--config", config(task), "--run_name", tmp_path.name]
    two = ["--data.batch_size", batch_size, callback(SaveGradients, path="two.pt"), "--output", "two"]
    assert on_two_ranks("fit", *base, *two) == [0, 0]
    assert Path("1.out").read_text() == Path("1.err").read_text() == ""
    (run,) = runs(tmp_path.name)
    assert (run.info.status, run.data.params["world_size"]) == ("FINISHED", "2")
    assert_evaluate_agrees("two", config(task), capsys)

    one = fit(
        config(task), "one", "--data.batch_size", 2 * batch_size, callback(SaveGradients, path="one.pt")
    )
    torch.testing.assert_close(torch.load("two.pt"), torch.load("one.pt"), rtol=1e-4, atol=1e-6)
    assert figures("two")["val_loss"] == pytest.approx(one["val_loss"], abs=0.01)
    trained = figures("two")["train_pairs_per_second"] * figures("two")["train_seconds"]
    assert trained == pytest.approx(2 * 96 - (16 if task == "binary" else 24))  # all but the first step


def test_each_test_row_counts_once_over_two_ranks(config, capsys):
    fit(config("binary"), "model")
    rows = [
        json.loads(line) for line in config("binary").with_name("binary-train.jsonl").read_text().splitlines()
    ]
    longer = [row | {"text_b": " ".join([row["text_b"]] * (1 + n % 30))} for n, row in enumerate(rows[:95])]
    Path("long.jsonl").write_text("\n".join(map(json.dumps, longer)))  # several batches
    arguments = ["--config", config("binary"), "--init", "model", "--data.test", "long.jsonl"]
    assert on_two_ranks("test", *arguments) == [0, 0]
    capsys.readouterr()
    assert mgcnn("evaluate", "model", "long.jsonl") == 0
    expected = json.loads(capsys.readouterr().out)
    measured = json.loads(Path("0.out").read_text())
    assert measured["test_accuracy"] == expected["accuracy"]
    assert measured["test_log_loss"] == pytest.approx(expected["log_loss"], abs=1e-5)


@pytest.mark.parametrize(
    ("task", "more"),
    [
        ("binary", ["--config=encoder-lstm", "--config=siamese", "--config=bf16"]),  # has unused weights
        ("pretraining", ["--config=encoder-cnn", "--model.context=sentence"]),
    ],
)
def test_a_signal_to_one_rank_stops_both_and_resuming_is_exact(config, tmp_path, task, more):
    base = ["--config", config(task), *more, "--data.batch_size=8", "--trainer.log_every_n_steps=4"]
    base += ["--model.dropout=0.2", "--model.average=1", "--model.schedule=linear"]
    assert on_two_ranks("fit", *base, "--output", "unbroken") == [0, 0]
    stop = callback(SignalAt, step=7, name="SIGTERM", rank=1)
    assert on_two_ranks("fit", *base, stop, "--output", "resumed", "--run_name", tmp_path.name) == [143, 0]
    _, *resume = shlex.split(Path("0.err").read_text().splitlines()[-1])
    assert on_two_ranks(*resume) == [0, 0]
    assert "after step 8" in Path("0.err").read_text()
    assert_same_weights("unbroken", "resumed")
    assert [run.info.status for run in runs(tmp_path.name)] == ["KILLED", "FINISHED"]


def test_divergence_on_one_rank_stops_both(config):
    assert on_two_ranks("fit", "--config", config("binary"), callback(PoisonAt, step=3, rank=1)) == [1, 0]
    assert "no longer finite" in Path("0.err").read_text()


def test_a_frozen_encoder_leaves_ddp_no_unused_weights(config):
    arguments = ["--config", config("binary"), "--model.freeze_encoder=true", "--output=model"]
    assert on_two_ranks("fit", *arguments) == [0, 0]


def test_four_fits_start_together_in_an_empty_folder(config, monkeypatch, tmp_path):
    monkeypatch.delenv("MLFLOW_TRACKING_URI")
    cold = {"MGCNN_CACHE": str(tmp_path / "cache")}
    base = ["fit", "--config", config("binary"), "--run_name=together", "--trainer.max_epochs=1"]
    assert run_processes([([*base, f"--seed_everything={seed}"], cold) for seed in range(4)]) == [0] * 4
    tracked = sorted((run.data.params["seed_everything"], run.info.status) for run in runs("together"))
    assert tracked == [(str(seed), "FINISHED") for seed in range(4)]


@pytest.mark.parametrize(
    "program",
    [
        pytest.param([Path(sys.executable).with_name("mgcnn")], id="script"),
        pytest.param([sys.executable, "-m", "mgcnn"], id="module", marks=long_test),
    ],
)
def test_lightnings_launcher_starts_the_second_rank(config, capsys, tmp_path, program):
    arguments = ["--config", config("binary"), "--config=ddp", "--trainer.devices=2", "--output=model"]
    done = subprocess.run(
        [*program, "fit", *arguments, "--run_name", tmp_path.name],
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    assert done.stdout.count("Model") == done.stderr.count("Pairs:") == 1
    assert [run.data.params["world_size"] for run in runs(tmp_path.name)] == ["2"]
    assert_evaluate_agrees("model", config("binary"), capsys)


_PLAIN_SCRIPT = """
import sys, torch, yaml
from lightning.pytorch import Trainer
from lightning.pytorch.cli import instantiate_class

spec = yaml.safe_load(open(sys.argv[1]))
module, data = instantiate_class((), spec["model"]), instantiate_class((), spec["data"])
module.prepare(data)
trainer = Trainer(accelerator="cpu", devices=2, max_epochs=1, logger=False, enable_checkpointing=False)
trainer.fit(module, data.train_dataloader(), data.val_dataloader())
scores = torch.cat(trainer.predict(module, data.val_dataloader()))
open(f"rank-{trainer.global_rank}", "w").write(f"{trainer.global_step} steps, {len(scores)} scores")
"""


@long_test
def test_loaders_given_to_a_plain_trainer_are_shared_out(config):
    Path("plain.py").write_text(_PLAIN_SCRIPT)
    subprocess.run([sys.executable, "plain.py", config("binary")], check=True, timeout=600)
    assert [Path(f"rank-{rank}").read_text() for rank in (0, 1)] == [
        "3 steps, 27 scores",
        "3 steps, 0 scores",
    ]


@long_test
def test_two_torchrun_nodes(config, capsys):
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nnodes=2", "--nproc-per-node=1"]
    torchrun += ["--master-addr=127.0.0.1", f"--master-port={free_port()}"]
    command = ["-m", "mgcnn", "fit", "--config", config("ranking"), "--config=ddp", "--output=model"]
    nodes = [
        subprocess.Popen([*torchrun, f"--node-rank={node}", *command, "--run_name=nodes"])
        for node in range(2)
    ]
    try:
        assert [node.wait(timeout=600) for node in nodes] == [0, 0]
    finally:
        for node in nodes:
            node.terminate()
    (run,) = runs("nodes")
    assert (run.data.params["world_size"], run.data.params["trainer.num_nodes"]) == ("2", "2")
    assert_evaluate_agrees("model", config("ranking"), capsys)


@long_test
def test_a_server_that_stops_halfway_costs_a_warning(config, capsys):
    port = free_port()
    arguments = ["server", "--host=127.0.0.1", "--workers=1", "--backend-store-uri=sqlite:///server.db"]
    # Without its background services, one of which would look for a Docker daemon.
    arguments.append("--uvicorn-opts=--lifespan=off")
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    with serving("mlflow", *arguments, port=port) as server:
        os.environ["MLFLOW_TRACKING_URI"] = f"http://127.0.0.1:{port}"
        fit(config("binary"), "model", callback(KillGroupAt, step=6, group=server.pid))
    assert capsys.readouterr().err.count("MLflow cannot be reached") == 1
    assert_evaluate_agrees("model", config("binary"), capsys)


@long_test
@pytest.mark.parametrize(
    "name", [name for name, path in bundled_configs().items() if "Matching" in path.read_text()]
)
def test_every_bundled_matcher_trains_on_two_ranks(config, name):
    model = yaml.safe_load(bundled_configs()[name].read_text())["model"]
    Path("mine.yaml").write_text(
        yaml.safe_dump(yaml.safe_load(config("ranking").read_text()) | {"model": model})
    )
    assert on_two_ranks("fit", "--config=mine.yaml", "--config=bf16", "--trainer.max_steps=3") == [0, 0]
