"""The clause task as pair files, in a folder that may hold the user's other work."""

import json
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mgcnn.cache import checksum
from mgcnn.data.clauses.construction import Clauses, ClauseTask
from mgcnn.errors import InputError
from mgcnn.files.folders import draft_beside

_NAMES = ("train.jsonl", "val.jsonl", "test.jsonl", "train.txt")
_CHECKSUMS = ".mgcnn-clauses"  # tells the files of an earlier run from any others of the same names


def check_output(folder: Path) -> None:
    """Refuse to replace a file unless an earlier run wrote it and it hasn't changed since."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Give --output a folder.")
    checksums = folder / _CHECKSUMS
    ours = checksums.read_text(errors="replace").split() if checksums.is_file() else []
    for path in (folder / name for name in _NAMES):
        if path.exists() and not (path.is_file() and checksum(path) in ours):
            raise InputError(f"{path} would be overwritten. Move it, or choose another --output.")


def write_clause_files(task: ClauseTask, folder: Path, negatives: int, seed: int) -> None:
    contents = {
        f"{split}.jsonl": _rows(task.splits[split], candidates, split)
        for split, candidates in task.candidates(negatives, seed).items()
    }
    contents["train.txt"] = ("\n".join(sentences) + "\n\n" for sentences in task.training_text() if sentences)
    try:
        with draft_beside(folder / _NAMES[0]) as draft:
            for name, lines in contents.items():
                with (draft / name).open("w", encoding="utf-8", newline="\n") as file:
                    file.writelines(lines)
            with (folder / _CHECKSUMS).open("a") as file:
                file.writelines(checksum(draft / name) + "\n" for name in contents)
            for name in contents:
                (draft / name).replace(folder / name)
    except OSError as error:
        raise InputError(f"can't write to {folder} ({error.strerror}). Choose another --output.") from error


def _rows(clauses: Clauses, candidates: np.ndarray, split: str) -> Iterator[str]:
    for sentence, offered in enumerate(candidates):
        for candidate in offered:
            row = {
                "text_a": clauses.first[sentence],
                "text_b": clauses.second[candidate],
                "label": int(candidate == sentence),
                "group": f"{split}-{sentence}",
            }
            yield json.dumps(row, ensure_ascii=False) + "\n"
