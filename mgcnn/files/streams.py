"""From a path to bytes, unpacked if they are compressed."""

import io
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from mgcnn.errors import InputError


class _Reader(io.RawIOBase):
    """Names the source of a failed read. It has no `name` itself, or xopen would go by that."""

    def __init__(self, file: Any, source: str) -> None:
        self._file, self._source = file, source

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return self._file.readinto(buffer)
        except Exception as error:  # the decompressors' failures share no base class
            raise InputError(
                f"{self._source}: can't be read, being damaged or cut short ({error}). Fetch it again."
            ) from error


class ByteStream(io.BufferedReader):
    """A file's or a pipe's content, whatever its compression. `peek` shows its first megabyte."""

    def __init__(self, file: Any, source: str) -> None:
        from xopen import xopen

        packed = io.BufferedReader(_Reader(file, source))
        unpacked = xopen(packed, "rb", threads=0)
        super().__init__(_Reader(unpacked, source), 1 << 20)
        self.source = source
        self._original = file if unpacked is packed and file.seekable() else None

    @contextmanager
    def random_access(self) -> Iterator[Any]:
        with nullcontext(self._original) if self._original else tempfile.TemporaryFile() as file:
            if not self._original:
                shutil.copyfileobj(self, file)
            file.seek(0)
            yield file


def split_sheet(source: str) -> tuple[str, str]:
    """The file and the sheet of `book.xlsx:Sales`. Any other source has no sheet."""
    found = re.fullmatch(r"(?i)(.+\.xls[xm]):([^:/\\]+)", source)
    return (found[1], found[2]) if found else (source, "")


@contextmanager
def open_bytes(path: str | Path) -> Iterator[ByteStream]:
    """Open a file, or standard input for `-`."""
    try:
        opened = nullcontext(sys.stdin.buffer) if str(path) == "-" else Path(path).expanduser().open("rb")
    except FileNotFoundError as error:
        raise InputError(f"{path}: there is no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{path}: this is a folder. Name a file in it.") from error
    except OSError as error:
        raise InputError(f"{path}: can't be read ({error.strerror or error}).") from error
    with opened as file:
        yield ByteStream(file, "standard input" if str(path) == "-" else str(path))
