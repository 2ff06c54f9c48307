"""The base of every task on labelled pairs."""

import logging
from abc import abstractmethod
from collections.abc import Iterable
from itertools import chain

import numpy as np

from mgcnn.data.audit import audit
from mgcnn.data.batching import TOKEN_BUDGET
from mgcnn.data.groups import Groups
from mgcnn.data.holdout import hold_out
from mgcnn.data.pairs import Pairs
from mgcnn.datamodules.base import TextDataModule
from mgcnn.datamodules.batching.collate import TokenisedPairs
from mgcnn.datamodules.batching.loader import EvaluationLoader, TrainingLoader
from mgcnn.errors import InputError
from mgcnn.nn.batch import PairBatch
from mgcnn.task import Task, TaskKind
from mgcnn.vocabulary.tokenizer import Tokenizer

log = logging.getLogger(__name__)


class PairDataModule(TextDataModule):
    """Labelled pairs. A new corpus is a subclass with `read_splits`.

    Args:
        kind: What the labels mean.
        batch_size: Pairs in a training batch of one process; groups, when ranking.
        positive: The label of the positive class, for a binary task.
        val_fraction: The share of the training data held out if there is no validation split.
        split_seed: Seeds that choice alone, so that runs with different seeds are validated alike.
        max_group_size: A larger ranking group trains on a new sample of this many candidates each epoch.
    """

    task: Task
    splits: dict[str, Pairs]  # "train", "val" and perhaps "test"; a batch's `rows` index these

    def __init__(
        self,
        kind: TaskKind,
        batch_size: int,
        *,
        positive: str | None = None,
        val_fraction: float = 0.1,
        split_seed: int = 0,
        max_group_size: int = 16,
    ) -> None:
        super().__init__(batch_size)
        if not 0 < val_fraction < 1:
            raise InputError(f"--data.val_fraction must be above 0 and below 1, not {val_fraction}.")
        if split_seed < 0:
            raise InputError(f"--data.split_seed must be at least 0, not {split_seed}.")
        if max_group_size < 2:
            raise InputError(f"--data.max_group_size must be at least 2, not {max_group_size}.")
        self.kind = kind
        self.positive = positive
        self.val_fraction = val_fraction
        self.split_seed = split_seed
        self.max_group_size = max_group_size

    @abstractmethod
    def read_splits(self) -> dict[str, Pairs]:
        """The split "train" and, where they exist, "val" and "test"."""

    def training_groups(self, rng: np.random.Generator) -> Groups:
        """One epoch's ranking groups. An override may draw fresh negatives, but always as many groups."""
        return self._rankable_groups.sample(self.max_group_size, rng)

    def read(self) -> None:
        splits = self.read_splits()
        self.task = Task.infer(splits["train"], self.kind, self.positive)
        if "val" not in splits:
            splits["train"], splits["val"] = hold_out(
                splits["train"], self.task, self.val_fraction, self.split_seed
            )
            log.info("Held out %s training pairs for validation.", f"{len(splits['val']):,}")
        self.splits = {name: splits[name] for name in ("train", "val", "test") if name in splits}
        log.info("Pairs: %s.", ", ".join(f"{len(pairs):,} {name}" for name, pairs in self.splits.items()))

        self._targets = {name: self.task.targets(pairs) for name, pairs in self.splits.items()}
        self.fingerprint = self.splits["train"].fingerprint()
        self._counts = audit(self.splits)
        if self.task.kind == "ranking":
            self._read_groups()

    def _read_groups(self) -> None:
        self._groups = {
            name: Groups.of_rows(pairs.group_ids(), self._targets[name])
            for name, pairs in self.splits.items()
        }
        for name, groups in self._groups.items():
            self._count_groups(name, groups)
        train = self._groups["train"]
        self._rankable_groups = train.select(np.flatnonzero(train.rankable()))
        if large := np.count_nonzero(self._rankable_groups.sizes > self.max_group_size):
            log.info(
                "%s training groups have over %d candidates (--data.max_group_size). "
                "Each epoch trains on a new sample of them.",
                f"{large:,}",
                self.max_group_size,
            )

    def _count_groups(self, name: str, groups: Groups) -> None:
        source = self.splits[name].source
        rankable = groups.rankable()
        if not rankable.any():
            raise InputError(
                f"{source}: no {name} group has both a better and a worse candidate, so there is nothing to "
                "rank. Rows are grouped by the column in --data.group, or else by equal first texts."
            )
        no_positive = int(np.count_nonzero(groups.highest(groups.targets) == 0))
        no_negative = int(np.count_nonzero(~rankable)) - no_positive
        self._counts |= {
            f"{name}_groups": len(groups),
            f"{name}_groups_without_positive": no_positive,
            f"{name}_groups_without_negative": no_negative,
        }
        if no_positive or no_negative:
            log.warning(
                "%s: of %s %s groups, %s have no positive and %s have no negative. %s",
                source,
                f"{len(groups):,}",
                name,
                f"{no_positive:,}",
                f"{no_negative:,}",
                "Training skips them." if name == "train" else "They can't tell one model from another.",
            )

    def training_texts(self) -> Iterable[str]:
        # Each text once: a query repeated for all its candidates would skew the vocabulary.
        train = self.splits["train"]
        return dict.fromkeys(chain(train.text_a, train.text_b)).keys()

    def summary(self) -> dict[str, str | int]:
        summary: dict[str, str | int] = {"task": self.task.kind}
        for name, pairs in self.splits.items():
            summary |= {f"{name}_pairs": len(pairs), f"{name}_fingerprint": pairs.fingerprint()}
        return summary | self._counts

    def tokenise(self, tokenizer: Tokenizer) -> int:
        distinct: dict[str, int] = {}

        def number(texts: list[str]) -> np.ndarray:
            return np.array([distinct.setdefault(text, len(distinct)) for text in texts])

        sides = {name: (number(pairs.text_a), number(pairs.text_b)) for name, pairs in self.splits.items()}
        tokens = tokenizer.encode(list(distinct))
        self._tokenised = {name: TokenisedPairs(tokens, a, b) for name, (a, b) in sides.items()}
        return tokens.cut

    def train_dataloader(self) -> TrainingLoader[PairBatch]:
        self.ensure_tokens()
        train = self._tokenised["train"]
        if self.task.kind == "ranking":
            count = len(self.training_groups(np.random.default_rng(0)))
            return self.training_loader(count, lambda rng: train.group_items(self.training_groups(rng)))
        items = train.pair_items(self._targets["train"])
        return self.training_loader(len(items.lengths), lambda _: items)

    def val_dataloader(self) -> EvaluationLoader[PairBatch]:
        return self._split_loader("val")

    def test_dataloader(self) -> EvaluationLoader[PairBatch]:
        self.setup()
        if "test" not in self.splits:
            raise InputError("There is no labelled test data. For your own files, name it with --data.test.")
        return self._split_loader("test")

    def _split_loader(self, name: str) -> EvaluationLoader[PairBatch]:
        self.ensure_tokens()
        split = self._tokenised[name]
        if self.task.kind != "ranking":
            return self.evaluation_loader(split.pair_items(self._targets[name]))
        # Only a group that is too large for a batch of its own is divided.
        groups = self._groups[name]
        fitting = TOKEN_BUDGET // np.maximum(split.longest(groups), 1).sum(axis=1)
        return self.evaluation_loader(split.group_items(groups.split(np.maximum(fitting, 1))))
