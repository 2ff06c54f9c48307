"""The Microsoft Research Paraphrase Corpus (Dolan, Quirk and Brockett)."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Any

from mgcnn.data.pairs import Columns, Pairs, read_pairs
from mgcnn.datamodules.corpora.sources import corpus_folder, download_glue, read_files, read_glue_copy
from mgcnn.datamodules.pairs import PairDataModule
from mgcnn.errors import InputError

log = logging.getLogger(__name__)

_FILES = {"train": "msr_paraphrase_train.txt", "test": "msr_paraphrase_test.txt"}
_SPLITS = ("train", "val", "test")


class MSRP(PairDataModule):
    """Paraphrases in news: 3,668 training, 408 validation and 1,725 test pairs.

    Args:
        root: A folder with msr_paraphrase_train.txt, msr_paraphrase_test.txt and, to validate on GLUE's
            pairs, dev_ids.tsv; or with GLUE's Parquet files. Without it, GLUE's copy is downloaded.
        batch_size: Pairs in a training batch of one process.
    """

    def __init__(self, root: str | None = None, batch_size: int = 32, **kwargs: Any) -> None:
        super().__init__("binary", batch_size, **kwargs)
        self.root = root

    def read_splits(self) -> dict[str, Pairs]:
        if self.root is None:
            return download_glue("mrpc", _SPLITS)
        folder = corpus_folder(self.root)
        columns = replace(self.columns, text_a="#1 String", text_b="#2 String", label="Quality")
        return read_glue_copy(folder, "mrpc", _SPLITS) or _read_original(folder, columns)


def _read_original(folder: Path, columns: Columns) -> dict[str, Pairs]:
    splits = read_files(folder, _FILES, columns)
    listing = folder / "dev_ids.tsv"
    if not listing.is_file():
        log.warning("%s is absent, so the validation pairs are not GLUE's.", listing)
        return splits
    pairs = splits["train"]
    ids = read_pairs(folder / _FILES["train"], replace(columns, text_a="#1 ID", text_b="#2 ID"))
    listed = _listed_lines(listing, ids)
    assert pairs.lines is not None
    return splits | {
        "train": pairs.select([row for row, line in enumerate(pairs.lines) if line not in listed]),
        "val": pairs.select([row for row, line in enumerate(pairs.lines) if line in listed]),
    }


def _listed_lines(listing: Path, ids: Pairs) -> set[int]:
    """The lines of the training file whose two sentence `ids` stand on a line of `listing`."""
    assert ids.lines is not None
    line_of = {(a, b): line for a, b, line in zip(ids.text_a, ids.text_b, ids.lines, strict=True)}
    cure = "Mend the file, or remove it to validate on a random part of the training pairs."
    listed = set()
    for number, entry in enumerate(listing.read_text("utf-8-sig", errors="replace").splitlines(), start=1):
        match entry.split():
            case []:
                continue
            case [a, b] if (a, b) in line_of:
                listed.add(line_of[a, b])
            case _:
                raise InputError(f"{listing}, line {number}: not the two ids of a training pair. {cure}")
    if not 0 < len(listed) < len(ids):
        raise InputError(f"{listing} must name some of the training pairs, but not all. {cure}")
    return listed
