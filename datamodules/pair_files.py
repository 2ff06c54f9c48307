"""The user's own labelled pairs."""

from dataclasses import replace
from typing import Any

from mgcnn.data.pairs import Pairs, read_pairs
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
        batch_size: Pairs in a training batch of one process; groups, when ranking.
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
        batch_size: int = 32,
        **kwargs: Any,
    ) -> None:
        super().__init__(task, batch_size, **kwargs)
        self.sources: dict[str, Any] = {"train": train, "val": val, "test": test}
        self.columns = replace(self.columns, text_a=text_a, text_b=text_b, label=label, group=group)

    def read_splits(self) -> dict[str, Pairs]:
        # A source may be a DataFrame, which has no truth value.
        given = {name: s for name, s in self.sources.items() if (s if isinstance(s, str) else s is not None)}
        if "train" not in given:
            raise InputError(
                "No training data. Name a file of labelled pairs as `data.train`, "
                "with the columns text_a, text_b and label."
            )
        return {
            name: read_pairs(source, self.columns, self.kind, positives=True, name=name)
            for name, source in given.items()
        }
