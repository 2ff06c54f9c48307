"""From a path to bytes, and from bytes to lines."""

import codecs
import gzip
import io
import re
import shutil
import sys
import tempfile
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import IO, Any

from mgcnn.errors import InputError
from mgcnn.files.tables.records import MAX_LINE, CountedWarning, Line, too_long

_HEAD = 4096
_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",  # before UTF-16's mark, with which it starts
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_FOREIGN_FORMATS = {
    rb"\xd0\xcf\x11\xe0": "an old or encrypted Office file. Save it as CSV or xlsx, with no password",
    rb"BZh\d1AY|\xfd7zXZ|\x28\xb5\x2f\xfd|7z\xbc\xaf|\x1f\x8b": "compressed in a way that can't be read. "
    "Unpack it first",
    rb"%PDF-|\x89PNG|\xff\xd8\xff|SQLite format|ARROW1|PAR1|PK\x03\x04": "not text. Save it as UTF-8 text",
}
_PLAIN_LINE = re.compile(rb"[^\x00-\x08\r\n]{4,}[\r\n](?!\0)")
_HIGH_BYTES = re.compile(rb"[\xa1-\xff]{5,}")


@dataclass
class ByteSource:
    """A stream whose first bytes have been read, since a pipe can't be rewound."""

    source: str
    head: bytes
    rest: IO[bytes]

    def whole(self) -> IO[bytes]:
        return io.BufferedReader(_Rejoined(self.head, self.rest), 1 << 16)

    @contextmanager
    def seekable(self) -> Iterator[IO[bytes]]:
        if not isinstance(self.rest, gzip.GzipFile) and self.rest.seekable():
            self.rest.seek(0)
            yield self.rest
            return
        with tempfile.TemporaryFile() as copy:
            with _reading(self.source):
                shutil.copyfileobj(self.whole(), copy)
            copy.seek(0)
            yield copy


class _Rejoined(io.RawIOBase):
    def __init__(self, head: bytes, rest: IO[bytes]) -> None:
        self._head, self._rest = io.BytesIO(head), rest

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._head.read(len(buffer)) or self._rest.read(len(buffer))
        buffer[: len(data)] = data
        return len(data)


@contextmanager
def _reading(source: str) -> Iterator[None]:
    try:
        yield
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"{source}: the gzip file is damaged or cut short. Fetch it again.") from error
    except FileNotFoundError as error:
        raise InputError(f"{source}: there is no such file. Check the path.") from error
    except IsADirectoryError as error:
        raise InputError(f"{source}: this is a folder. Name a file in it.") from error
    except OSError as error:
        raise InputError(f"{source}: can't be read ({error.strerror or error}).") from error


@contextmanager
def open_bytes(path: str | Path) -> Iterator[ByteSource]:
    """Open a file, or standard input for `-`, and unpack it if it is gzipped."""
    source = "standard input" if str(path) == "-" else str(path)
    with ExitStack() as stack:
        with _reading(source):
            file: Any = sys.stdin.buffer if str(path) == "-" else None
            file = file or stack.enter_context(Path(path).expanduser().open("rb"))
            data = ByteSource(source, file.read(_HEAD), file)
            if data.head.startswith(b"\x1f\x8b"):
                file = stack.enter_context(gzip.GzipFile(fileobj=data.whole()))
                data = ByteSource(source, file.read(_HEAD), file)
        yield data


def read_lines(data: ByteSource) -> Iterator[Line]:
    """Decode a line at a time, because the one Windows-1252 byte may come on the last."""
    encoding = _encoding(data)
    errors = "surrogateescape" if encoding == "utf-8" else "strict"
    text = io.TextIOWrapper(data.whole(), encoding, errors, newline="")
    legacy = CountedWarning(
        data.source,
        "read {} as Windows-1252, starting here. If that is the wrong encoding, save the file as UTF-8.",
        noun="line",
    )
    number = 0
    try:
        with _reading(data.source):
            for number, line in enumerate(iter(partial(text.readline, MAX_LINE + 1), ""), 1):
                size = len(line)
                if not line.isascii():
                    line = line.removeprefix("\ufeff")  # on any line: files get joined
                    try:
                        size = max(size, len(line.encode()))
                    except UnicodeEncodeError:
                        line = _from_windows_1252(line, f"{data.source}, line {number}")
                        legacy.add(number)
                if size > MAX_LINE:
                    raise too_long(data.source, number)
                yield number, line
    except UnicodeError as error:
        raise InputError(
            f"{data.source}, line {number + 1} or later: the {encoding.upper()} text is damaged or cut "
            "short. Save the file again, as UTF-8."
        ) from error
    legacy.report()


def _encoding(data: ByteSource) -> str:
    head = data.head
    for mark, encoding in _MARKS.items():
        if head.startswith(mark):
            return encoding
    for magic, problem in _FOREIGN_FORMATS.items():
        if re.match(magic, head):
            raise InputError(f"{data.source}: this file is {problem}.")
    if _PLAIN_LINE.match(head):
        return "utf-8"
    # Unmarked UTF-16 has a zero in every other byte of its spaces, digits and Latin letters.
    even, odd = head[::2].count(0), head[1::2].count(0)
    if max(even, odd) > max(len(head) // 20, 8 * min(even, odd), 2):
        return "utf-16-be" if even > odd else "utf-16-le"
    if len(re.findall(rb"[\x00-\x08\x0e-\x1a]", head)) > max(len(head) // 20, 8) and b"\0" in head:
        raise InputError(f"{data.source}: this file is not text. Use CSV, TSV, JSON Lines, Parquet or xlsx.")
    return "utf-8"


def _from_windows_1252(line: str, where: str) -> str:
    raw = line.encode(errors="surrogateescape")
    invalid = sum("\udc80" <= character <= "\udcff" for character in line)
    valid = sum(character > "\x7f" for character in line) - invalid
    # Western text has accents here and there. Whole words of high bytes are Cyrillic, Greek or East Asian.
    if valid <= invalid and all(len(set(run)) < 4 for run in _HIGH_BYTES.findall(raw)):
        try:
            return raw.decode("cp1252")
        except UnicodeDecodeError:
            pass
    raise InputError(
        f"{where}: the text is neither UTF-8, UTF-16 nor Windows-1252. "
        "Save the file as UTF-8 (in Excel, as 'CSV UTF-8')."
    )
