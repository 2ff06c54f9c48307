"""Padding, two processes, and ten times the data. Run it on an otherwise idle machine.

python -m benchmarks.scaling [padding] [processes] [text] [stream]
"""

import argparse
import itertools
import json
import os
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.processes import data_folder, fit, print_table, rounded, run_module, spread

_ROUNDS = 5
_EPOCHS = 15  # so that two processes are timed for some seconds


def padding(folder: Path) -> None:
    print(run_module(["benchmarks.padding"], folder).output.read_text(), end="")


def processes(folder: Path) -> None:
    def speed(config: str, place: str, *options: object) -> float:
        (folder / place).mkdir(exist_ok=True)
        common = ["--data.root", data_folder() / "msrp", "--trainer.accelerator", "cpu", "--patience", "null"]
        metrics = fit(config, [*common, "--trainer.max_epochs", _EPOCHS, *options], folder / place)
        return metrics["train_pairs_per_second"]

    def one_round(config: str) -> list[float]:
        one, two = speed(config, "a"), speed(config, "a", "--config", "ddp", "--trainer.devices", 2)
        with ThreadPoolExecutor() as pool:  # the most that this machine gives two busy cores
            apart = sum(pool.map(speed, [config] * 2, "ab"))
        return [one, two, two / one, apart / one]

    rows = []
    for config in ("msrp-paper", "msrp"):
        rounds = [one_round(config) for _ in range(_ROUNDS)]
        rows.append([config, *map(spread, zip(*rounds, strict=True))])
    print_table(["Trained pairs/s", "One process", "Two processes", "Ratio", "Two separate fits ÷ one"], rows)


def text(folder: Path) -> None:
    files = sorted((data_folder() / "wikipedia").iterdir())
    pretraining, training, clauses = [], [], []
    for count in (2, 20):
        part = folder / f"text-{count}"
        part.mkdir()
        for file in files[:count]:
            (part / file.name).symlink_to(file)
        os.environ["MGCNN_CACHE"] = str(folder / f"cache-{count}")  # so that preparing the text is timed too
        options = [
            "--config",
            "pretrain",
            "--data.train",
            part,
            "--trainer.max_epochs",
            1,
            "--output",
            "encoder",
        ]
        finished = run_module(["mgcnn", "fit", *options], folder)
        pretraining.append((finished.seconds, finished.peak_mb))
        metrics = json.loads((folder / "encoder" / "metrics.json").read_bytes())
        training.append((metrics["train_seconds"], metrics["peak_memory_mb"]))
        finished = run_module(["mgcnn", "clauses", part, "--output", f"clauses-{count}"], folder)
        clauses.append((finished.seconds, finished.peak_mb))
    rows = {
        "Pretraining, whole command": pretraining,
        "Pretraining, the epoch": training,
        "mgcnn clauses": clauses,
    }
    _print_growth("2 and 20 files of Wikipedia", rows)


def stream(folder: Path) -> None:
    fit("msrp", ["--data.root", data_folder() / "msrp"], folder)
    rows = (data_folder() / "msrp/msr_paraphrase_train.txt").read_text(encoding="utf-8").splitlines()[1:]
    measured = []
    for count in (20_000, 200_000):
        with (folder / "pairs.tsv").open("w", encoding="utf-8") as file:
            file.write("text_a\ttext_b\n")
            for number, row in zip(range(count), itertools.cycle(rows)):  # numbered, so that no text repeats
                file.write("\t".join(f"{number} {text}" for text in row.split("\t")[3:]) + "\n")
        finished = run_module(["mgcnn", "score", "msrp", "pairs.tsv"], folder)
        with finished.output.open("rb") as lines:
            if sum(1 for _ in lines) != count:
                raise SystemExit("Some rows got no score.")
        measured.append((finished.seconds, finished.peak_mb))
    _print_growth("20,000 and 200,000 pairs", {"mgcnn score": measured})


def _print_growth(title: str, measured: dict[str, list[tuple[float, float]]]) -> None:
    rows = [
        [name, *(f"{rounded(a)} → {rounded(b)} (× {b / a:.2f})" for a, b in zip(*sizes, strict=True))]
        for name, sizes in measured.items()
    ]
    print_table([title, "Seconds", "Peak MB"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (padding, processes, stream, text)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help="all of them by default")
    chosen = parser.parse_args().parts or list(parts)
    if unknown := set(chosen) - set(parts):
        parser.error(f"no such part: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in chosen:
            parts[name](Path(scratch))


if __name__ == "__main__":
    main()
