"""Our speed beside the peers', on MSRP's pairs. Run it on an otherwise idle machine.

    python -m benchmarks.speed --json speed.json
    python -m benchmarks.speed --threads 1 --peers tinybert --epochs 3    # a few minutes

In each round every system runs in turn, in a fresh process. Ratios are taken within a round.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

from benchmarks.processes import data_folder, fit, print_table, run_module, spread

TRAINED = ("msrp", "msrp-paper")
OURS = (*TRAINED, "rank")
PEERS = {"tinybert": "TinyBERT-L2", "minilm": "MiniLM-L6"}
_PARTS = ("scoring", "training", "torch-peers", "pretraining")
_BARE_TORCH = "import torch"
# Each measure's title, and the system whose figure it is divided by.
_COLUMNS = {
    "pairs_per_second": ("Scored pairs/s", "TinyBERT-L2, int8"),
    "train_pairs_per_second": ("Trained pairs/s", "TinyBERT-L2, PyTorch"),
    "latency_ms": ("One pair, ms", None),
    "rank_1000_ms": ("Rank 1,000, ms", None),
    "start_up_s": ("Start-up, s", _BARE_TORCH),
    "start_up_mb": ("Start-up, peak MB", _BARE_TORCH),
    "train_tokens_per_second": ("Pretrained tokens/s", None),
}

Measurements = dict[str, dict[str, list[float]]]  # by system and measure, one value a round


@dataclass
class Round:
    args: argparse.Namespace
    results: Measurements
    folder: Path
    threads: int
    seed: int

    def run(self) -> None:
        args, checkouts = self.args, [None, *filter(None, [self.args.older])]
        for config in args.configs:
            for checkout in checkouts[:: -1 if self.seed % 2 else 1]:  # so that neither is always first
                self._train(config, checkout)
        if "training" in args.parts:
            for key in args.peers:
                self._record(f"{PEERS[key]}, PyTorch", self._worker("tune", key))
        if "scoring" in args.parts:
            for checkout in checkouts[::-1]:  # ours last, and so next to the peers
                for config in args.configs:
                    self._record(_name(config, checkout), self._worker("ours", config, checkout))
            for key in args.peers if args.device == "cpu" else ():
                self._record(f"{PEERS[key]}, int8", self._worker("int8", key))
            self._record(_BARE_TORCH, self._worker("import", "torch"))
        if "torch-peers" in args.parts:
            for key in args.peers:
                self._record(f"{PEERS[key]}, PyTorch", self._worker("torch", key))
        if "pretraining" in args.parts:
            text = min((data_folder() / "wikipedia").iterdir())
            self._record("pretrain", self._fit("pretrain", ["--data.train", text]), "train_tokens_per_second")

    def _train(self, config: str, checkout: Path | None) -> None:
        data = ["--data.root", data_folder() / "msrp"]
        if config not in TRAINED:  # its model, on the same words as the others
            data = ["--data.train", self.folder / "train.jsonl", "--data.task", "binary"]
        elif "training" in self.args.parts:
            epochs = ["--trainer.max_epochs", self.args.epochs] if self.args.epochs else []
            trained = self._fit(config, [*data, *epochs], checkout)
            self._record(_name(config, checkout), trained, "train_pairs_per_second", "test_accuracy")
        if not (self._place(checkout) / config).exists() and "scoring" in self.args.parts:
            self._fit(config, [*data, "--trainer.max_epochs", 1], checkout)

    def _fit(self, config: str, options: list[object], checkout: Path | None = None) -> dict[str, float]:
        common = ["--seed_everything", self.seed, "--trainer.accelerator", self.args.device]
        return fit(config, [*options, *common], self._place(checkout), self.threads, checkout)

    def _worker(self, kind: str, name: str, checkout: Path | None = None) -> dict[str, float]:
        module = "speed_worker" if checkout else "benchmarks.speed_worker"
        command = [module, kind, name, self.folder / "pairs.json", self.args.device]
        finished = run_module(command, self._place(checkout), self.threads, checkout)
        return json.loads(finished.output.read_text().splitlines()[-1])

    def _place(self, checkout: Path | None) -> Path:
        return self.folder / "older" if checkout else self.folder

    def _record(self, system: str, measured: dict[str, float], *chosen: str) -> None:
        print(f"round {self.seed + 1}, {self.threads} thread(s): {system}", file=sys.stderr)
        for measure in chosen or measured:
            self.results.setdefault(system, defaultdict(list))[measure].append(measured[measure])


def _name(config: str, older: object) -> str:
    return f"{config}, older" if older else config


def _report(by_threads: dict[int, Measurements]) -> None:
    ratios, fewest = [], min(by_threads)

    def add_ratios(title: str, measure: str, ours: Measurements, theirs: list[dict | None]) -> None:
        sides = [(ours.get(config) or {}, other or {}) for config, other in zip(OURS, theirs, strict=True)]
        rounds = [zip(a.get(measure, ()), b.get(measure, ()), strict=False) for a, b in sides]
        cells = [spread(values) if (values := [a / b for a, b in pairs]) else "" for pairs in rounds]
        if any(cells):
            ratios.append([title, *cells])

    for threads, results in by_threads.items():
        measures = [name for name in _COLUMNS if any(name in found for found in results.values())]
        rows = [
            [system, *(spread(found[name]) if name in found else "" for name in measures)]
            for system, found in results.items()
        ]
        print_table([f"{threads} thread(s)", *(_COLUMNS[name][0] for name in measures)], rows)
        for measure, (title, peer) in _COLUMNS.items():
            if peer:
                title, older = f"{title}, {threads} thread(s)", [_name(config, True) for config in OURS]
                add_ratios(f"{title} ÷ {peer}", measure, results, [results.get(peer)] * len(OURS))
                add_ratios(f"{title} ÷ older", measure, results, list(map(results.get, older)))
        if threads != fewest:
            alone = list(map(by_threads[fewest].get, OURS))
            add_ratios(f"Scored pairs/s, {threads} threads ÷ {fewest}", "pairs_per_second", results, alone)
    print_table(["Ratio", *OURS], ratios)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument(
        "--parts", nargs="+", choices=_PARTS, default=_PARTS[:2], help="the first two by default"
    )
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--configs", nargs="+", choices=OURS, default=OURS)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=list(PEERS))
    parser.add_argument("--epochs", type=int, help="the most that a timed fit takes; by default the config's")
    parser.add_argument("--older", type=lambda path: Path(path).resolve(), help="another checkout to run too")
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda", "mps"])
    parser.add_argument("--json", type=Path, help="also write every measurement here")
    args = parser.parse_args()
    if args.older and not (args.older / "mgcnn").is_dir():
        parser.error(f"{args.older} is not a checkout of mgcnn")

    by_threads: dict[int, Measurements] = {threads: {} for threads in args.threads}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "older").mkdir()
        # In another process: a child's peak memory would count this one's.
        run_module(["benchmarks.speed_inputs", *args.peers], folder)
        for seed in range(args.rounds):
            for threads, results in by_threads.items():
                Round(args, results, folder, threads, seed).run()
        if args.json:
            args.json.write_text(json.dumps(by_threads, indent=1))
        _report(by_threads)


if __name__ == "__main__":
    main()
