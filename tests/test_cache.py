import errno
import threading

import pytest
from filelock import FileLock

from mgcnn.cache import cached_folder, digest
from mgcnn.errors import InputError
from mgcnn.files import folders

DAMAGE = {
    "none": lambda path: None,
    "cut": lambda path: path.write_text("who"),
    "changed": lambda path: path.write_text("whale"),
    "removed": lambda path: path.unlink(),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_an_entry_is_built_again_only_if_damaged(damage, tmp_path, monkeypatch):
    monkeypatch.setenv("MGCNN_CACHE", str(tmp_path))
    builds = []

    def entry():
        return cached_folder("kind", 1, lambda draft: builds.append((draft / "a").write_text("whole"))) / "a"

    DAMAGE[damage](entry())
    assert entry().read_text() == "whole"
    assert len(builds) == (1 if damage == "none" else 2)


@pytest.mark.parametrize("place", ["file", "full"])
def test_a_cache_that_cannot_be_written_is_named(place, tmp_path, monkeypatch):
    def build(draft):
        raise OSError(errno.ENOSPC, "No space left on device")

    (tmp_path / "file").touch()
    monkeypatch.setenv("MGCNN_CACHE", str(tmp_path / place))
    with pytest.raises(InputError, match="set MGCNN_CACHE"):
        cached_folder("kind", 1, build)
    assert not list(tmp_path.rglob(".*"))


def test_waiting_for_another_builder_is_announced(tmp_path, monkeypatch):
    monkeypatch.setenv("MGCNN_CACHE", str(tmp_path))
    monkeypatch.setattr(folders, "_QUIET_SECONDS", 0.01)
    other, messages = FileLock(tmp_path / "kind" / f"{digest(1)}.lock", thread_local=False), []
    holder = threading.Thread(target=other.acquire)
    holder.start()
    holder.join()

    def release_once_told(message, *values):
        messages.append(message % values)
        other.release()

    monkeypatch.setattr(folders.logger, "warning", release_once_told)
    folder = cached_folder("kind", 1, lambda draft: (draft / "a").touch())
    assert messages == [f"Waiting for another process to finish writing {folder}."]
    assert (folder / "a").exists()
