"""The index folder: JSON and plain arrays, each with its checksum. No pickle, and no path to elsewhere."""

import json
import logging
import os
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from mgcnn import __version__
from mgcnn.cache import checksum
from mgcnn.files.folders import (
    locked,
    read_config,
    reading,
    replace_folder,
    require_config,
    require_replaceable,
)
from mgcnn.search.approximate import ApproximateNeighbours
from mgcnn.search.embedders import EMBEDDERS, Embedder, TransformerEmbedder
from mgcnn.search.ngrams import BUCKETS, CharNgrams
from mgcnn.search.passages import Passages
from mgcnn.search.rows import IndexedRows
from mgcnn.search.similarity import EmbeddedTexts, Similarity

logger = logging.getLogger(__name__)

FORMAT_VERSION = 2
CONFIG = "index.json"
# The files of every format, by which an index with a damaged config is known.
_ALWAYS = CONFIG, "rows.jsonl", "entries.npy"
_ARRAYS = "passages embeddings shares ngrams table centre axes centroids codes cells meanings letters"
_SOMETIMES = (
    *(f"{name}.npy" for name in _ARRAYS.split()),
    "tokenizer.model",
    "transformer",
    "neighbours.faiss",
)


@dataclass
class IndexContents:
    rows: IndexedRows
    similarity: Similarity
    passages: Passages  # of the entries
    embedded: EmbeddedTexts  # the passages
    approximate: ApproximateNeighbours | None = None
    text_columns: list[str] = field(default_factory=list)  # the --text that it was built with


def check_output(folder: Path) -> None:
    """Refuse a place where saving would fail, or would destroy anything but an earlier index."""
    require_replaceable(folder, _own_files, "index", _ALWAYS, _SOMETIMES)


def updating(folder: Path) -> AbstractContextManager[None]:
    """Hold this from loading an index to saving it again, or another process's rows may be lost."""
    target = folder.expanduser().resolve()
    return locked(target.with_name(f".{target.name}.lock"), f"adding to {folder}")


def save_index(index: IndexContents, folder: Path) -> None:
    check_output(folder)
    ngrams = index.similarity.ngrams

    def fill(draft: Path) -> None:
        with (draft / "rows.jsonl").open("w", encoding="ascii") as file:
            rows = zip(index.rows.texts, *index.rows.columns.values(), strict=True)
            file.writelines(f"{json.dumps(row)}\n" for row in rows)
        np.save(draft / "entries.npy", index.rows.entries)
        np.save(draft / "embeddings.npy", index.embedded.embeddings)
        np.save(draft / "shares.npy", index.embedded.shares)
        if not index.passages.are_whole:
            np.save(draft / "passages.npy", index.passages.spans)
        buckets = np.flatnonzero(ngrams.frequencies)
        np.save(draft / "ngrams.npy", np.stack([buckets, ngrams.frequencies[buckets]]).astype(np.int32))
        index.similarity.embedder.save(draft)
        if index.approximate is not None:
            index.approximate.save(draft)
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        config = {
            "format_version": FORMAT_VERSION,
            "mgcnn_version": __version__,
            "embedder": index.similarity.embedder.kind,
            "ngrams": {"share": index.similarity.ngram_share, "texts": ngrams.texts},
            "approximate": index.approximate is not None,
            "columns": list(index.rows.columns),
            "text_columns": index.text_columns,
            "sha256": {path.relative_to(draft).as_posix(): checksum(path) for path in files},
        }
        (draft / CONFIG).write_text(json.dumps(config, indent=2) + "\n", encoding="ascii")

    replace_folder(folder, fill)


def load_index(folder: str | os.PathLike[str], device: str = "cpu") -> IndexContents:
    folder = Path(folder).expanduser()
    require_config(folder / CONFIG, "an index", "index")
    with reading(folder, "", "Copy the index again, or build it again."):
        config = _checked_config(folder)
        return (_rebuild_format_1 if config["format_version"] == 1 else _read)(folder, config, device)


def _checked_config(folder: Path) -> dict[str, Any]:
    config = read_config(folder / CONFIG, "index", FORMAT_VERSION)
    present = {path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file()}
    for name, expected in config["sha256"].items():
        if name not in present or checksum(folder / name) != expected:
            raise ValueError(f"{name} is missing, or its checksum differs from the one in {CONFIG}")
    if config["format_version"] == 1:
        config["embedder"] = config["meaning"]
        config["ngrams"] = {"share": config["letters"]["weight"], "texts": config["letters"]["texts"]}
    if not 0 <= config["ngrams"]["share"] <= 1 or not 0 <= config["ngrams"]["texts"] < 1 << 32:
        raise ValueError(f"a number in {CONFIG} is out of range")
    return config


def _read(folder: Path, config: dict[str, Any], device: str) -> IndexContents:
    texts, columns = _read_rows(folder, config["columns"])
    rows = IndexedRows(texts, np.load(folder / "entries.npy"), columns)
    buckets, counts = np.load(folder / "ngrams.npy")
    ngrams = CharNgrams(np.bincount(buckets, counts, BUCKETS), config["ngrams"]["texts"])
    embedder = EMBEDDERS[config["embedder"]].load(folder, device)
    similarity = Similarity(embedder, ngrams, config["ngrams"]["share"])
    distinct, is_cut = rows.distinct(), "passages.npy" in config["sha256"]
    passages = Passages(np.load(folder / "passages.npy")) if is_cut else Passages.whole(distinct)
    embedded = EmbeddedTexts(
        passages.texts(distinct), np.load(folder / "embeddings.npy"), np.load(folder / "shares.npy")
    )
    if len(rows.entries) != len(texts) or embedded.embeddings.shape != (len(embedded), embedder.width):
        raise ValueError("its arrays don't fit its rows")
    approximate = ApproximateNeighbours.load(folder, similarity, embedded) if config["approximate"] else None
    return IndexContents(
        rows, similarity, passages, embedded, approximate, [*map(str, config["text_columns"])]
    )


def _rebuild_format_1(folder: Path, config: dict[str, Any], device: str) -> IndexContents:
    """Its arrays drop signs and word order, so only its rows, its model and its settings are used."""
    logger.info(
        "%s is in an older format, and is rebuilt in memory. `mgcnn index %s --output %s` keeps the result.",
        *[folder] * 3,
    )
    rows = IndexedRows().extended(*_read_rows(folder, config["columns"]))
    distinct = rows.distinct()
    passages = Passages.of(distinct)
    texts = passages.texts(distinct)
    if config["embedder"] == "transformer":
        embedder: Embedder = TransformerEmbedder.fit(folder / "transformer", texts, device)
    else:
        embedder = EMBEDDERS[config["embedder"]].load(folder, device)
    if np.load(folder / "meanings.npy", mmap_mode="r").shape[1] != embedder.width:
        raise ValueError("its arrays don't fit its model")
    similarity = Similarity.fit(embedder, texts, config["ngrams"]["share"])
    embedded = similarity.embed(texts, "Reading the texts")
    return IndexContents(rows, similarity, passages, embedded, None, [*map(str, config["text_columns"])])


def _read_rows(folder: Path, names: list[str]) -> tuple[list[str], dict[str, list[str]]]:
    cells: list[list[str]] = [[] for _ in range(1 + len(names))]
    with (folder / "rows.jsonl").open(encoding="ascii") as file:
        for row in map(json.loads, file):
            for column, cell in zip(cells, row, strict=True):
                column.append(row[0] if cell == row[0] else cell)  # one string, not two equal ones
    return cells[0], dict(zip(names, cells[1:], strict=True))


def _own_files(folder: Path) -> list[str]:
    names = json.loads((folder / CONFIG).read_bytes())["sha256"]
    return [CONFIG, *(name.partition("/")[0] for name in names)]
