"""Clause coherence: given a sentence's first clause, pick its true continuation among similar clauses."""

import json
import logging
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Self

import numpy as np

from mgcnn.cache import cached_folder
from mgcnn.errors import InputError
from mgcnn.files.documents.sentences import split_sentences
from mgcnn.files.documents.sources import documents_fingerprint, read_documents

logger = logging.getLogger(__name__)

GROUP_SIZE = 5
NEIGHBOURS = 100  # training negatives are drawn from so many

_VERSION = 1  # of the construction, for the cache
_CLAUSE_WORDS = range(5, 31)
_PART_WORDS = range(3, 41)  # on each side of a comma that only training uses
_MOST_COMMAS = 4  # a sentence with more is a list or a table
_DIVIDING_COMMA = re.compile(r"(?<!\d),|,(?!\d)")
_WORD = re.compile(r"\w+")


@dataclass
class Clauses:
    """Sentence i is `first[i]`, a comma and `second[i]`, from the document numbered `documents[i]`."""

    first: list[str]
    second: list[str]
    documents: list[int]

    def __len__(self) -> int:
        return len(self.first)

    def append(self, first: str, second: str, document: int) -> None:
        self.first.append(first)
        self.second.append(second)
        self.documents.append(document)

    def select(self, rows: Iterable[int]) -> "Clauses":
        chosen = list(rows)
        return Clauses(
            [self.first[row] for row in chosen],
            [self.second[row] for row in chosen],
            [self.documents[row] for row in chosen],
        )


@dataclass
class ClauseTask:
    source: str
    splits: dict[str, Clauses]  # in "val" and "test", each run of GROUP_SIZE sentences is a closed group
    neighbours: np.ndarray  # [training sentences, NEIGHBOURS], padded with -1
    training_documents: int  # how many of the source's first documents are the training part
    encoding: str | None = None

    @classmethod
    def build(cls, source: str, seed: int = 0, encoding: str | None = None) -> Self:
        """Build the task from any plain-text source, or take it from the cache."""
        key = (_VERSION, documents_fingerprint(source), seed, encoding)
        folder = cached_folder("clauses", key, lambda draft: _build(source, seed, encoding, draft))
        saved = json.loads((folder / "clauses.json").read_bytes())
        splits = {name: Clauses(**split) for name, split in saved["splits"].items()}
        return cls(source, splits, np.load(folder / "neighbours.npy"), saved["training_documents"], encoding)

    def with_every_comma(self) -> Self:
        """The same task, but trained on the training documents' sentences divided at each comma."""
        key = (_VERSION, documents_fingerprint(self.source), self.encoding, sorted(self.held_out()))
        folder = cached_folder("clauses", key, lambda draft: _build_every_comma(self, draft))
        train = Clauses(**json.loads((folder / "clauses.json").read_bytes()))
        return replace(
            self, splits={**self.splits, "train": train}, neighbours=np.load(folder / "neighbours.npy")
        )

    def candidates(self, negatives: int, seed: int) -> dict[str, np.ndarray]:
        """For each split, [sentences, candidates]: whose second clauses each first clause is offered."""
        closed = {
            name: np.arange(len(self.splits[name])).reshape(-1, GROUP_SIZE).repeat(GROUP_SIZE, axis=0)
            for name in ("val", "test")
        }
        return {"train": self.draw_candidates(negatives, np.random.default_rng(seed)), **closed}

    def draw_candidates(self, negatives: int, rng: np.random.Generator) -> np.ndarray:
        """[training sentences, 1 + negatives]: each sentence and some of its neighbours, in random order."""
        available = (self.neighbours >= 0).sum(axis=1)
        if not 1 <= negatives <= available.min():
            raise InputError(
                f"{self.source} allows 1 to {available.min()} negatives for each clause, not {negatives}."
            )
        # Floyd's sampling without replacement, for all sentences at once.
        picks = np.empty((len(available), negatives), dtype=np.int64)
        for column in range(negatives):
            last = available - negatives + column
            pick = rng.integers(last + 1)
            picks[:, column] = np.where((picks[:, :column] == pick[:, None]).any(axis=1), last, pick)
        drawn = np.take_along_axis(self.neighbours, picks, axis=1)
        return rng.permuted(np.column_stack([np.arange(len(drawn)), drawn]), axis=1)

    def held_out(self) -> set[str]:
        splits = self.splits["val"], self.splits["test"]
        return {_key(clause) for split in splits for clause in split.first + split.second}

    def training_text(self) -> Iterator[list[str]]:
        """The sentences of each training document, without any that reprint a held-out clause."""
        held_out = self.held_out()
        for document in islice(read_documents(self.source, self.encoding), self.training_documents):
            yield [
                sentence
                for sentence in split_sentences(document)
                if held_out.isdisjoint(map(_key, _DIVIDING_COMMA.split(sentence)))
            ]


def answers(candidates: np.ndarray) -> np.ndarray:
    """[sentences, candidates], bool: where a sentence is offered its own second clause."""
    return candidates == np.arange(len(candidates))[:, None]


def divide(sentence: str) -> tuple[str, str] | None:
    """The two clauses, if just one comma divides `sentence` and each side has 5 to 30 words."""
    clauses = [clause.strip() for clause in _DIVIDING_COMMA.split(sentence)]
    if len(clauses) == 2 and all(_count_words(clause) in _CLAUSE_WORDS for clause in clauses):
        return clauses[0], clauses[1]
    return None


def _count_words(clause: str) -> int:
    return sum(1 for field in clause.split() if _WORD.search(field))


def _key(clause: str) -> str:
    """Clauses that differ only in case, spacing or punctuation are the same clause."""
    return " ".join(_WORD.findall(clause.casefold()))


def _collect(documents: Iterable[str]) -> tuple[Clauses, int]:
    """The sentences whose clauses are both new, and the number of documents."""
    clauses = Clauses([], [], [])
    seen: set[str] = set()
    count = repeated = 0
    for document in documents:
        for first, second in filter(None, map(divide, split_sentences(document))):
            keys = {_key(first), _key(second)}
            if len(keys) == 2 and seen.isdisjoint(keys):
                clauses.append(first, second, count)
            else:
                repeated += 1
            seen |= keys
        count += 1
    logger.info(
        "Found %s two-clause sentences in %s documents, and dropped %s more that repeat a clause.",
        *(f"{number:,}" for number in (len(clauses), count, repeated)),
    )
    return clauses, count


def _build(source: str, seed: int, encoding: str | None, folder: Path) -> None:
    from mgcnn.data.clauses.neighbours import closed_groups, nearest  # scikit-learn is slow to import

    clauses, documents = _collect(read_documents(source, encoding))
    training_documents = documents * 8 // 10
    val_start = bisect_left(clauses.documents, training_documents)
    test_start = bisect_left(clauses.documents, documents * 9 // 10)

    splits = {"train": clauses.select(range(val_start))}
    rng = np.random.default_rng(seed)
    for name, rows in (("val", range(val_start, test_start)), ("test", range(test_start, len(clauses)))):
        split = clauses.select(rows)
        splits[name] = split.select(closed_groups(split.second, GROUP_SIZE, rng).flat)
    if min(map(len, splits.values())) < GROUP_SIZE:
        sizes = " / ".join(str(len(split)) for split in splits.values())
        raise InputError(
            f"{source} is too little text: its {documents} documents give {sizes} usable sentences for "
            f"training, validation and test, and each needs {GROUP_SIZE}. A usable sentence has one comma, "
            "with 5 to 30 words on each side. Give more text, with an empty line between documents."
        )
    if ungrouped := len(clauses) - sum(map(len, splits.values())):
        logger.info("Left out %d validation and test sentences that fit into no group.", ungrouped)

    np.save(folder / "neighbours.npy", nearest(splits["train"].second, NEIGHBOURS))
    with (folder / "clauses.json").open("w") as file:
        saved = {name: asdict(split) for name, split in splits.items()}
        json.dump({"splits": saved, "training_documents": training_documents}, file)


def _build_every_comma(task: ClauseTask, folder: Path) -> None:
    from mgcnn.data.clauses.neighbours import nearest

    clauses = Clauses([], [], [])
    seen = task.held_out()
    for document, sentences in enumerate(task.training_text()):
        for first, second in (parts for sentence in sentences for parts in _divisions(sentence)):
            if seen.isdisjoint(keys := {_key(first), _key(second)}):
                clauses.append(first, second, document)
                seen |= keys
    # Parts of one sentence continue each other, so they are dealt apart, as a rule into different blocks.
    clauses = clauses.select(
        row for start in range(_MOST_COMMAS) for row in range(start, len(clauses), _MOST_COMMAS)
    )
    np.save(folder / "neighbours.npy", nearest(clauses.second, NEIGHBOURS))
    (folder / "clauses.json").write_text(json.dumps(asdict(clauses)))


def _divisions(sentence: str) -> Iterator[tuple[str, str]]:
    commas = list(_DIVIDING_COMMA.finditer(sentence))
    for comma in commas if len(commas) <= _MOST_COMMAS else []:
        first, second = sentence[: comma.start()].strip(), sentence[comma.end() :].strip()
        if _count_words(first) in _PART_WORDS and _count_words(second) in _PART_WORDS:
            yield first, second
