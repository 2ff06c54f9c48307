"""The Semantic Textual Similarity Benchmark (Cer et al. 2017)."""

import logging
from dataclasses import replace
from typing import Any

from mgcnn.data.pairs import Pairs
from mgcnn.datamodules.corpora.sources import corpus_folder, download_glue, read_files, read_glue_copy
from mgcnn.datamodules.pairs import PairDataModule

log = logging.getLogger(__name__)

_FILES = {"train": "stsb-en-train.csv", "val": "stsb-en-dev.csv", "test": "stsb-en-test.csv"}
_LABELLED_IN_GLUE = ("train", "val")


class STSB(PairDataModule):
    """Similarity from 0 to 5: 5,749 training, 1,500 validation and 1,379 test pairs.

    Args:
        root: A folder with stsb-en-train.csv, stsb-en-dev.csv and stsb-en-test.csv, or with GLUE's Parquet
            files. Without it, GLUE's copy is downloaded. GLUE withholds the test labels.
        batch_size: Pairs in a training batch of one process.
    """

    def __init__(self, root: str | None = None, batch_size: int = 32, **kwargs: Any) -> None:
        super().__init__("similarity", batch_size, **kwargs)
        self.root = root

    def read_splits(self) -> dict[str, Pairs]:
        if self.root is None:
            splits = download_glue("stsb", _LABELLED_IN_GLUE)
        else:
            folder, columns = corpus_folder(self.root), replace(self.columns, text_a=1, text_b=2, label=3)
            splits = read_glue_copy(folder, "stsb", _LABELLED_IN_GLUE) or read_files(folder, _FILES, columns)
        if "test" not in splits:
            log.warning(
                "GLUE withholds STS-B's test labels. For test metrics, set `data.root` to a folder with %s.",
                ", ".join(_FILES.values()),
            )
        return splits
