"""A saved linker: the reference and what was learned, as JSON and plain arrays. It is an MLflow model too."""

import json
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from mgcnn import __version__
from mgcnn.cache import checksum
from mgcnn.errors import InputError
from mgcnn.files.display import listed
from mgcnn.files.folders import read_config, reading, replace_folder, require_replaceable
from mgcnn.files.tables.records import plain_name
from mgcnn.inference.matcher import Matcher
from mgcnn.records.comparisons import Comparer, Side
from mgcnn.records.encoding import Rarity, Records
from mgcnn.records.fields import Field
from mgcnn.records.link_model import LinkModel
from mgcnn.records.links import Links
from mgcnn.records.regression import Correction
from mgcnn.records.scoring import LinkScoring
from mgcnn.records.tables import InputTable
from mgcnn.search.embedders import EMBEDDERS
from mgcnn.search.rescoring import Rescorer

FORMAT_VERSION = 1
CONFIG = "linker.json"
_ALWAYS = CONFIG, "reference.json", "arrays.npz"
_SOMETIMES = (
    "*.npy",
    "*.yaml",
    "MLmodel",
    "code.zip",
    "requirements.txt",
    "tokenizer.model",
    "transformer",
    "matcher",
)


@dataclass
class Linker:
    """A row's result doesn't depend on the rows that it is linked beside."""

    comparer: Comparer
    reference: Side
    model: LinkModel
    correction: Correction | None
    threshold: float
    exact: bool

    @classmethod
    def load(cls, folder: Path, device: str = "cpu", trust_code: bool = False) -> Self:
        folder = folder.expanduser()
        with reading(folder, "", "Copy the folder again, or save it again."):
            config = read_config(folder / CONFIG, "linker", FORMAT_VERSION)
            for name, expected in config["sha256"].items():
                if checksum(folder / name) != expected:
                    raise ValueError(f"the checksum of {name} differs from the one in {CONFIG}")
            fields = [Field(**field | {"day_first": tuple(field["day_first"])}) for field in config["fields"]]
            stored = json.loads((folder / "reference.json").read_bytes())
            cells = stored["cells"]
            evidence = {
                name: cells[name] if column is None else column for name, column in stored["evidence"].items()
            }
            records = Records.of(InputTable(str(folder), cells, evidence, stored["rows"]), fields, 0)
            with np.load(folder / "arrays.npz") as file:
                arrays = dict(file)
            rarities = [
                Rarity.from_counts(arrays[f"counts_{i}"], *sizes)
                for i, sizes in enumerate(config["rarities"])
            ]
            embedder, rescorer = EMBEDDERS[config["embedder"]].load(folder, device), None
            if config["matcher"]:
                matcher = Matcher.load(folder / "matcher", device=device, trust_code=trust_code)
                rescorer = Rescorer(matcher, records.spellings)
            comparer = Comparer("link", fields, rarities, embedder, config["ngram_share"], rescorer)
            model = LinkModel(*(arrays[name] for name in ("means", "ranking", "weights", "rivals")))
            correction = Correction(*arrays["correction"]) if "correction" in arrays else None
            return cls(
                comparer, comparer.side(records), model, correction, config["threshold"], config["exact"]
            )

    @property
    def columns(self) -> list[str]:
        """Those that the right table had."""
        return [field.right for field in self.comparer.fields if field.right is not None]

    def link(self, table: InputTable, threshold: float | None = None, one_to_one: bool = False) -> Links:
        if len(self.columns) > 1:  # a column called text doesn't stand for them all
            table = replace(table, evidence=table.cells)
        fields = [replace(field, right=self._column(field, table)) for field in self.comparer.fields]
        comparer = replace(self.comparer, fields=fields)
        right = comparer.side(Records.of(table, fields, 1))
        scoring = LinkScoring(comparer, self.reference, right, self.exact, self.model)
        return Links(scoring, threshold or self.threshold, one_to_one, self.correction)

    def _column(self, field: Field, table: InputTable) -> str | None:
        if field.right is None or not table.rows:
            return field.right
        if len(self.columns) == len(table.evidence) == 1:
            return next(iter(table.evidence))
        names = {plain_name(name): name for name in table.evidence} | {name: name for name in table.evidence}
        for wanted in (field.right, plain_name(field.right), plain_name(field.left or field.right)):
            if wanted in names:
                return names[wanted]
        raise InputError(
            f"{table.name} has no column {field.right!r}. This linker compares {listed(self.columns)}, "
            "so rename a column or add an empty one."
        )


def is_linker(folder: Path) -> bool:
    return (folder.expanduser() / CONFIG).is_file()


def check_output(folder: Path) -> None:
    """Refuse a place where saving would fail, or would destroy anything but an earlier linker."""
    require_replaceable(
        folder, lambda old: json.loads((old / CONFIG).read_bytes())["files"], "linker", _ALWAYS, _SOMETIMES
    )


def save_linker(scoring: LinkScoring, correction: Correction | None, threshold: float, folder: Path) -> None:
    from mgcnn.records.pyfunc import write_mlflow_model

    check_output(folder)
    comparer, table = scoring.comparer, scoring.left.records.table

    def fill(draft: Path) -> None:
        # A column of evidence that is one of the table's own isn't written twice.
        evidence = {
            name: None if table.cells.get(name) is cells else cells for name, cells in table.evidence.items()
        }
        with (draft / "reference.json").open("w", encoding="ascii") as file:
            json.dump({"rows": table.rows, "cells": table.cells, "evidence": evidence}, file)
        arrays: dict[str, Any] = asdict(scoring.model) | {
            f"counts_{i}": rarity.counts() for i, rarity in enumerate(comparer.rarities)
        }
        if correction is not None:
            arrays["correction"] = np.stack([correction.centre, correction.weights])
        np.savez_compressed(draft / "arrays.npz", **arrays)
        comparer.embedder.save(draft)
        files = sorted(path for path in draft.rglob("*") if path.is_file())
        if comparer.rescorer is not None:
            comparer.rescorer.matcher.save(draft / "matcher")
        write_mlflow_model(draft)
        config = {
            "format_version": FORMAT_VERSION,
            "mgcnn_version": __version__,
            "fields": [asdict(field) for field in comparer.fields],
            "rarities": [rarity.sizes for rarity in comparer.rarities],
            "embedder": comparer.embedder.kind,
            "ngram_share": comparer.ngram_share,
            "matcher": comparer.rescorer is not None,
            "threshold": threshold,
            "exact": scoring.exact,
            "files": [CONFIG, *sorted(path.name for path in draft.iterdir())],
            "sha256": {path.relative_to(draft).as_posix(): checksum(path) for path in files},
        }
        (draft / CONFIG).write_text(json.dumps(config, indent=2) + "\n", encoding="ascii")

    replace_folder(folder, fill, "Free some space, or choose another --save.")
