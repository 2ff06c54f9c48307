"""A cache of folders that are built once, however many processes ask together."""

import hashlib
import json
import os
import shutil
from collections.abc import Callable
from pathlib import Path

from mgcnn.errors import InputError

_CHECKSUMS = ".checksums"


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


def cached_folder(kind: str, key: object, build: Callable[[Path], None]) -> Path:
    """The folder that `build` fills for `key`. It appears whole or not at all, and is rebuilt if damaged."""
    folder = cache_root() / kind / digest(key)
    if _is_whole(folder):
        return folder
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_suffix(".lock")):
            if not _is_whole(folder):
                _build(folder, build)
    except OSError as error:
        raise InputError(
            f"can't write the cache in {cache_root()} ({error.strerror or error}). "
            "Free some space, or set MGCNN_CACHE to a writable folder."
        ) from error
    return folder


def _build(folder: Path, build: Callable[[Path], None]) -> None:
    draft = folder.with_suffix(".draft")
    for stale in (folder, draft):  # damaged, or left by a process that was killed
        shutil.rmtree(stale, ignore_errors=True)
    draft.mkdir()
    try:
        build(draft)
        sums = {str(path.relative_to(draft)): checksum(path) for path in draft.rglob("*") if path.is_file()}
        (draft / _CHECKSUMS).write_text(json.dumps(sums))
        draft.rename(folder)
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _is_whole(folder: Path) -> bool:
    try:
        sums = json.loads((folder / _CHECKSUMS).read_bytes())
        return all(checksum(folder / name) == expected for name, expected in sums.items())
    except (OSError, ValueError, AttributeError):
        return False
