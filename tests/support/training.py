"""Tiny fits: their data, their configs, ways to run them, and callbacks that disturb them."""

import json
import multiprocessing
import os
import random
import signal
import sys
from pathlib import Path

import pytest
import torch
import yaml
from lightning.pytorch import Callback
from lightning.pytorch.plugins import MixedPrecision
from lightning.pytorch.utilities import rank_zero_only
from safetensors.torch import load_file

from mgcnn.cli import main
from mgcnn.tracking.store import open_client
from support.servers import free_port

long_test = pytest.mark.skipif(os.environ.get("MGCNN_LONG_TESTS") != "1", reason="set MGCNN_LONG_TESTS=1")

_WORDS = [first + second for first in ("ba", "do", "ki", "lu", "me", "no") for second in "pqrstvwz"]
_MATCHER = {
    "match": {"class_path": "mgcnn.nn.DirectSim"},
    "pooling": {"class_path": "mgcnn.nn.GridPooling", "init_args": {"size": 4}},
    "channels": [{"class_path": "mgcnn.nn.SentenceVectors"}],
    "head": {"class_path": "mgcnn.nn.MLP", "init_args": {"hidden": 16}},
}
_LABELS = {  # from the share of words that the second text keeps
    "binary": lambda kept: "yes" if kept > 0.4 else "no",
    "classes": lambda kept: {0: "none", 0.5: "half", 1: "all"}[kept],
    "similarity": lambda kept: 5 * kept,
    "ranking": lambda kept: int(kept == 1),
}


def write_config(folder, task):
    """A config with its data: 96 training pairs or texts, which make 6 steps an epoch."""
    rng = random.Random(0)
    data = {"batch_size": 16}
    if task == "pretraining":
        for split, count in {"train": 96, "val": 30}.items():
            data[split] = str(folder / f"{split}.txt")
            Path(data[split]).write_text("\n\n".join(_sentence(rng) for _ in range(count)))
    else:
        data |= {"task": task, "batch_size": 6 if task == "ranking" else 16}
        for split, count in {"train": 32, "val": 9, "test": 11}.items():
            data[split] = str(folder / f"{task}-{split}.jsonl")
            rows = [row for _ in range(count) for row in _candidates(rng, _LABELS[task])]
            Path(data[split]).write_text("".join(json.dumps(row) + "\n" for row in rows))
    module, source = ("Pretraining", "PlainText") if task == "pretraining" else ("Matching", "PairFiles")
    settings = {"encoder": {"class_path": "mgcnn.nn.GPCNN"}, "dim": 8, "vocab_size": 400, "lr": 0.02}
    config = {
        "experiment": "tests",
        "model": {
            "class_path": f"mgcnn.training.{module}Module",
            "init_args": settings if task == "pretraining" else settings | _MATCHER,
        },
        "data": {"class_path": f"mgcnn.datamodules.{source}", "init_args": data},
        "trainer": {"accelerator": "cpu", "max_epochs": 2},
    }
    path = folder / f"{task}.yaml"
    path.write_text(yaml.safe_dump(config))
    return path


def _sentence(rng):
    """Words in their listed order, so that neighbours give a word away."""
    start = rng.randrange(len(_WORDS))
    return " ".join((2 * _WORDS)[start : start + rng.randint(6, 14)]).capitalize() + "."


def _candidates(rng, label):
    words = rng.sample(_WORDS, rng.choice([4, 6, 8]))
    for kept in rng.sample([0, 0.5, 1], 3):
        count = int(kept * len(words))
        second = words[:count] + rng.choices(["um", "er"], k=len(words) - count)
        yield {"text_a": " ".join(words), "text_b": " ".join(second), "label": label(kept)}


def mgcnn(*arguments):
    """Runs a command in this process, and returns its exit status."""
    try:
        main([str(argument) for argument in arguments])
    except SystemExit as stop:
        return stop.code
    return 0


def fit(config, output, *arguments):
    assert mgcnn("fit", "--config", config, "--output", output, *arguments) == 0
    return figures(output)


def figures(folder):
    return json.loads(Path(folder, "metrics.json").read_text())


def weights(folder):
    return load_file(Path(folder, "model.safetensors"))


def assert_same_weights(first, second):
    torch.testing.assert_close(weights(first), weights(second), rtol=0, atol=0)


def assert_evaluate_agrees(folder, config, capture):
    """The test figures that `fit` saved are those that `mgcnn evaluate` prints."""
    capture.readouterr()
    assert mgcnn("evaluate", folder, yaml.safe_load(config.read_text())["data"]["init_args"]["test"]) == 0
    printed = json.loads(capture.readouterr().out)
    assert printed["pairs"] == 33
    assert {name: figures(folder)[f"test_{name}"] for name in printed} == printed


def checkpoint_here():
    (path,) = Path("mlruns/checkpoints").glob("*/last.ckpt")
    return path


def runs(name):
    """The runs with this name in the store in use, oldest first."""
    client = open_client()
    experiment = client.get_experiment_by_name("tests").experiment_id
    return client.search_runs([experiment], f"run_name = '{name}'", order_by=["start_time ASC"])


def curve(run, name):
    history = open_client().get_metric_history(run.info.run_id, f"curves/{name}")
    return [point.value for point in sorted(history, key=lambda point: point.step)]


def callback(kind, **settings):
    spec = {"class_path": f"{__name__}.{kind.__name__}", "init_args": settings}
    return f"--trainer.callbacks+={json.dumps(spec)}"


class SignalAt(Callback):
    """Sends a signal to one rank's own process, after `step` batches."""

    def __init__(self, step: int, name: str, rank: int = 0):
        self.step, self.name, self.rank = step, name, rank

    def on_train_batch_end(self, trainer, *_):
        if (trainer.fit_loop.total_batch_idx + 1, trainer.global_rank) == (self.step, self.rank):
            signal.raise_signal(signal.Signals[self.name])


class PoisonAt(Callback):
    """Makes one rank's gradients NaN in one step."""

    def __init__(self, step: int, rank: int = 0):
        self.step, self.rank = step, rank

    def on_train_start(self, trainer, module):
        def poison(gradient):
            due = (trainer.global_step, trainer.global_rank) == (self.step, self.rank)
            return gradient * torch.nan if due else gradient

        module.network.text.embedding.delta.register_hook(poison)


class OverflowingScaler(MixedPrecision):
    """fp16 on the CPU, with a scale so high that the first gradients overflow."""

    def __init__(self):
        super().__init__("16-mixed", "cpu", torch.amp.GradScaler("cpu", 2.0**30, backoff_factor=2.0**-5))


class SaveGradients(Callback):
    def __init__(self, path: str):
        self.path = path

    def on_after_backward(self, trainer, module):
        if trainer.global_step == 0 and trainer.is_global_zero:
            torch.save({name: weight.grad for name, weight in module.named_parameters()}, self.path)


class KillWhileSaving(Callback):
    """kill -9 when half of a checkpoint has been written."""

    def __init__(self, step: int):
        self.step = step

    def on_train_batch_end(self, trainer, *_):
        def save_half(checkpoint, path):
            save(checkpoint, path)
            os.truncate(path, Path(path).stat().st_size // 2)
            signal.raise_signal(signal.SIGKILL)

        if trainer.global_step == self.step:
            save, torch.save = torch.save, save_half


class KillGroupAt(Callback):
    """Ends a server that the test started."""

    def __init__(self, step: int, group: int):
        self.step, self.group = step, group

    def on_train_batch_end(self, trainer, *_):
        if trainer.global_step == self.step:
            os.killpg(self.group, signal.SIGKILL)


def run_processes(commands):
    """Runs each (arguments, environment) in a process of its own, all at once, and returns their statuses.

    They are forked from a server that has done the imports, which saves each of them many seconds.
    Process N writes to N.out and N.err.
    """
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["mgcnn.cli.trainer.commands", "mlflow.store.tracking.sqlalchemy_store"])
    processes = [
        context.Process(target=_process, args=(number, arguments, {**os.environ, **environment}, Path.cwd()))
        for number, (arguments, environment) in enumerate(commands)
    ]
    for process in processes:
        process.start()
    try:
        for process in processes:
            process.join(timeout=600)
        return [process.exitcode for process in processes]
    finally:
        for process in processes:
            process.kill()


def on_two_ranks(command, *arguments):
    """Processes on loopback, in the environment that Lightning's launcher would give them."""
    group = {"MASTER_ADDR": "127.0.0.1", "MASTER_PORT": str(free_port()), "NODE_RANK": "0"}
    arguments = [command, *arguments, "--config=ddp", "--trainer.devices=2"]
    ranks = [{**group, "WORLD_SIZE": "2", "LOCAL_RANK": str(rank)} for rank in range(2)]
    return run_processes([(arguments, rank) for rank in ranks])


def _process(number, arguments, environment, folder):
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(folder)
    rank_zero_only.rank = int(environment.get("LOCAL_RANK", 0))  # Lightning reads it on import
    for descriptor, suffix in ((1, "out"), (2, "err")):
        os.dup2(os.open(f"{number}.{suffix}", os.O_WRONLY | os.O_CREAT | os.O_TRUNC), descriptor)
    sys.argv = ["mgcnn"]
    sys.exit(mgcnn(*arguments))
