"""The user's own labelled pairs."""

from mgcnn.data.pairs import Columns, Pairs, read_pairs
from mgcnn.datamodules.pairs import PairDataModule
from mgcnn.errors import InputError
from mgcnn.task import TaskKind


class PairFiles(PairDataModule):
    """Labelled pairs from your own files or Hugging Face data sets.

    Args:
        train: The training pairs.
        val: The validation pairs. Without them, part of `train` is held out.
        test: Pairs that the best model is scored on once.
        task: What the labels mean: yes or no, named classes, relevance within a group, or a graded score.
        text_a: The first text's column, by name or position from 1. Usual names are found without it.
        text_b: The second text's column.
        label: The label's column.
        group: The column that names a row's group. Without one, ranking groups rows by their first text.
        positive: The label of the positive class, where its spelling doesn't tell.
        val_fraction: The share of `train` held out if there is no `val`. Of a huge file, less is taken.
        split_seed: Seeds that choice alone, so that runs with different seeds are validated alike.
        batch_size: Pairs in a training batch of one process; groups, when ranking.
        max_group_size: A larger ranking group trains on a new sample of this many candidates each epoch.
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
    ) -> None:
        super().__init__(
            task,
            batch_size,
            positive=None if positive is None else str(positive),
            val_fraction=val_fraction,
            split_seed=split_seed,
            max_group_size=max_group_size,
        )
        self.sources = {"train": train, "val": val, "test": test}
        self.columns = Columns(text_a=text_a, text_b=text_b, label=label, group=group)

    def read_splits(self) -> dict[str, Pairs]:
        if not self.sources["train"]:
            raise InputError(
                "No training data. Name a file of labelled pairs with --data.train, as in "
                "`--data.train pairs.csv`, with the columns text_a, text_b and label."
            )
        return {
            name: read_pairs(path, self.columns, self.kind) for name, path in self.sources.items() if path
        }
