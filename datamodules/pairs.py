"""The base of every task on labelled pairs."""

import copy
import logging
from abc import abstractmethod
from collections.abc import Iterable
from itertools import chain
from typing import Self

import numpy as np
from torch.utils.data import DataLoader

from mgcnn.cache import digest
from mgcnn.data.audit import audit
from mgcnn.data.batching import TOKEN_BUDGET
from mgcnn.data.groups import Groups, count_groups
from mgcnn.data.identity import text_key
from mgcnn.data.pairs import Columns, Pairs
from mgcnn.datamodules.base import TextDataModule
from mgcnn.datamodules.batching.collate import TokenisedPairs
from mgcnn.datamodules.batching.loader import Items
from mgcnn.errors import InputError
from mgcnn.nn.batch import PairBatch
from mgcnn.supervision.distillation import distil
from mgcnn.supervision.examples import Examples
from mgcnn.supervision.small_changes import augmented_pairs, suits_small_changes
from mgcnn.supervision.splits import complete_splits
from mgcnn.supervision.unlabelled import Unlabelled, read_unlabelled
from mgcnn.task import Task, TaskKind
from mgcnn.vocabulary.tokenizer import Tokenizer

log = logging.getLogger(__name__)


class PairDataModule(TextDataModule):
    """Labelled pairs. A new corpus is a subclass with `read_splits`.

    Args:
        kind: What the labels mean.
        batch_size: Pairs in a training batch of one process; groups, when ranking.
        positive: The label of the positive class, where its spelling doesn't tell.
        val_fraction: The share of the training data held out if there is no validation split. Of a huge
            file, less is taken.
        split_seed: Seeds that choice and any added pairs, so that runs with different seeds share their data.
        max_group_size: A larger ranking group trains on a new sample of this many candidates each epoch.
        negatives: Wrong second texts mined for each pair of a file that holds only matches.
        small_changes: For a yes/no task, also train on augmented pairs in which a typo matches and a
            negation, another number or an opposite doesn't.
        unlabelled: Texts or pairs with no labels, for the tokenizer, the starting vectors and a teacher.
        teacher_pairs: The most unlabelled and mined pairs that a teacher labels.
        encoding: That of the text files, such as cp1252, where it can't be told from their bytes.
        no_label: A label that marks a row as unlabelled, such as -1. Those rows are left out.
    """

    # A fit sets these from its config, before `setup`.
    teacher: str | None = None
    trust_code: bool = False
    vectors: str | None = None  # for the index that mines pairs, which without them compares only letters

    task: Task
    splits: dict[str, Pairs]  # "train", "val" and perhaps "test"; a batch's `rows` index these
    divided_pairs: Pairs | None = None  # the user's labelled pairs, if validation was held out of them

    def __init__(
        self,
        kind: TaskKind,
        batch_size: int,
        *,
        positive: str | int | None = None,
        val_fraction: float = 0.1,
        split_seed: int = 0,
        max_group_size: int = 16,
        negatives: int = 4,
        small_changes: bool = False,
        unlabelled: str | None = None,
        teacher_pairs: int = 20_000,
        encoding: str | None = None,
        no_label: str | int | None = None,
    ) -> None:
        super().__init__(batch_size)
        if not 0 < val_fraction < 1:
            raise InputError(f"`data.val_fraction` must be above 0 and below 1, not {val_fraction}.")
        for name, value, least in (
            ("split_seed", split_seed, 0),
            ("max_group_size", max_group_size, 2),
            ("negatives", negatives, 1),
            ("teacher_pairs", teacher_pairs, 0),
        ):
            if value < least:
                raise InputError(f"`data.{name}` must be at least {least}, not {value}.")
        self.kind = kind
        self.positive = None if positive is None else str(positive)
        self.val_fraction = val_fraction
        self.split_seed = split_seed
        self.max_group_size = max_group_size
        self.negatives = negatives
        self.small_changes = small_changes
        self.unlabelled = unlabelled
        self.teacher_pairs = teacher_pairs
        self.columns = Columns(encoding=encoding, no_label=no_label)

    @abstractmethod
    def read_splits(self) -> dict[str, Pairs]:
        """The split "train" and, where they exist, "val" and "test"."""

    def training_groups(self, rng: np.random.Generator) -> Groups:
        """One epoch's ranking groups. An override may draw fresh negatives, but always as many groups."""
        return self._rankable_groups.sample(self.max_group_size, rng)

    def read(self) -> None:
        given = self.read_splits()
        self.splits, self.task, self._counts = complete_splits(
            given,
            self.kind,
            self.positive,
            val_fraction=self.val_fraction,
            negatives=self.negatives,
            vectors=self.vectors,
            seed=self.split_seed,
            device=self.device,
        )
        if "val" not in given and "train_mined_negatives" not in self._counts:
            self.divided_pairs = given["train"]
        log.info("Pairs: %s.", ", ".join(f"{len(pairs):,} {name}" for name, pairs in self.splits.items()))
        self._targets = {name: self.task.targets(pairs) for name, pairs in self.splits.items()}
        self._counts |= audit(self.splits)
        if self.task.kind == "ranking":
            self._read_groups()
        self.fingerprint = self.splits["train"].fingerprint()
        self._unlabelled = Unlabelled()
        if self.unlabelled is not None:
            self._unlabelled = read_unlabelled(self.unlabelled, self._measured_texts(), self.columns.encoding)
            self._counts["unlabelled_rows"] = len(self._unlabelled)
            self.fingerprint = digest(self.fingerprint, self.unlabelled_texts())
        self._choose_training_pairs()

    def with_splits(self, splits: dict[str, Pairs]) -> Self:
        """The same task and settings on other pairs, for cross-validation."""
        other = copy.copy(self)
        other.splits, other.trainer, other._tokenised_by = splits, None, None
        other._counts = dict(self._counts)
        other._targets = {name: self.task.targets(pairs) for name, pairs in splits.items()}
        if self.task.kind == "ranking":
            other._read_groups()
        other._choose_training_pairs()
        return other

    def _read_groups(self) -> None:
        self._groups = {
            name: Groups.of_rows(pairs.group_ids(), self._targets[name])
            for name, pairs in self.splits.items()
        }
        for name, groups in self._groups.items():
            self._counts |= count_groups(groups, name, self.splits[name].source)

    def _measured_texts(self) -> set[str]:
        measured = (pairs for name, pairs in self.splits.items() if name != "train")
        return {text_key(text) for pairs in measured for text in chain(pairs.text_a, pairs.text_b)}

    def _choose_training_pairs(self) -> None:
        """The training split, then the pairs that a teacher labelled, then the store of augmented ones."""
        train = self.splits["train"]
        group_ids = train.group_ids() if self.task.kind == "ranking" else None
        self._training = Examples(train.text_a, train.text_b, self._targets["train"], group_ids)
        if self.teacher is not None:
            self._learn_from(self.teacher)
        self._in_every_epoch, self._augmented_per_epoch = len(self._training), 0
        if self.small_changes and suits_small_changes(
            train, self.task, "train_mined_negatives" in self._counts
        ):
            augmented, self._augmented_per_epoch = augmented_pairs(
                self.splits, self.task, self._in_every_epoch, self.split_seed
            )
            self._training += augmented
            self._counts["augmented_pairs"] = len(augmented)
        if self._training.group_ids is not None:
            self._keep_rankable(Groups.of_rows(self._training.group_ids, self._training.targets))

    def _learn_from(self, teacher: str) -> None:
        if type(self).training_groups is not PairDataModule.training_groups:
            raise InputError(
                f"{type(self).__name__} draws new groups in each epoch, which a teacher can't label "
                "beforehand. Leave out `teacher`, or train on a file of groups."
            )
        self._training = distil(
            teacher,
            self.task,
            self._training,
            self._unlabelled,
            trust_code=self.trust_code,
            measured=self._measured_texts(),
            limit=self.teacher_pairs,
            vectors=self.vectors,
            seed=self.split_seed,
            device=self.device,
        )
        self._counts["taught_pairs"] = len(self._training) - len(self.splits["train"])

    def _keep_rankable(self, train: Groups) -> None:
        self._rankable_groups = train.select(np.flatnonzero(train.rankable()))
        if large := np.count_nonzero(self._rankable_groups.sizes > self.max_group_size):
            log.info(
                "%s training groups have over %d candidates (`data.max_group_size`). "
                "Each epoch trains on a new sample of them.",
                f"{large:,}",
                self.max_group_size,
            )

    def training_texts(self) -> Iterable[str]:
        # Each text once: a query repeated for all its candidates would skew the vocabulary.
        train = self.splits["train"]
        return dict.fromkeys(chain(train.text_a, train.text_b, self.unlabelled_texts())).keys()

    def unlabelled_texts(self) -> list[str]:
        """The distinct texts of `unlabelled`, without any that validation or test data holds."""
        return self._unlabelled.all_texts()

    def summary(self) -> dict[str, str | int]:
        summary: dict[str, str | int] = {"task": self.task.kind}
        for name, pairs in self.splits.items():
            summary |= {f"{name}_pairs": len(pairs), f"{name}_fingerprint": pairs.fingerprint()}
        return summary | self._counts

    def tokenise(self, tokenizer: Tokenizer) -> int:
        distinct: dict[str, int] = {}

        def number(texts: list[str]) -> np.ndarray:
            return np.array([distinct.setdefault(text, len(distinct)) for text in texts])

        splits: dict[str, Pairs | Examples] = {**self.splits, "train": self._training}
        sides = {name: (number(pairs.text_a), number(pairs.text_b)) for name, pairs in splits.items()}
        tokens = tokenizer.encode(list(distinct))
        self._tokenised = {name: TokenisedPairs(tokens, a, b) for name, (a, b) in sides.items()}
        return tokens.cut

    def train_dataloader(self) -> DataLoader[PairBatch]:
        self.ensure_tokens()
        train = self._tokenised["train"]
        if self.task.kind == "ranking":
            count = len(self.training_groups(np.random.default_rng(0)))
            return self.training_loader(count, lambda rng: train.group_items(self.training_groups(rng)))
        items = train.pair_items(self._training.targets)
        if not self._augmented_per_epoch:
            return self.training_loader(self._in_every_epoch, lambda _: items)

        def draw(rng: np.random.Generator) -> Items[PairBatch]:
            fixed, store = np.split(np.arange(len(self._training)), [self._in_every_epoch])
            rows = np.concatenate([fixed, rng.choice(store, self._augmented_per_epoch, replace=False)])
            return Items(items.lengths[rows], lambda chosen: items.collate(rows[chosen]))

        return self.training_loader(self._in_every_epoch + self._augmented_per_epoch, draw)

    def val_dataloader(self) -> DataLoader[PairBatch]:
        return self._split_loader("val")

    def test_dataloader(self) -> DataLoader[PairBatch]:
        self.setup()
        if "test" not in self.splits:
            raise InputError("There is no labelled test data. For your own files, name it as `data.test`.")
        return self._split_loader("test")

    def _split_loader(self, name: str) -> DataLoader[PairBatch]:
        self.ensure_tokens()
        split, pairs = self._tokenised[name], self.splits[name]
        if self.task.kind != "ranking" or not self._is_measuring:
            return self.evaluation_loader(split.pair_items(self._targets[name]), pairs)
        # Only a group that is too large for a batch of its own is divided.
        groups = self._groups[name]
        fitting = TOKEN_BUDGET // np.maximum(split.longest(groups), 1).sum(axis=1)
        return self.evaluation_loader(split.group_items(groups.split(np.maximum(fitting, 1))), pairs)
