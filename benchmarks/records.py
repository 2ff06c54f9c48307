"""The accuracy of `link` and `dedupe`, with no labels and with some.

python -m benchmarks.records tables sentences    # with no labels
python -m benchmarks.records labels --plot docs/labels.png
"""

import argparse
import random
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from tabulate import tabulate

import mgcnn
from benchmarks.record_tasks import (
    TITLES,
    DedupeTask,
    LinkTask,
    half_gone,
    labelled_pairs,
    one_table,
    whole_tables,
)
from benchmarks.search_tasks import read_rows, stsb_duplicates
from mgcnn.records.labels import Labels

Task = LinkTask | DedupeTask
Row = list[Any]
_ROUNDS, _QUESTIONS = 5, 20


def tasks(split: str) -> Iterator[tuple[str, list[Task]]]:
    """For validation, another half is gone, and a single table keeps a part of its entities."""
    is_test = split == "test"
    for name in ("abt_buy", "walmart_amazon", "dblp_acm"):
        yield name, [whole_tables(name, split)]
    yield "abt_buy, half gone", [half_gone("abt_buy", 0 if is_test else 1)]
    yield "titles, half gone", [half_gone(name, 0 if is_test else 1) for name in TITLES]
    yield "childcare", [one_table("childcare", 1 if is_test else 0.5)]
    yield "people", [one_table("people", 1 if is_test else 0.2)]


def decide(task: Task) -> Any:
    return mgcnn.dedupe(task.left) if task.right is None else mgcnn.link(task.left, task.right)


def measure(task: Task, found: Any) -> list[float]:
    """F1, precision, recall, and the mean probability of the links or groups that are judged."""
    if isinstance(task, DedupeTask):
        precision, recall, f1 = task.scores(found.indices)
        probabilities = [group.probability for group in found]
    else:
        precision, recall, f1 = task.scores(link[:2] for link in found.pairs)
        probabilities = [link[2] for link in found.pairs if task.judged is None or link[:2] in task.judged]
    return [f1, precision, recall, 100 * float(np.mean(probabilities))]


def tables(split: str) -> list[Row]:
    rows: list[Row] = [["", "F1", "Precision", "Recall", "Mean probability", "CPU s"]]
    for name, parts in tasks(split):
        start = time.process_time()
        means = np.mean([measure(task, decide(task)) for task in parts], axis=0)
        rows.append([name, *means, (time.process_time() - start) / len(parts)])
    return rows


def answered(task: Task, found: Any, wrong: int = 0) -> Iterator[Any]:
    """The result after each round of questions. Those on pairs that F1 judges go unanswered."""
    labels: Labels = {}
    slips = random.Random(0).sample(range(_ROUNDS * _QUESTIONS), wrong)
    for _ in range(_ROUNDS):
        for pair in found.questions(_QUESTIONS):
            is_held_out = task.judged is not None and pair in task.judged
            labels[pair] = None if is_held_out else task.is_match(*pair) != (len(labels) in slips)
        yield (found := found.with_labels(labels))


def random_labels(task: Task, found: Any, seed: int) -> Labels:
    scoring, labels = found._scoring, {}
    for place in np.random.default_rng(seed).permutation(len(scoring.a))[: _ROUNDS * _QUESTIONS]:
        pair = int(found.left.first_rows[scoring.a[place]]), int(found.right.first_rows[scoring.b[place]])
        labels[pair] = None if task.judged is not None and pair in task.judged else task.is_match(*pair)
    return labels


def labels(split: str, plot: Path | None) -> list[Row]:
    header = (
        "No labels",
        "100 asked",
        "Precision",
        "Mean probability",
        "Five wrong",
        "100 random",
        "Their worst draw",
        "All training",
    )
    rows: list[Row] = [["F1", *header]]
    curves = {}
    for name, parts in tasks(split):
        results = []
        for task in parts:
            found = decide(task)
            steps = [measure(task, step) for step in (found, *answered(task, found))]
            slipped = measure(task, [*answered(task, found, wrong=5)][-1])[0]
            drawn = [
                measure(task, found.with_labels(random_labels(task, found, seed)))[0] for seed in range(10)
            ]
            everything = (
                measure(task, found.with_labels(labelled_pairs(name, "train")))[0] if task.judged else np.nan
            )
            others = slipped, float(np.mean(drawn)), min(drawn), everything
            results.append([*(step[0] for step in steps), steps[-1][1], steps[-1][3], *others])
        means = np.mean(results, axis=0)
        curves[name] = means[: _ROUNDS + 1]
        rows.append([name, means[0], *(None if np.isnan(mean) else mean for mean in means[_ROUNDS:])])
    if plot:
        _plot(curves, plot)
    return rows


def _plot(curves: dict[str, np.ndarray], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure((7, 3.6), layout="constrained")
    axes = figure.add_subplot(xlabel="Answers", ylabel="F1")
    for name, curve in curves.items():
        axes.plot(_QUESTIONS * np.arange(len(curve)), curve, marker="o", markersize=3, label=name)
    axes.grid(alpha=0.3)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, dpi=100)


def _swapped_letters(text: str, rng: random.Random) -> str:
    places = [found.start() for found in re.finditer(r"(?<=[a-z])(?=([a-z])(?!\1)[a-z]{2})", text)]
    at = rng.choice(places) if places else len(text)
    return text[:at] + text[at : at + 2][::-1] + text[at + 2 :]


_CHANGES: dict[str, Callable[[str, random.Random], str]] = {
    "Two letters swapped": _swapped_letters,
    "A number changed": lambda text, rng: re.sub(
        r"\d+", lambda n: str(int(n[0]) + rng.randint(1, 9)), text, count=1
    ),
    '"never" added': lambda text, _: re.sub(r"\b(I|is|are|was|has|have|will) ", r"\1 never ", text, count=1),
    '"from A to B" turned': lambda text, _: re.sub(
        r"\bfrom ((?:\w+ ){0,2}?\w+) to (\w+)", r"from \2 to \1", text
    ),
}


def sentences(split: str) -> list[Row]:
    """STS-B's sentences as one list. Then Banking77's queries, among which are changed copies."""
    task = stsb_duplicates(split)
    precision, recall = task.precision_and_recall(mgcnn.dedupe(task.texts).indices)
    rows: list[Row] = [["", "%"], ["STS-B, precision", precision], ["STS-B, recall", recall]]
    listed = read_rows(f"banking77/{'test' if split == 'test' else 'train'}")
    queries, rng = list(dict.fromkeys(row["text"].strip() for row in listed)), random.Random(0)
    rng.shuffle(queries)
    pairs = {
        name: [(text, other) for text in queries if (other := change(text, rng)) != text][:100]
        for name, change in _CHANGES.items()
    }
    texts = list(
        dict.fromkeys(queries[:3000] + [text for kind in pairs.values() for pair in kind for text in pair])
    )
    group = dict(zip(texts, mgcnn.dedupe(texts).to_frame()["group"], strict=True))
    for name, kind in pairs.items():
        rows.append(
            [f"{name}: grouped, of {len(kind)}", 100 * np.mean([group[a] == group[b] for a, b in kind])]
        )
    return rows


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure linking and deduplication.")
    parser.add_argument("parts", nargs="+", choices=["tables", "sentences", "labels"])
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--plot", type=Path, help="for labels: a picture of F1 against the number of answers")
    args = parser.parse_args()
    for part in args.parts:
        rows = labels(args.split, args.plot) if part == "labels" else globals()[part](args.split)
        print(tabulate(rows, "firstrow", "github", floatfmt=".1f"), end="\n\n", flush=True)


if __name__ == "__main__":
    main()
