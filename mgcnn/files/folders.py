"""Stored folders: writing one whole or not at all without destroying a user's files, and reading one."""

import glob
import json
import logging
import os
import shutil
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from mgcnn.errors import InputError

logger = logging.getLogger(__name__)

# What reading raises when a file doesn't hold what it should.
_DAMAGE = OSError, EOFError, ValueError, ArithmeticError, LookupError, TypeError, AttributeError, RuntimeError
_QUIET_SECONDS = 1  # of waiting for a lock


def require_replaceable(
    folder: Path,
    own_files: Callable[[Path], list[str]],
    kind: str,
    always: Sequence[str] = (),
    sometimes: Sequence[str] = (),
) -> None:
    """`folder` must be new, empty, or hold only the files that an earlier `kind` there lists as its own.

    If that list is damaged, the folder is known by the files that a `kind` has `always`, of which its config
    is the first, and by the glob patterns of those that it has `sometimes`.
    """
    cure = "Choose another --output."
    target = folder.expanduser().resolve()
    if target == Path.cwd() or os.path.ismount(target):
        raise InputError(
            f"{folder} is the working folder or a mount point. Give --output a folder inside it."
        )
    parent = next(parent for parent in target.parents if parent.exists())
    if not parent.is_dir() or not os.access(parent, os.W_OK | os.X_OK):
        raise InputError(f"cannot write {folder}: {parent} is not a writable folder. {cure}")
    clear_abandoned_drafts(target)
    if not target.exists():
        return
    if not target.is_dir():
        raise InputError(f"{folder} is a file, not a folder. {cure}")
    try:
        own = set(own_files(target))
    except (OSError, ValueError, KeyError, TypeError):
        own = _usual_files(target, always, sometimes)
    if strangers := sorted({path.name for path in target.iterdir()} - own - {".DS_Store"}):
        what = f"holds {strangers[0]}, which is not part of the {kind}" if own else f"is not an mgcnn {kind}"
        raise InputError(f"{folder} {what}, so it will not be replaced. {cure}")


def _usual_files(folder: Path, always: Sequence[str], sometimes: Sequence[str]) -> set[str]:
    if not (always and all((folder / name).is_file() for name in always)):
        return set()
    with suppress(ValueError):
        config = json.loads((folder / always[0]).read_bytes())
        if isinstance(config, dict) and config and "mgcnn_version" not in config:
            return set()  # a sound config of another program's
    return {*always, *(path.name for pattern in sometimes for path in folder.glob(pattern))}


def replace_folder(
    folder: Path, fill: Callable[[Path], None], cure: str = "Free some space, or choose another --output."
) -> None:
    """Let `fill` write a draft beside `folder`, then put the draft in its place."""
    target = folder.expanduser().resolve()
    try:
        with draft_beside(target) as draft:
            fill(draft)
            for path in draft.rglob("*"):
                if path.is_file():
                    with path.open("rb+") as file:
                        os.fsync(file.fileno())
            if target.exists():
                target.rename(draft.with_suffix(".old"))
            draft.rename(target)
    except OSError as error:
        raise InputError(f"cannot write {folder}: {error}. {cure}") from error


@contextmanager
def draft_beside(target: Path) -> Iterator[Path]:
    """An empty hidden folder. It is removed afterwards or, if this process is killed, by the next writer."""
    target.parent.mkdir(parents=True, exist_ok=True)
    clear_abandoned_drafts(target)
    draft = target.with_name(f".{target.name}.mgcnn-{uuid.uuid4().hex[:8]}.new")
    with _owning(draft, target):
        draft.mkdir()
        yield draft


def clear_abandoned_drafts(target: Path) -> None:
    """Remove what killed writers left beside `target`, and put back a folder that one had moved aside."""
    for left in list(target.parent.glob(f".{glob.escape(target.name)}.mgcnn-????????.???")):  # .new and .old
        # The lock of a writer that is still running times out.
        with suppress(OSError), _owning(left.with_suffix(".new"), target):
            pass


@contextmanager
def _owning(draft: Path, target: Path) -> Iterator[None]:
    """Holds the draft's lock, which the system frees when a process dies, and ends by cleaning up."""
    from filelock import FileLock

    lock, previous = draft.with_suffix(".lock"), draft.with_suffix(".old")
    with ExitStack() as after_release, FileLock(lock, timeout=0):
        after_release.callback(lock.unlink, missing_ok=True)
        try:
            yield
        finally:
            if draft.exists() and previous.exists() and not any(target.glob("*")):
                previous.replace(target)  # the writer stopped between its two renames
            shutil.rmtree(draft, ignore_errors=True)
            shutil.rmtree(previous, ignore_errors=True)


@contextmanager
def locked(lock: Path, work: str) -> Iterator[None]:
    """One process at a time. The others say that they wait for it to finish that `work`."""
    from filelock import FileLock, Timeout

    file_lock = FileLock(lock)
    try:
        held = file_lock.acquire(timeout=_QUIET_SECONDS)
    except Timeout:
        logger.warning("Waiting for another process to finish %s.", work)
        held = file_lock.acquire()
    with held:
        yield


def require_config(path: Path, kind: str, command: str) -> None:
    """`path` is the file that makes its folder `kind`, such as "an index"."""
    if not path.parent.exists():
        clear_abandoned_drafts(path.parent.resolve())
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
