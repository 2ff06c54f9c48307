"""The tables that linking and deduplication are measured on, and how each is scored."""

import csv
import gzip
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from benchmarks.search_tasks import data_folder

TITLES = "Artwork", "Award", "Drug", "GovernmentAgency", "Hospital", "Museum", "PoliticalParty", "Stadium"
Rows = list[dict[str, str]]
Pair = tuple[int, int]


@dataclass
class LinkTask:
    left: Rows
    right: Rows
    matches: set[Pair]
    judged: set[Pair] | None = None  # the only pairs that count, if not all do

    def is_match(self, a: int, b: int) -> bool:
        return (a, b) in self.matches

    def scores(self, links: Iterable[Pair]) -> tuple[float, float, float]:
        found, wanted = set(links), self.matches
        if self.judged is not None:
            found, wanted = found & self.judged, wanted & self.judged
        return precision_recall_f1(len(found & wanted), len(found), len(wanted))


@dataclass
class DedupeTask:
    left: Rows
    entities: list[str]
    right = judged = None

    def is_match(self, a: int, b: int) -> bool:
        return self.entities[a] == self.entities[b]

    def scores(self, groups: list[list[int]]) -> tuple[float, float, float]:
        right = sum(_pairs(Counter(self.entities[row] for row in group).values()) for group in groups)
        return precision_recall_f1(right, _pairs(map(len, groups)), _pairs(Counter(self.entities).values()))


def precision_recall_f1(right: int, found: int, wanted: int) -> tuple[float, float, float]:
    return 100 * right / max(found, 1), 100 * right / max(wanted, 1), 200 * right / max(found + wanted, 1)


def labelled_pairs(name: str, split: str) -> dict[Pair, bool]:
    return {(int(row["left_id"]), int(row["right_id"])): row["label"] == "1" for row in _read(name, split)}


def whole_tables(name: str, split: str) -> LinkTask:
    """Only the labelled pairs of `split` are judged."""
    labels = [labelled_pairs(name, part) for part in ("train", "val", "test")]
    matches = {pair for part in labels for pair, label in part.items() if label}
    return LinkTask(_read(name, "left"), _read(name, "right"), matches, set(labelled_pairs(name, split)))


def half_gone(name: str, seed: int) -> LinkTask:
    """Without a random half of the left rows that have a partner. Every link is judged."""
    if name in TITLES:
        name = f"titles/{name}"
        matches = {(int(row["left_id"]), int(row["right_id"])) for row in _read(name, "links")}
    else:
        matches = whole_tables(name, "test").matches
    left, linked = _read(name, "left"), sorted({a for a, _ in matches})
    gone = set(np.random.default_rng(seed).permutation(linked)[: len(linked) // 2].tolist())
    places = {row: place for place, row in enumerate(row for row in range(len(left)) if row not in gone)}
    matches = {(places[a], b) for a, b in matches if a in places}
    return LinkTask([left[row] for row in places], _read(name, "right"), matches)


def one_table(name: str, share: float = 1) -> DedupeTask:
    """Shuffled. Settings are chosen on a `share` of its entities."""
    rows, entities = _read(name, "records"), [row["entity"] for row in _read(name, "truth")]
    rng, distinct = np.random.default_rng(0), sorted(set(entities))
    kept = set(rng.permutation(distinct)[: round(share * len(distinct))].tolist())
    order = [row for row in rng.permutation(len(rows)).tolist() if entities[row] in kept]
    return DedupeTask([rows[row] for row in order], [entities[row] for row in order])


def _pairs(sizes: Iterable[int]) -> int:
    return sum(size * (size - 1) // 2 for size in sizes)


def _read(name: str, part: str) -> Rows:
    path = data_folder() / "records" / name / f"{part}.csv.gz"
    with gzip.open(path, "rt", encoding="utf-8", newline="") as file:
        return [{key: cell for key, cell in row.items() if key != "id"} for row in csv.DictReader(file)]
