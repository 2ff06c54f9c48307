"""The index folder: JSON and plain arrays, each with its checksum. No pickle, and no path to elsewhere."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mgcnn import __version__
from mgcnn.cache import checksum
from mgcnn.files.folders import read_config, reading, replace_folder, require_config, require_replaceable
from mgcnn.search.approximate import ApproximateNeighbours
from mgcnn.search.letters import BUCKETS, Letters
from mgcnn.search.meaning import KINDS
from mgcnn.search.rows import Rows
from mgcnn.search.similarity import Encoded, Similarity

FORMAT_VERSION = 1
CONFIG = "index.json"


@dataclass
class SavedIndex:
    rows: Rows
    similarity: Similarity
    entries: Encoded
    approximate: ApproximateNeighbours | None = None
    text_columns: list[str] = field(default_factory=list)  # the --text that it was built with


def check_output(folder: Path) -> None:
    """Refuse a place where saving would fail, or would destroy anything but an earlier index."""
    require_replaceable(folder, _own_files, "index")


def save_index(index: SavedIndex, folder: Path) -> None:
    check_output(folder)
    letters = index.similarity.letters

    def fill(draft: Path) -> None:
        with (draft / "rows.jsonl").open("w", encoding="ascii") as file:
            rows = zip(index.rows.texts, *index.rows.columns.values(), strict=True)
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
        np.save(draft / "entries.npy", index.rows.entries)
        np.save(draft / "meanings.npy", index.entries.meanings)
        buckets = np.flatnonzero(letters.frequencies)
        np.save(draft / "letters.npy", np.stack([buckets, letters.frequencies[buckets]]).astype(np.int32))
        index.similarity.meaning.save(draft)
        if index.approximate is not None:
            index.approximate.save(draft)
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        config = {
            "format_version": FORMAT_VERSION,
            "mgcnn_version": __version__,
            "meaning": index.similarity.meaning.kind,
            "letters": {"weight": index.similarity.weight, "texts": letters.texts},
            "approximate": index.approximate is not None,
            "columns": list(index.rows.columns),
            "text_columns": index.text_columns,
            "sha256": {path.relative_to(draft).as_posix(): checksum(path) for path in files},
        }
        (draft / CONFIG).write_text(json.dumps(config, indent=2) + "\n", encoding="ascii")

    replace_folder(folder, fill)


def load_index(folder: str | os.PathLike[str], device: str = "cpu") -> SavedIndex:
    folder = Path(folder).expanduser()
    require_config(folder / CONFIG, "an index", "index")
    with reading(folder, "", "Copy the index again, or build it again."):
        return _read(folder, _checked_config(folder), device)


def _checked_config(folder: Path) -> dict[str, Any]:
    config = read_config(folder / CONFIG, "index", FORMAT_VERSION)
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    for name, expected in config["sha256"].items():
        if name not in present or checksum(folder / name) != expected:
            raise ValueError(f"{name} is missing, or its checksum differs from the one in {CONFIG}")
    if not 0 <= config["letters"]["weight"] <= 1 or not 0 <= config["letters"]["texts"] < 1 << 32:
        raise ValueError(f"the letters in {CONFIG} are out of range")
    return config


def _read(folder: Path, config: dict[str, Any], device: str) -> SavedIndex:
    cells: list[list[str]] = [[] for _ in range(1 + len(config["columns"]))]
    with (folder / "rows.jsonl").open(encoding="ascii") as file:
        for row in map(json.loads, file):
            for column, cell in zip(cells, row, strict=True):
                column.append(row[0] if cell == row[0] else cell)  # one string, not two equal ones
    rows = Rows(
        cells[0], np.load(folder / "entries.npy"), dict(zip(config["columns"], cells[1:], strict=True))
    )
    buckets, counts = np.load(folder / "letters.npy")
    letters = Letters(np.bincount(buckets, counts, BUCKETS), config["letters"]["texts"])
    meaning = KINDS[config["meaning"]].load(folder, device)
    similarity = Similarity(meaning, letters, config["letters"]["weight"])
    entries = Encoded(rows.distinct(), np.load(folder / "meanings.npy"))
    if len(rows.entries) != len(rows.texts) or entries.meanings.shape != (len(entries), meaning.width):
        raise ValueError("its arrays don't fit its rows")
    approximate = ApproximateNeighbours.load(folder, similarity, entries) if config["approximate"] else None
    return SavedIndex(rows, similarity, entries, approximate, list(map(str, config["text_columns"])))


def _own_files(folder: Path) -> list[str]:
    names = json.loads((folder / CONFIG).read_bytes())["sha256"]
    return [CONFIG, *(name.partition("/")[0] for name in names)]
