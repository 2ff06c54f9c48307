"""SICK: Sentences Involving Compositional Knowledge (Marelli et al. 2014)."""

from dataclasses import replace
from typing import Any

from mgcnn.data.pairs import Pairs
from mgcnn.datamodules.corpora.sources import corpus_folder, read_files
from mgcnn.datamodules.pairs import PairDataModule
from mgcnn.errors import InputError

_FILES = {"train": "SICK_train.txt", "val": "SICK_trial.txt", "test": "SICK_test_annotated.txt"}


class SICK(PairDataModule):
    """Entailment, contradiction or neither: 4,500 training, 500 validation and 4,927 test pairs.

    Args:
        root: A folder with SemEval-2014's SICK_train.txt, SICK_trial.txt and SICK_test_annotated.txt.
        batch_size: Pairs in a training batch of one process.
    """

    def __init__(self, root: str | None = None, batch_size: int = 32, **kwargs: Any) -> None:
        super().__init__("classes", batch_size, **kwargs)
        self.root = root

    def read_splits(self) -> dict[str, Pairs]:
        if self.root is None:
            raise InputError(
                f"SICK isn't downloaded for you. Put {', '.join(_FILES.values())} from SemEval-2014 task 1 "
                "in a folder, and name it as `data.root`."
            )
        columns = replace(self.columns, text_a="sentence_A", text_b="sentence_B", label="entailment_judgment")
        return read_files(corpus_folder(self.root), _FILES, columns)
