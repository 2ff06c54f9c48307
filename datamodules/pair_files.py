"""The user's own labelled pairs."""

from typing import Any

from mgcnn.data.pairs import Columns, Pairs, read_pairs
from mgcnn.datamodules.pairs import PairDataModule
from mgcnn.errors import InputError
from mgcnn.task import TaskKind


class PairFiles(PairDataModule):
    """Labelled pairs from your own files or Hugging Face data sets.

    Args:
        train: The training pairs: labelled, or matches alone, or triplets.
        val: The validation pairs. Without them, part of `train` is held out.
        test: Pairs that the best model is scored on once.
        task: What the labels mean: yes or no, named classes, relevance within a group, or a graded score.
        text_a: The first text's column, by name or position from 1. Usual names are found without it.
        text_b: The second text's column.
        label: The label's column.
        group: The column that names a row's group. Without one, ranking groups rows by their first text.
        positive: The label of the positive class, where its spelling doesn't tell.
        val_fraction: The share of `train` held out if there is no `val`. Of a huge file, less is taken.
        split_seed: Seeds that choice and any added pairs, so that runs with different seeds share their data.
        batch_size: Pairs in a training batch of one process; groups, when ranking.
        max_group_size: A larger ranking group trains on a new sample of this many candidates each epoch.
        negatives: Wrong second texts mined for each pair of a file that holds only matches.
        small_changes: For a yes/no task, also train on made-up pairs in which a typo matches and a negation,
            another number or an opposite doesn't.
        unlabelled: Texts or pairs with no labels, for the tokenizer, the starting vectors and a teacher.
        teacher_pairs: The most unlabelled and mined pairs that a teacher labels.
    """

    def __init__(
        self,
        train: str | None = None,
        val: str | None = None,
        test: str | None = None,
        task: TaskKind = "binary",
        text_a: int | str | None = None,
        text_b: int | str | None = None,
        label: int | str | None = None,
        group: int | str | None = None,
        positive: str | int | None = None,
        val_fraction: float = 0.1,
        split_seed: int = 0,
        batch_size: int = 32,
        max_group_size: int = 16,
        negatives: int = 4,
        small_changes: bool = False,
        unlabelled: str | None = None,
        teacher_pairs: int = 20_000,
    ) -> None:
        super().__init__(
            task,
            batch_size,
            positive=None if positive is None else str(positive),
            val_fraction=val_fraction,
            split_seed=split_seed,
            max_group_size=max_group_size,
            negatives=negatives,
            small_changes=small_changes,
            unlabelled=unlabelled,
            teacher_pairs=teacher_pairs,
        )
        self.sources: dict[str, Any] = {"train": train, "val": val, "test": test}
        self.columns = Columns(text_a=text_a, text_b=text_b, label=label, group=group)

    def read_splits(self) -> dict[str, Pairs]:
        # A source may be a DataFrame, which has no truth value.
        given = {name: s for name, s in self.sources.items() if (s if isinstance(s, str) else s is not None)}
        if "train" not in given:
            raise InputError(
                "No training data. Name a file of labelled pairs with --data.train, as in "
                "`--data.train pairs.csv`, with the columns text_a, text_b and label."
            )
        return {
            name: read_pairs(source, self.columns, self.kind, positives=True, name=name)
            for name, source in given.items()
        }
