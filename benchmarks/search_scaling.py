"""How `mgcnn index` and `mgcnn dedupe` grow with a list, and what approximate search misses. On one core.

    python -m benchmarks.search_scaling                       # ten minutes
    python -m benchmarks.search_scaling --sizes 10000 100000  # three

Four texts in five are runs of eight words from Wikipedia, which don't overlap. The fifth is an edited copy of
one of those: a word is dropped, two letters are swapped, or a word is replaced. MGCNN_DATA holds wikipedia/,
with at least 6.4 million words as gzipped WikiExtractor files.
"""

import argparse
import gzip
import json
import random
import resource
import tempfile
import time
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from benchmarks.processes import data_folder, print_table, run_module

WORDS = 8
QUERIES = 300


def word_runs() -> Iterator[list[str]]:
    def words() -> Iterator[str]:
        for path in sorted((data_folder() / "wikipedia").glob("*.gz")):
            with gzip.open(path, "rt", encoding="utf-8") as file:
                yield from (word for line in file if not line.startswith("<") for word in line.split())

    return map(list, zip(*[words()] * WORDS, strict=False))


def _edited(words: list[str], rng: random.Random) -> list[str]:
    place = rng.randrange(len(words))
    word = words[place]
    changes: list[list[str]] = [
        [],
        [word[:1] + word[2:3] + word[1:2] + word[3:]],
        [rng.choice(["new", "other"])],
    ]
    return [*words[:place], *rng.choice(changes), *words[place + 1 :]]


def write_texts(path: Path, size: int) -> None:
    """Row 5n + 4 is the edited copy of row 5n."""
    rng, runs = random.Random(0), word_runs()
    with path.open("w", encoding="utf-8") as file:
        for _ in range(size // 5):
            four = list(islice(runs, 4))
            if len(four) < 4:
                raise SystemExit(f"wikipedia/ is too short for {size:,} texts.")
            file.writelines(
                json.dumps({"text": " ".join(run)}) + "\n" for run in [*four, _edited(four[0], rng)]
            )


def _run(arguments: list[str], folder: Path) -> list[str]:
    def cpu_seconds() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    before = cpu_seconds()
    peak = run_module(["mgcnn", *arguments], folder).peak_mb
    return [f"{cpu_seconds() - before:.1f}", f"{peak:,.0f}"]


def recall(folder: Path) -> list[str]:
    """Of what exact scores would give, the share that is found."""
    import numpy as np
    from threadpoolctl import threadpool_limits

    from mgcnn import Index
    from mgcnn.search.folder import load_index

    saved, rng = load_index(folder / "index"), random.Random(1)
    texts = saved.rows.texts
    originals, copies = saved.rows.entries[::5], saved.rows.entries[4::5]
    alike = saved.similarity.pairs(saved.embedded, saved.embedded, originals, copies) >= 0.8
    with (folder / "output.txt").open(encoding="utf-8") as lines:
        group = {row: number for number, line in enumerate(lines) for row in json.loads(line)["indices"]}
    rows = 5 * np.flatnonzero(alike & (originals != copies))
    grouped = np.mean([group.get(row, -1) == group.get(row + 4) for row in rows.tolist()])

    # Half of an entry, which has one good answer and four that are merely the next best.
    queries = [" ".join(rng.sample(text.split(), WORDS // 2)) for text in rng.sample(texts, QUERIES)]
    exact = Index.load(folder / "index", exact=True).nearest(queries, 5)[1]
    index = Index.load(folder / "index")
    with threadpool_limits(1):
        start = time.process_time()
        scores = index.nearest(queries, 5)[1]
        rate = QUERIES / (time.process_time() - start)
    first, five = np.mean(scores[:, 0] >= exact[:, 0] - 2e-4), np.mean(scores >= exact[:, -1:] - 2e-4)
    return [f"{rate:,.0f}", *(f"{100 * share:.1f}" for share in (first, five, grouped))]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure indexing and deduplication at several sizes.")
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folders, rows = [Path(scratch) / str(size) for size in args.sizes], []
        for size, folder in zip(args.sizes, folders, strict=True):
            folder.mkdir()
            write_texts(folder / "texts.jsonl", size)
            costs = _run(["index", "texts.jsonl", "--output", "index"], folder) + _run(
                ["dedupe", "index"], folder
            )
            rows.append([f"{size:,}", *costs])
        print_table(["Texts", "index, CPU s", "index, MB", "dedupe, CPU s", "dedupe, MB"], rows)
        # Last, as it makes this process large, which a child's peak memory would count.
        rows = [[f"{size:,}", *recall(folder)] for size, folder in zip(args.sizes, folders, strict=True)]
        print_table(["Texts", "Queries a second", "Best hit", "Best five", "Copies grouped"], rows)


if __name__ == "__main__":
    main()
