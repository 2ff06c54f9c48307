"""The checks of `scripts/gpu-check`. Each returns whether it passed, and what it measured."""

import json
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import torch

import mgcnn
from benchmarks import gpu_data
from benchmarks.gpu_probes import BusyTime, Waits, busy_seconds
from benchmarks.processes import rounded
from mgcnn.nn import fast

Result = tuple[bool | None, str]  # None if it can't run here

_DDP_SECONDS = 150


@dataclass
class Checks:
    """Works in the current folder."""

    device: str
    pairs: int
    epochs: int
    _trained: dict[str, dict[str, float]] = field(default_factory=dict)

    def __post_init__(self) -> None:
        gpu_data.write_pairs(Path("pairs.jsonl"), self.pairs, seed=0)
        gpu_data.write_groups(Path("groups.jsonl"), self.pairs // 2, seed=1)
        gpu_data.write_sentences(Path("sentences.txt"), self.pairs, seed=2)

    def scores(self, config: str) -> Result:
        """On a CPU, the plain PyTorch definition stands in for the GPU."""
        self._base(config)
        pairs = [(a, b) for a, b, _ in gpu_data.pairs(256, seed=3)] + [("", "baba"), ("babe " * 200, "babi")]
        on_cpu = mgcnn.Matcher.load(config).score(pairs)
        with fast.disabled() if self.device == "cpu" else nullcontext():
            gap = float(np.abs(mgcnn.Matcher.load(config, device=self.device).score(pairs) - on_cpu).max())
        return gap < 0.01, f"largest difference {gap:.1e} (limit 0.01)"

    def precision(self, config: str, overlay: str) -> Result:
        if overlay == "fp16" and self.device == "cpu":
            return None, "needs a GPU"
        if overlay == "bf16" and self.device == "cuda" and not torch.cuda.is_bf16_supported():
            return None, "this GPU has no bfloat16"
        mixed = self._fit([config, overlay], "mixed", {})
        return self._same_loss(config, mixed, limit=0.1)

    def resume(self, config: str) -> Result:
        """From the middle of an epoch. Some GPU kernels are not deterministic."""
        before = set(Path("mlruns/checkpoints").glob("*/last.ckpt"))
        self._fit([config], "stopped", {"trainer.max_steps": max(1, self.pairs // 128)})
        (checkpoint,) = set(Path("mlruns/checkpoints").glob("*/last.ckpt")) - before
        resumed = self._fit([config], "resumed", {"ckpt_path": checkpoint})
        return self._same_loss(config, resumed, limit=0.02 if self.device == "cuda" else 0)

    def ranking(self) -> Result:
        figure = self._fit(["rank"], "rank", {"data.train": "groups.jsonl"})["val_p_at_1"]
        return figure > 0.8, f"val_p_at_1 {figure:.3f} (chance 0.5, limit 0.8)"

    def pretraining(self) -> Result:
        figures = self._fit(["pretrain-paper"], "encoder", {})
        loss, start = figures["val_loss"], figures["val_unigram_loss"]
        rate = rounded(figures["train_tokens_per_second"])
        return loss < start, f"val_loss {loss:.3f}, from {start:.3f}; {rate} tokens a second"

    def waits(self, config: str) -> Result:
        if self.device == "cpu":
            return None, "needs a GPU"
        more = {"data.train": "groups.jsonl"} if config == "rank" else {}
        self._fit(
            [config], "waits", {"trainer.callbacks": (waits := Waits()), "trainer.max_steps": 9, **more}
        )
        return not waits.places, ", ".join(f"{n} at {place}" for place, n in waits.places.items()) or "none"

    def ddp(self, config: str) -> Result:
        """With one GPU, it still goes through NCCL."""
        devices = torch.cuda.device_count() if self.device == "cuda" else 2
        settings = self._settings([config]) | {
            "trainer.devices": devices,
            "trainer.num_sanity_val_steps": 2,
            "data.batch_size": max(1, 64 // devices),
            "output": "ddp",
        }
        options = [f"--{name}={'null' if value is None else value}" for name, value in settings.items()]
        _run([sys.executable, "-m", "mgcnn", "fit", f"--config={config}", "--config=ddp", *options])
        passed, text = self._same_loss(config, figures := _figures("ddp"), limit=0.1)
        return (
            passed,
            f"{devices} process(es): {text}; {rounded(figures['train_pairs_per_second'])} pairs a second",
        )

    def speed(self, config: str) -> dict[str, tuple[float, float | None]]:
        """For training and scoring: pairs a second, and the share of that time in which the GPU waits."""
        rate, waiting = self._base(config)["train_pairs_per_second"], None
        if self.device == "cuda":  # which the first fit has now warmed up
            rate = self._fit([config], "timed", {})["train_pairs_per_second"]
            self._fit([config], "busy", {"trainer.callbacks": (busy := BusyTime()), "trainer.max_epochs": 1})
            waiting = 1 - rate * busy.seconds_per_pair
        return {
            "training": (rate, waiting),
            "scoring": self._scoring(mgcnn.Matcher.load(config, device=self.device).score),
        }

    def peer_speed(self) -> dict[str, tuple[float, float | None]]:
        from benchmarks.gpu_peer import ShapedPeer  # transformers may not be installed

        peer = ShapedPeer(self.device)
        first, second, _ = zip(
            *gpu_data.pairs(self.pairs if self.device == "cuda" else self.pairs // 4, 0), strict=True
        )
        encoded = peer.encode(first, second)
        return {
            "training": self._rate(lambda _: peer.train_on(encoded), len(first)),
            "scoring": self._scoring(peer.score),
        }

    def _scoring(self, score: Callable[[list[tuple[str, str]]], object]) -> tuple[float, float | None]:
        unseen = [[(a, b) for a, b, _ in gpu_data.pairs(self.pairs, seed)] for seed in (4, 5, 6)]
        return self._rate(lambda turn: score(unseen[turn]), self.pairs)

    def _rate(self, work: Callable[[int], object], pairs: int) -> tuple[float, float | None]:
        work(0)
        started = time.perf_counter()
        work(1)
        seconds = time.perf_counter() - started
        # In a turn of its own, because the profiler slows the host.
        return pairs / seconds, 1 - busy_seconds(lambda: work(2)) / seconds if self.device == "cuda" else None

    def _same_loss(self, config: str, figures: dict[str, float], limit: float) -> Result:
        loss, plain = figures["val_loss"], self._base(config)["val_loss"]
        return abs(loss - plain) <= limit, f"val_loss {loss:.4f}, against {plain:.4f} (limit {limit})"

    def _base(self, config: str) -> dict[str, float]:
        if config not in self._trained:
            self._trained[config] = self._fit([config], config, {})
        return self._trained[config]

    def _fit(self, configs: list[str], output: str, more: dict[str, Any]) -> dict[str, float]:
        mgcnn.fit(configs, output=output, settings=self._settings(configs) | more)
        return _figures(output)

    def _settings(self, configs: list[str]) -> dict[str, Any]:
        data: dict[str, Any] = {"data.train": "sentences.txt"}
        if not configs[0].startswith("pretrain"):
            data = {"data": "mgcnn.datamodules.PairFiles", "data.train": "pairs.jsonl"}
        if configs[0].startswith("msrp"):  # as the peer's, and as `resume` and `ddp` count on
            data["data.batch_size"] = 64
        trainer = {
            "trainer.accelerator": self.device,
            "trainer.max_epochs": self.epochs,
            "trainer.max_steps": -1,
        }
        return data | trainer | {"vectors": None, "patience": None}


def _figures(folder: str) -> dict[str, float]:
    return json.loads(Path(folder, "metrics.json").read_bytes())


def _run(command: list[str]) -> None:
    """If the ranks hang, all of them are ended."""
    with subprocess.Popen(
        command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, start_new_session=True
    ) as job:
        try:
            _, errors = job.communicate(timeout=_DDP_SECONDS)
        except BaseException:
            os.killpg(job.pid, signal.SIGKILL)
            raise
    if job.returncode:
        raise RuntimeError(errors[-2000:])
