"""Stored folders: writing one whole or not at all without destroying a user's files, and reading one."""

import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mgcnn.errors import InputError

# What reading raises when a file doesn't hold what it should.
_DAMAGE = OSError, EOFError, ValueError, ArithmeticError, LookupError, TypeError, AttributeError, RuntimeError


def require_replaceable(folder: Path, own_files: Callable[[Path], list[str]], kind: str) -> None:
    """`folder` must be new, empty, or hold only the files that an earlier `kind` there lists as its own."""
    cure = "Choose another --output."
    target = folder.expanduser().resolve()
    if target == Path.cwd() or os.path.ismount(target):
        raise InputError(
            f"{folder} is the working folder or a mount point. Give --output a folder inside it."
        )
    parent = next(parent for parent in target.parents if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {folder}: {parent} is not a writable folder. {cure}")
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"{folder} is a file, not a folder. {cure}")
    try:
        own = set(own_files(target))
    except (OSError, ValueError, KeyError, TypeError):
        own = set()
    if strangers := sorted({path.name for path in target.iterdir()} - own - {".DS_Store"}):
        what = f"holds {strangers[0]}, which is not part of the {kind}" if own else f"is not an mgcnn {kind}"
        raise InputError(f"{folder} {what}, so it will not be replaced. {cure}")


def replace_folder(folder: Path, fill: Callable[[Path], None]) -> None:
    """Let `fill` write a draft beside `folder`, then put the draft in its place."""
    target = folder.expanduser().resolve()
    draft, previous = (
        target.with_name(f".{target.name}.{uuid.uuid4().hex[:8]}.{end}") for end in ("new", "old")
    )
    try:
        draft.mkdir(parents=True)
        fill(draft)
        for path in draft.rglob("*"):
            if path.is_file():
                with path.open("rb+") as file:
                    os.fsync(file.fileno())
        if target.exists():
            target.rename(previous)
        draft.rename(target)
    except OSError as error:
        raise InputError(
            f"cannot write {folder}: {error}. Free some space, or choose another --output."
        ) from error
    finally:
        if previous.exists() and not target.exists():
            previous.rename(target)
        shutil.rmtree(draft, ignore_errors=True)
        shutil.rmtree(previous, ignore_errors=True)


def require_config(path: Path, kind: str, command: str) -> None:
    """`path` is the file that makes its folder `kind`, such as "an index"."""
    if not path.is_file():
        problem = f"it has no {path.name}" if path.parent.is_dir() else "there is no such folder"
        raise InputError(f"{path.parent} is not {kind}: {problem}. Give the --output of `mgcnn {command}`.")


def read_config(path: Path, kind: str, latest_version: int) -> dict[str, Any]:
    config = json.loads(path.read_bytes())
    if config["format_version"] > latest_version:
        raise InputError(
            f"the {kind} has format version {config['format_version']}, and this release reads up to "
            f"{latest_version}. Upgrade mgcnn."
        )
    return config


@contextmanager
def reading(folder: Path, name: str, cure: str, *more: type[Exception]) -> Iterator[Path]:
    """Whatever goes wrong with the file `name`, or with the whole folder if that is empty, is named."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *more)
    try:
        yield folder / name
    except InputError as error:
        raise InputError(f"{folder}: {error}") from error
    except damage as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"{folder / name} is damaged ({reason}). {cure}") from error
