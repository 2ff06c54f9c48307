"""The sample that ships with the package."""

from importlib.resources import as_file, files

from mgcnn.data.holdout import hold_out
from mgcnn.data.pairs import Pairs, read_pairs
from mgcnn.datamodules.pairs import PairDataModule
from mgcnn.task import Task

_TEST_FRACTION = 0.15


class Quickstart(PairDataModule):
    """A few hundred paraphrases and non-paraphrases, model-written and model-labelled.

    They show that everything runs, with no download. They are too few and too easy to measure a model by.

    Args:
        batch_size: Pairs in a training batch of one process.
    """

    def __init__(self, batch_size: int = 16) -> None:
        super().__init__("binary", batch_size, val_fraction=0.15)

    def read_splits(self) -> dict[str, Pairs]:
        with as_file(files("mgcnn.datamodules.corpora") / "quickstart.tsv") as path:
            pairs = read_pairs(path)
        train, test = hold_out(pairs, Task.infer(pairs, self.kind), _TEST_FRACTION, self.split_seed)
        return {"train": train, "test": test}
