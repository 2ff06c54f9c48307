"""The corpora of the benchmarks, from the folder that MGCNN_DATA names.

    python -m benchmarks.corpora FOLDER    # writes PAWS's train.tsv, val.tsv and test.tsv, for `mgcnn fit`

MGCNN_DATA holds msrp/, sick/, stsb/, reuters21578/ and paws/ (PAWS-Wiki's dev.tsv and test.tsv).
"""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path

from benchmarks.processes import data_folder
from mgcnn.datamodules import MSRP, SICK, STSB, Coherence, PairDataModule, PairFiles

CORPORA = ("msrp", "sick", "paws", "stsb", "coherence")
# PAWS stands for a user's own small file: most of its dev set is trained on, and the rest validates.
PAWS_TRAINING_PAIRS = 7000


def write_paws(folder: Path) -> dict[str, Path]:
    header, *dev = (data_folder() / "paws/dev.tsv").read_bytes().splitlines(keepends=True)
    contents = {
        "train": b"".join([header, *dev[:PAWS_TRAINING_PAIRS]]),
        "val": b"".join([header, *dev[PAWS_TRAINING_PAIRS:]]),
        "test": (data_folder() / "paws/test.tsv").read_bytes(),
    }
    folder.mkdir(parents=True, exist_ok=True)
    paths = {split: folder / f"{split}.tsv" for split in contents}
    for split, path in paths.items():
        path.write_bytes(contents[split])
    return paths


def load_corpus(name: str) -> PairDataModule:
    """The corpus's datamodule, with its `task` and `splits` read."""
    with tempfile.TemporaryDirectory() as scratch:
        data = _datamodule(name, Path(scratch))
        data.setup()
    return data


def _datamodule(name: str, scratch: Path) -> PairDataModule:
    if name == "paws":
        paths = write_paws(scratch)
        return PairFiles(str(paths["train"]), str(paths["val"]), str(paths["test"]))
    if name == "coherence":
        return Coherence(str(data_folder() / "reuters21578"), every_comma=True)
    named: dict[str, Callable[[str], PairDataModule]] = {"msrp": MSRP, "sick": SICK, "stsb": STSB}
    return named[name](str(data_folder() / name))


def main() -> None:
    parser = argparse.ArgumentParser(description="Write the benchmarks' splits of PAWS.")
    parser.add_argument("folder", type=Path)
    for path in write_paws(parser.parse_args().folder).values():
        print(path)


if __name__ == "__main__":
    main()
