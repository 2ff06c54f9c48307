"""Where a named corpus comes from: its own files in a folder, or GLUE."""

from collections.abc import Sequence
from pathlib import Path

from mgcnn.data.pairs import Columns, Pairs, read_pairs
from mgcnn.errors import InputError
from mgcnn.files.hub import load_hub_dataset

GLUE = "nyu-mll/glue"
_GLUE_SPLITS = {"train": "train", "val": "validation", "test": "test"}
_GLUE_COLUMNS = Columns(text_a="sentence1", text_b="sentence2", label="label", no_label="-1")


def corpus_folder(root: str) -> Path:
    folder = Path(root).expanduser()
    if not folder.is_dir():
        problem = "is not a folder" if folder.exists() else "doesn't exist"
        raise InputError(f"{folder} {problem}. Set `data.root` to the folder that holds the corpus's files.")
    return folder


def read_files(folder: Path, files: dict[str, str], columns: Columns) -> dict[str, Pairs]:
    """Read each split from its file in `folder`."""
    if missing := [name for name in files.values() if not (folder / name).is_file()]:
        needed = ", ".join(files.values())
        raise InputError(f"{folder} lacks {', '.join(missing)}. Set `data.root` to a folder with {needed}.")
    return {split: read_pairs(folder / name, columns) for split, name in files.items()}


def download_glue(config: str, splits: Sequence[str]) -> dict[str, Pairs]:
    def download(split: str) -> Pairs:
        cure = "To use a local copy of the corpus, name its folder as `data.root`."
        dataset = load_hub_dataset(GLUE, config, split, cure=cure)
        return read_pairs(dataset, _GLUE_COLUMNS, name=f"{GLUE} ({config}, {split})")

    return {split: download(_GLUE_SPLITS[split]) for split in splits}


def read_glue_copy(folder: Path, config: str, splits: Sequence[str]) -> dict[str, Pairs] | None:
    """GLUE's Parquet files in `folder` or in its subfolder `config`; None if there are none."""
    for place in (folder / config, folder):
        for suffix in ("-00000-of-00001.parquet", ".parquet"):
            if (place / f"train{suffix}").is_file():
                return read_files(
                    place, {split: _GLUE_SPLITS[split] + suffix for split in splits}, _GLUE_COLUMNS
                )
    return None
