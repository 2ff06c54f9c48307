"""Long texts: search for one of a document's late sentences, and a matcher on texts that differ only late.

    python -m benchmarks.long_texts --model model/    # ten minutes

A document is 40 unrelated sentences, of STS-B or of MSRP, each with a stop at its end. One of the last ten
has a paraphrase, the query. A figure is over five draws of 50 documents. The one in brackets also counts
a hit as right if it holds that very sentence, as STS-B repeats some.
The passages' length was chosen with `--split val`. MGCNN_DATA holds stsb/ and msrp/.
"""

import argparse
import csv
import random
from collections.abc import Callable
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np

from benchmarks.processes import data_folder, print_table
from mgcnn import Index, Matcher
from mgcnn.files.documents.sentences import ends_sentence
from mgcnn.search.normalisation import words

DRAWS, DOCUMENTS, SENTENCES, LATE = 5, 50, 40, 10
TIERS: dict[str, dict] = {
    "--vectors none": {"vectors": None},
    "default": {},
    "--transformer": {"transformer": True},
}
Labelled = list[tuple[str, str, bool]]


def _stsb(split: str) -> Labelled:
    with (data_folder() / f"stsb/stsb-en-{split}.csv").open(encoding="utf-8", newline="") as file:
        return [(a, b, float(score) >= 4) for a, b, score in csv.reader(file)]


def _msrp(split: str) -> Labelled:
    lines = (data_folder() / f"msrp/msr_paraphrase_{split}.txt").read_text("utf-8").splitlines()[1:]
    return [(row[3], row[4], row[0] == "1") for row in (line.split("\t") for line in lines)]


class Draw(NamedTuple):
    documents: list[list[str]]  # each one's sentences
    hidden: list[str]  # the late sentence of each
    queries: list[str]


def draw(pairs: Labelled, others: Labelled, seed: int) -> Draw:
    rng = random.Random(seed)
    chosen = rng.sample([(a, b) for a, b, same in pairs if same and a != b], DOCUMENTS)
    filler = sorted({a for a, *_ in others} - {text for pair in chosen for text in pair})
    rng.shuffle(filler)
    texts = [filler[row::DOCUMENTS][: SENTENCES - 1] for row in range(DOCUMENTS)]
    for sentences, (hidden, _) in zip(texts, chosen, strict=True):
        sentences.insert(SENTENCES - rng.randint(1, LATE), hidden)
    texts = [[text if ends_sentence(text) else f"{text}." for text in sentences] for sentences in texts]
    return Draw(texts, [hidden for hidden, _ in chosen], [query for _, query in chosen])


def _first_documents(task: Draw, settings: dict) -> np.ndarray:
    return Index(map(" ".join, task.documents), **settings).nearest(task.queries, 1)[0][:, 0]


def _of_first_sentences(task: Draw) -> np.ndarray:
    """The most to be had, since other documents may hold paraphrases too."""
    index = Index(chain.from_iterable(task.documents), transformer=True)
    return index.nearest(task.queries, 1)[0][:, 0] // len(task.documents[0])


def _accuracy(draws: list[Draw], search: Callable[[Draw], np.ndarray]) -> str:
    right = [
        (found == row, words([task.hidden[row]]) in [words([text]) for text in task.documents[found]])
        for task in draws
        for row, found in enumerate(search(task))
    ]
    return "{:.1%} ({:.1%})".format(*np.mean(right, axis=0))


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure search and matching on long texts.")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--model", action="append", default=[], help="a model folder; may be repeated")
    args = parser.parse_args()
    is_test = args.split == "test"
    corpora = {
        "STS-B": (_stsb("test" if is_test else "dev"), _stsb("train")),
        "MSRP": (_msrp("test" if is_test else "train"), _msrp("train")),
    }
    tasks = {name: [draw(*pairs, seed) for seed in range(DRAWS)] for name, pairs in corpora.items()}
    ways: dict[str, Callable[[Draw], np.ndarray]] = {
        **{name: partial(_first_documents, settings=settings) for name, settings in TIERS.items()},
        "--transformer, a row for each sentence": _of_first_sentences,
    }
    rows = [[name, *(_accuracy(draws, way) for draws in tasks.values())] for name, way in ways.items()]
    print_table(["Right document first", *tasks], rows)

    texts, half = tasks["MSRP"][0].documents, SENTENCES // 2
    changes = {
        "Its copy": lambda a, b: a,
        "One sentence more": lambda a, b: [b[0], *a],
        "Another second half": lambda a, b: a[:half] + b[half:],
        "Another text": lambda a, b: b,
    }
    for model in args.model:
        score = Matcher.load(model).score
        means = [
            score((" ".join(a), " ".join(change(a, b))) for a, b in pairwise(texts)).mean()
            for change in changes.values()
        ]
        print_table(["Mean score beside", *changes], [[model, *(f"{mean:.2f}" for mean in means)]])


if __name__ == "__main__":
    main()
