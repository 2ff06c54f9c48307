"""The sample that ships with the package."""

from pathlib import Path
from typing import Any

from mgcnn.data.pairs import Pairs, read_pairs
from mgcnn.datamodules.pairs import PairDataModule


class Quickstart(PairDataModule):
    """Pairs that share most of their words whether they match or not, model-written and model-labelled.

    A phrase is replaced by one of the same or the opposite meaning, a phrase is moved, or two roles are
    swapped. Each sentence occurs in one split only, in all its forms. The replaced phrases recur in every
    split, since nothing else could teach them. The sample shows the workflow, and measures no model.

    Args:
        batch_size: Pairs in a training batch of one process.
    """

    def __init__(self, batch_size: int = 16, **kwargs: Any) -> None:
        super().__init__("binary", batch_size, **kwargs)

    def read_splits(self) -> dict[str, Pairs]:
        folder = Path(__file__).parent
        return {name: read_pairs(folder / f"quickstart-{name}.tsv") for name in ("train", "val", "test")}
