"""The search benchmarks' tasks. MGCNN_DATA holds banking77/, abt_buy/ and stsb/."""

import csv
import gzip
import random
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

from benchmarks.processes import data_folder
from mgcnn.data.identity import text_key

ENTRIES_AN_INTENT = 10


@dataclass
class SearchTask:
    entries: list[str]
    queries: list[str]
    answers: list[set[int]]  # each query's right entries
    pairs: list[tuple[str, str]]  # matching pairs to train on
    unseen: list[int]  # the queries that are in none of them

    def accuracy(self, best: Sequence[int], only_unseen: bool = False) -> float:
        rows = self.unseen if only_unseen else range(len(self.queries))
        return 100 * sum(best[row] in self.answers[row] for row in rows) / len(rows)


@dataclass
class DedupeTask:
    texts: list[str]
    duplicates: set[tuple[int, int]]
    judged: set[tuple[int, int]] | None = None  # the pairs that have a label, if not all do

    def precision_and_recall(self, groups: Sequence[Sequence[int]]) -> tuple[float, float]:
        found = {pair for group in groups for pair in combinations(sorted(group), 2)}
        found = found if self.judged is None else found & self.judged
        right = len(found & self.duplicates)
        return 100 * right / max(len(found), 1), 100 * right / len(self.duplicates)


def read_rows(name: str) -> list[dict[str, str]]:
    with gzip.open(data_folder() / f"{name}.tsv.gz", "rt", encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


def banking77(split: str) -> SearchTask:
    """Ten random training texts of each intent are the entries. For `val`, twenty more are the queries."""
    rng, by_intent = random.Random(0), defaultdict(list)
    for row in read_rows("banking77/train"):
        by_intent[row["intent"]].append(row["text"])
    entries: list[str] = []
    answers, held_out, pairs = {}, [], []
    for intent, texts in by_intent.items():
        rng.shuffle(texts)
        own, rest = texts[:ENTRIES_AN_INTENT], texts[ENTRIES_AN_INTENT:]
        answers[intent] = set(range(len(entries), len(entries) + len(own)))
        entries += own
        held_out += [{"text": text, "intent": intent} for text in rest[:20]]
        pairs += [(text, rng.choice(own)) for text in rest[20:]]
    test = read_rows("banking77/test")
    rows = held_out if split == "val" else test
    queries = [row["text"] for row in rows]
    asked = {text_key(row["text"]) for row in held_out + test}
    pairs = [pair for pair in pairs if asked.isdisjoint(map(text_key, pair))]
    return SearchTask(
        entries, queries, [answers[row["intent"]] for row in rows], pairs, list(range(len(rows)))
    )


def _links(*splits: str) -> list[tuple[int, int]]:
    rows = (row for split in splits for row in read_rows(f"abt_buy/{split}"))
    return [(int(row["left_id"]), int(row["right_id"])) for row in rows if row["label"] == "1"]


def _names() -> tuple[list[str], list[str]]:
    return [row["name"] for row in read_rows("abt_buy/left")], [
        row["name"] for row in read_rows("abt_buy/right")
    ]


def abt_buy(split: str) -> SearchTask:
    """Each linked name on the right looks for its partner among all names on the left."""
    left, right = _names()
    partners = defaultdict(set)
    for a, b in _links("train", "val") if split == "val" else _links("train", "val", "test"):
        partners[b].add(a)
    queries, pairs = [right[b] for b in partners], [(right[b], left[a]) for a, b in _links("train")]
    trained = {text for pair in pairs for text in pair}
    unseen = [row for row, query in enumerate(queries) if query not in trained]
    return SearchTask(left, queries, list(partners.values()), pairs, unseen)


def stsb_duplicates(split: str) -> DedupeTask:
    """The distinct sentences as one list. Only scored pairs count, and those from 4 of 5 are duplicates."""
    path = data_folder() / f"stsb/stsb-en-{'dev' if split == 'val' else 'test'}.csv"
    with path.open(encoding="utf-8", newline="") as file:
        rows = [row for row in csv.reader(file) if row[0] != row[1]]
    numbers = {text: row for row, text in enumerate(dict.fromkeys(text for row in rows for text in row[:2]))}
    scores = {
        (min(numbers[a], numbers[b]), max(numbers[a], numbers[b])): float(score) for a, b, score in rows
    }
    return DedupeTask(list(numbers), {pair for pair, score in scores.items() if score >= 4}, set(scores))
