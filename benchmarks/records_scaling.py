"""How `dedupe` and `link` grow with a table, and `dedupe` beside Splink. On one idle core.

python -m benchmarks.records_scaling splink                   # needs `pip install splink`
python -m benchmarks.records_scaling dedupe link --sizes 10000 100000 1000000

A generated row draws each cell from `people`, and most have one country. A fifth of the rows are copies
with a typo and a blank. `link` has half of the rows on each side.
"""

import argparse
import csv
import json
import random
import resource
import tempfile
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from tabulate import tabulate

from benchmarks.processes import run_module
from benchmarks.record_tasks import one_table, precision_recall_f1

Row = list[Any]
_EVERY = 5


def _write(path: Path, rows: Iterable[Iterable[str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(rows)


def _generated(size: int) -> Iterable[list[str]]:
    """After the header, each fifth row is a copy of the one before it."""
    people, rng = one_table("people").left, random.Random(0)
    columns = [[row[name] for row in people if row[name]] for name in people[0]]
    yield [*people[0], "country"]
    cells: list[str] = []
    for row in range(size):
        if row % _EVERY < _EVERY - 1:
            cells = [*map(rng.choice, columns), "uk" if rng.random() < 0.95 else "other"]
        else:
            cells, (blank, typo) = cells.copy(), rng.sample(range(len(columns)), 2)
            place = rng.randrange(len(cells[typo]))
            cells[blank], cells[typo] = "", cells[typo][:place] + cells[typo][place + 1 :]
        yield cells


def _timed(arguments: list[str], folder: Path) -> tuple[float, float, list[Any]]:
    """CPU seconds, peak megabytes, and the lines of JSON."""
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    peak = run_module(arguments, folder).peak_mb
    seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    with (folder / "output.txt").open(encoding="utf-8") as lines:
        return seconds, peak, [json.loads(line) for line in lines if line.startswith("{")]


def scaling(command: str, size: int, folder: Path) -> Row:
    if command == "dedupe":
        _write(folder / "table.csv", _generated(size))
        seconds, peak, groups = _timed(["mgcnn", "dedupe", "table.csv"], folder)
        right = sum(
            row % _EVERY == _EVERY - 1 and row - 1 in g["indices"] for g in groups for row in g["indices"]
        )
        found = sum(len(group["indices"]) * (len(group["indices"]) - 1) // 2 for group in groups)
    else:
        for name, side in (("left.csv", 1), ("right.csv", 0)):
            _write(
                folder / name,
                (cells for line, cells in enumerate(_generated(size)) if not line or line % 2 == side),
            )
        seconds, peak, links = _timed(["mgcnn", "link", "left.csv", "right.csv"], folder)
        pairs = [sorted((2 * link["left"], 2 * link["right"] + 1)) for link in links]
        right, found = sum(b % _EVERY == _EVERY - 1 and a == b - 1 for a, b in pairs), len(pairs)
    return [command, f"{size:,}", seconds, peak, precision_recall_f1(right, found, size // _EVERY)[2]]


def beside_splink(folder: Path) -> list[Row]:
    task = one_table("people")
    _write(folder / "people.csv", [task.left[0], *(row.values() for row in task.left)])
    rows = []
    for name, arguments in (
        ("mgcnn", ["mgcnn", "dedupe", "people.csv"]),
        ("Splink", ["benchmarks.splink_people"]),
    ):
        seconds, peak, groups = _timed(arguments, folder)
        rows.append([name, "people", seconds, peak, task.scores([group["indices"] for group in groups])[2]])
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure the cost of linking and deduplicating.")
    parser.add_argument("parts", nargs="+", choices=["splink", "dedupe", "link"])
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    args, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        for part in args.parts:
            folder = Path(scratch)
            rows += (
                beside_splink(folder)
                if part == "splink"
                else [scaling(part, size, folder) for size in args.sizes]
            )
    print(tabulate(rows, ["", "Rows", "CPU s", "MB", "F1"], "github", floatfmt=".1f"))


if __name__ == "__main__":
    main()
