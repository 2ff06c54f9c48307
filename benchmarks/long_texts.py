"""Long texts: search for one of a document's late sentences, and a matcher on texts that differ only late.

    python -m benchmarks.long_texts --model model/    # three minutes

A document is 40 unrelated sentences, of STS-B or of MSRP, each with a stop at its end. One of the last ten
has a paraphrase, the query.
The passages' length was chosen with `--split val`. MGCNN_DATA holds stsb/ and msrp/.
"""

import argparse
import csv
import random
from itertools import chain, pairwise

import numpy as np

from benchmarks.processes import data_folder, print_table
from mgcnn import Index, Matcher
from mgcnn.files.documents.sentences import ends_sentence

DOCUMENTS, SENTENCES, LATE = 50, 40, 10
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


def documents(pairs: Labelled, others: Labelled) -> tuple[list[list[str]], list[str]]:
    """Each document's sentences, and its query."""
    rng = random.Random(0)
    chosen = rng.sample([(a, b) for a, b, same in pairs if same and a != b], DOCUMENTS)
    filler = sorted({a for a, *_ in others} - {text for pair in chosen for text in pair})
    rng.shuffle(filler)
    texts = [filler[row::DOCUMENTS][: SENTENCES - 1] for row in range(DOCUMENTS)]
    for sentences, (hidden, _) in zip(texts, chosen, strict=True):
        sentences.insert(SENTENCES - rng.randint(1, LATE), hidden)
    texts = [[text if ends_sentence(text) else f"{text}." for text in sentences] for sentences in texts]
    return texts, [query for _, query in chosen]


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure search and matching on long texts.")
    parser.add_argument("--split", choices=["val", "test"], default="test")
    parser.add_argument("--model", action="append", default=[], help="a model folder; may be repeated")
    args = parser.parse_args()
    is_test = args.split == "test"
    tasks = {
        "STS-B": documents(_stsb("test" if is_test else "dev"), _stsb("train")),
        "MSRP": documents(_msrp("test" if is_test else "train"), _msrp("train")),
    }

    def found(texts: list[list[str]], queries: list[str], settings: dict) -> str:
        rows = Index(map(" ".join, texts), **settings).nearest(queries, 1)[0]
        return f"{np.mean(rows[:, 0] == range(DOCUMENTS)):.0%}"

    rows = [[name, *(found(*task, settings) for task in tasks.values())] for name, settings in TIERS.items()]

    def unjoined(texts: list[list[str]], queries: list[str]) -> str:
        """The most to be had, since other documents may hold paraphrases too."""
        rows = Index(chain.from_iterable(texts), transformer=True).nearest(queries, 1)[0]
        return f"{np.mean(rows[:, 0] // len(texts[0]) == range(DOCUMENTS)):.0%}"

    rows.append(["--transformer, a row for each sentence", *(unjoined(*task) for task in tasks.values())])
    print_table(["Right document first", *tasks], rows)

    texts, half = tasks["MSRP"][0], SENTENCES // 2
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
