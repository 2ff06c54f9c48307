"""How long a search makes one wait, in CPU time on one core.

    python -m benchmarks.search_waits new       # a whole `mgcnn search` of a list that it has never seen
    python -m benchmarks.search_waits choice    # the default beside exact and approximate search: 13 minutes

The new lists are Banking77's texts, and the long ones runs of eight words from Wikipedia.
"""

import argparse
import copy
import random
import resource
import statistics
import tempfile
import time
from itertools import islice
from pathlib import Path

from benchmarks.processes import print_table, run_module, spread
from benchmarks.search_scaling import word_runs
from benchmarks.search_tasks import read_rows

ROUNDS = 5
SECONDS_A_CASE = 40  # at least, since the best of three short turns can be a fifth off
CASES = [
    (5000, 5000),
    (20_000, 100),
    (20_000, 20_000),
    (50_000, 1000),
    (50_000, 20_000),
    (200_000, 100),
    (200_000, 5000),
    (500_000, 3000),
]


def new() -> None:
    texts = [" ".join(row["text"].split()) for row in read_rows("banking77/train")]

    def seconds(folder: Path, *options: str) -> float:
        before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
        run_module(["mgcnn", "search", "list.txt", "query.txt", *options], folder)
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before

    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        (folder / "query.txt").write_text("My card has not come\n")
        for size in (30, 1000):
            turns = []
            for _ in range(1 + ROUNDS):  # the first may download
                (folder / "list.txt").write_text("\n".join(random.sample(texts, size)), encoding="utf-8")
                turns.append((seconds(folder), seconds(folder, "--vectors", "none")))
            medians = [f"{statistics.median(times):.2f}" for times in zip(*turns[1:], strict=True)]
            rows.append([f"{size:,}", *medians, spread([ours / plain for ours, plain in turns[1:]])])
    print_table(["Rows", "Default, s", "--vectors none, s", "Ratio"], rows)


def choice() -> None:
    from mgcnn import Index

    def seconds(index: Index, queries: list[str], exact: bool | None) -> float:
        fresh = copy.copy(index)
        fresh._data, fresh._exact = copy.copy(index._data), exact
        start = time.process_time()
        fresh.nearest(queries, 5)
        return time.process_time() - start

    rows = []
    for size, count in CASES:
        runs = list(islice(word_runs(), size))
        index = Index(map(" ".join, runs))
        queries = [" ".join(run[:6]) for run in runs[:: size // count][:count]]
        turns: list[list[float]] = []
        while len(turns) < 3 or sum(map(sum, turns)) < SECONDS_A_CASE:
            turns.append([seconds(index, queries, exact) for exact in (None, True, False)])
        best = [min(times) for times in zip(*turns, strict=True)]
        rows.append(
            [f"{size:,}", f"{count:,}", *(f"{time:.2f}" for time in (*best, best[0] / min(best[1:])))]
        )
    print_table(
        ["Entries", "Queries", "Default, s", "Exact, s", "Approximate, s", "Default ÷ the faster"], rows
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure how long a search takes.")
    parser.add_argument("part", choices=["new", "choice"])
    new() if parser.parse_args().part == "new" else choice()


if __name__ == "__main__":
    main()
