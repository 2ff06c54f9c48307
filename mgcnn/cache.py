"""A cache of folders that are built once, however many processes ask together."""

import hashlib
import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from mgcnn.errors import InputError
from mgcnn.files.folders import locked, replace_folder

_CHECKSUMS = ".checksums"
_CURE = "Free some space, or set MGCNN_CACHE to a writable folder."


def cache_root() -> Path:
    if chosen := os.environ.get("MGCNN_CACHE"):
        return Path(chosen).expanduser()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "mgcnn"


def digest(*parts: object) -> str:
    """A short, stable name for plain values."""
    return hashlib.sha256(json.dumps(parts, sort_keys=True, default=str).encode()).hexdigest()[:16]


def checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def dataset_revision(name: str) -> str | None:
    """A data set's commit on the Hub or, when that can't be reached, the last one that was seen."""
    from huggingface_hub import dataset_info

    seen = cache_root() / "revisions" / digest(name)
    try:
        revision = dataset_info(name, timeout=10).sha
    except Exception:  # the client's failures share no base class
        return seen.read_text() if seen.is_file() else None
    with suppress(OSError):
        seen.parent.mkdir(parents=True, exist_ok=True)
        seen.write_text(str(revision))
    return revision


def cached_folder(kind: str, key: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills for `key`. It appears whole or not at all, and is rebuilt if damaged."""
    folder = cache_root() / kind / digest(key)
    if _is_whole(folder):
        return folder

    def fill(draft: Path) -> None:
        build(draft)
        sums = {str(path.relative_to(draft)): checksum(path) for path in draft.rglob("*") if path.is_file()}
        (draft / _CHECKSUMS).write_text(json.dumps(sums))

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with locked(folder.with_suffix(".lock"), f"writing {folder}"):
            if not _is_whole(folder):
                replace_folder(folder, fill, _CURE)
    except OSError as error:
        raise InputError(f"cannot write the cache in {cache_root()}: {error}. {_CURE}") from error
    return folder


def _is_whole(folder: Path) -> bool:
    try:
        sums = json.loads((folder / _CHECKSUMS).read_bytes())
        return all(checksum(folder / name) == expected for name, expected in sums.items())
    except (OSError, ValueError, AttributeError):
        return False
