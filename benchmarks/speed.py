"""Our speed beside the peers', on MSRP's pairs. Run it on an otherwise idle machine.

    python -m benchmarks.speed --json speed.json

In each round every system runs in turn, in a fresh process. Ratios are taken within a round.
"""

import argparse
import json
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

from benchmarks.processes import data_folder, fit, print_table, run_module, spread

OURS = ("msrp", "msrp-paper")
PEERS = {
    "TinyBERT-L2, int8": ("int8", "tinybert"),
    "TinyBERT-L2, PyTorch": ("torch", "tinybert"),
    "MiniLM-L6, int8": ("int8", "minilm"),
    "MiniLM-L6, PyTorch": ("torch", "minilm"),
}
# Each measure's title, and the peer whose figure it is divided by.
_COLUMNS = {
    "pairs_per_second": ("Scored pairs/s", "TinyBERT-L2, int8"),
    "train_pairs_per_second": ("Trained pairs/s", "TinyBERT-L2, PyTorch"),
    "latency_ms": ("One pair, ms", None),
    "rank_1000_ms": ("Rank 1,000, ms", None),
    "start_up_s": ("Start-up, s", None),
    "peak_mb": ("Peak MB", None),
}

Figures = dict[str, dict[str, list[float]]]  # by system and measure, one value a round


def _round(figures: Figures, folder: Path, threads: int, seed: int, device: str) -> None:
    def record(system: str, measured: dict[str, float]) -> None:
        print(f"round {seed + 1}, {threads} thread(s): {system}", file=sys.stderr)
        for measure, value in measured.items():
            figures[system][measure].append(value)

    def worker(kind: str, name: str) -> dict[str, float]:
        finished = run_module(["benchmarks.speed_worker", kind, name, "pairs.json", device], folder, threads)
        return json.loads(finished.output.read_text().splitlines()[-1])

    options = ["--seed_everything", seed, "--trainer.accelerator", device]
    for config in OURS:
        trained = fit(config, ["--data.root", data_folder() / "msrp", *options], folder, threads)
        kept = {name: trained[name] for name in ("train_pairs_per_second", "test_accuracy")}
        record(config, kept | worker("ours", config))
    for system, (kind, key) in PEERS.items():
        if kind != "int8" or device == "cpu":
            record(system, worker(kind, key))
    text = min((data_folder() / "wikipedia").iterdir())
    pretrained = fit("pretrain", ["--data.train", text, *options], folder, threads)
    record("pretrain", {"train_tokens_per_second": pretrained["train_tokens_per_second"]})
    for config in OURS:
        finished = run_module(["benchmarks.arithmetic", config, "pairs.json", device], folder, threads)
        record(config, json.loads(finished.output.read_text()))


def _ratios(ours: list[float], theirs: list[float]) -> list[float]:
    return [a / b for a, b in zip(ours, theirs, strict=True)]


def _report(by_threads: dict[int, Figures]) -> None:
    for threads, figures in by_threads.items():
        rows = [
            [system, *(spread(figures[system][name]) if figures[system][name] else "" for name in _COLUMNS)]
            for system in (*OURS, *PEERS)
            if system in figures
        ]
        print_table([f"{threads} thread(s)", *(title for title, _ in _COLUMNS.values())], rows)
        print(f"Pretraining: {spread(figures['pretrain']['train_tokens_per_second'])} tokens a second.\n")

    rows, fewest = [], by_threads[min(by_threads)]
    for threads, figures in by_threads.items():
        for name, (title, peer) in _COLUMNS.items():
            if peer in figures:
                cells = (_ratios(figures[config][name], figures[peer][name]) for config in OURS)
                rows.append([f"{title} ÷ {peer}, {threads} thread(s)", *map(spread, cells)])
        speeds = {config: figures[config]["pairs_per_second"] for config in OURS}
        if figures is not fewest:
            cells = (_ratios(speeds[config], fewest[config]["pairs_per_second"]) for config in OURS)
            rows.append([f"Scored pairs/s, {threads} threads ÷ {min(by_threads)}", *map(spread, cells)])
        cells = (_ratios(speeds[config], figures[config]["limit_pairs_per_second"]) for config in OURS)
        rows.append([f"Share of the matrix-product rate, {threads} thread(s)", *map(spread, cells)])
    print_table(["Ratio", *OURS], rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--threads", type=int, nargs="+", default=[1, 2])
    parser.add_argument("--device", default="cpu", choices=["cpu", "cuda", "mps"])
    parser.add_argument("--json", type=Path, help="also write every measurement here")
    args = parser.parse_args()

    by_threads: dict[int, Figures] = {n: defaultdict(lambda: defaultdict(list)) for n in args.threads}
    with tempfile.TemporaryDirectory() as scratch:
        # In another process: a child's peak memory would count this one's.
        run_module(["benchmarks.speed_inputs", "pairs.json"], Path(scratch))
        for seed in range(args.rounds):
            for threads, figures in by_threads.items():
                _round(figures, Path(scratch), threads, seed, args.device)
    if args.json:
        args.json.write_text(json.dumps(by_threads, indent=1))
    _report(by_threads)


if __name__ == "__main__":
    main()
