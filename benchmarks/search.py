"""Search beside WordLlama and TF-IDF, on one core.

    python -m benchmarks.search accuracy speed           # two minutes
    python -m benchmarks.search transformer matcher      # ten more

Settings were chosen with `--split val`. Needs MGCNN_DATA (see search_tasks.py) and `pip install wordllama`.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from contextlib import chdir
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate
from threadpoolctl import threadpool_limits

import mgcnn
from benchmarks.search_tasks import SearchTask, abt_buy, banking77, read_rows, stsb_duplicates
from mgcnn import Index
from mgcnn.inference.matcher import Matcher

TASKS = {"Banking77": banking77, "Abt-Buy": abt_buy}
EPOCHS = 6
Row = list[object]


@cache
def wordllama() -> Any:
    import wordllama

    return wordllama.WordLlama.load(cache_dir=Path(wordllama.__file__).parent, disable_download=True)


def _best(index: Index, task: SearchTask) -> list[int]:
    return [hits[0].index for hits in index.search(task.queries, top=1)]


def _tf_idf(task: SearchTask) -> list[int]:
    from sklearn.feature_extraction.text import TfidfVectorizer

    ngrams = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True).fit(task.entries)
    return (ngrams.transform(task.queries) @ ngrams.transform(task.entries).T).toarray().argmax(1).tolist()


def _wordllama(task: SearchTask) -> list[int]:
    queries, entries = (wordllama().embed(texts, norm=True) for texts in (task.queries, task.entries))
    return (queries @ entries.T).argmax(1).tolist()


def _accuracies(split: str, ways: dict[str, Callable[[SearchTask], list[int]]]) -> list[Row]:
    tasks = [make(split) for make in TASKS.values()]
    rows: list[Row] = [[name, *(task.accuracy(way(task)) for task in tasks)] for name, way in ways.items()]
    return [["Top-1 accuracy", *TASKS], *rows]


def accuracy(split: str) -> list[Row]:
    ways = {
        "TF-IDF of n-grams": _tf_idf,
        "WordLlama": _wordllama,
        "mgcnn, --vectors none": lambda task: _best(Index(task.entries, vectors=None), task),
        "mgcnn": lambda task: _best(Index(task.entries), task),
    }
    return _accuracies(split, ways)


def transformer(split: str) -> list[Row]:
    return _accuracies(
        split, {"--transformer": lambda task: _best(Index(task.entries, transformer=True), task)}
    )


def matcher(split: str, models: Path) -> list[Row]:
    rows: list[Row] = [["Queries in no training pair", "Pairs", "Queries", "No labels", "--model"]]
    for name, make in TASKS.items():
        task = make(split)
        if not (models / name).exists():
            with chdir(models):  # where the run is tracked
                mgcnn.fit("rank", task.pairs, output=name, settings={"trainer.max_epochs": EPOCHS})
        indexes = Index(task.entries), Index(task.entries, matcher=Matcher.load(models / name))
        metrics = [task.accuracy(_best(index, task), only_unseen=True) for index in indexes]
        rows.append([name, len(task.pairs), len(task.unseen), *metrics])
    return rows


def speed(split: str) -> list[Row]:
    """From strings to the best five, by CPU time: the best of five turns each, taken alternately."""
    rows: list[Row] = [["Queries a second", "mgcnn", "WordLlama", "Ratio"]]
    tasks = {name: make(split) for name, make in TASKS.items()}
    entries = [row["text"] for row in read_rows("banking77/train")]
    entries += [text for part in ("val", "test") for text in stsb_duplicates(part).texts]
    tasks["Banking77 among 14,000"] = replace(banking77(split), entries=entries[:14_000])
    for name, task in tasks.items():
        ours, theirs = _rates(task)
        rows.append([name, round(ours), round(theirs), ours / theirs])
    return rows


def _rates(task: SearchTask) -> np.ndarray:
    index, entries = Index(task.entries), wordllama().embed(task.entries, norm=True)

    def peer() -> np.ndarray:
        return np.argpartition(wordllama().embed(task.queries, norm=True) @ entries.T, -5, axis=1)[:, -5:]

    def seconds(work: Callable[[], object]) -> float:
        start = time.process_time()
        work()
        return time.process_time() - start

    turns = [(seconds(lambda: index.search(task.queries, top=5)), seconds(peer)) for _ in range(5)]
    return len(task.queries) / np.min(turns, axis=0)


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure search.")
    parser.add_argument("parts", nargs="+", choices=["accuracy", "transformer", "matcher", "speed"])
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--models", type=Path, help="an existing folder that keeps the matchers between runs")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch, threadpool_limits(1):
        parts: dict[str, Callable[[str], list[Row]]] = {
            **{part.__name__: part for part in (accuracy, transformer, speed)},
            "matcher": partial(matcher, models=args.models or Path(scratch)),
        }
        for name in args.parts:
            table = tabulate(parts[name](args.split), "firstrow", "github", floatfmt=".1f")
            print(table, end="\n\n", flush=True)


if __name__ == "__main__":
    main()
