"""From bytes to lines of text, for tables and documents alike."""

import codecs
import io
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

from mgcnn.errors import InputError
from mgcnn.files.streams import ByteStream

MAX_LINE = 1 << 20
Line = tuple[int, str]  # its number, from 1, and its text with the line end

_UNICODE = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be "
_LATIN = _UNICODE + "cp1252 cp1250 cp1254 cp1257 cp850 mac-roman "
_ALL = _LATIN + "cp1251 koi8-r cp1253 cp1255 cp1256 cp874 cp932 euc-jp gb18030 big5 cp949"
_BLOCK = 1 << 18
_ASCII_LINES = re.compile(rb"(?<![^\r\n\0])[\t -~]*+[\r\n](?!\0)")
_UTF8_ACCENT = re.compile(rb"[\xc2\xc3][\xa0-\xbf]|\xe2\x80[\x80-\xbf]")
# What Windows-1252 makes of other code pages' letters, as in Gdañsk, Erdoðan and CafŽ.
_GARBLED = re.compile("[ÐðÝýÞþŸÿ‚¤]|[a-z][ŽÀ-ÖØ-Ü][a-z\\W]|[a-z][º¹³][a-z]|[a-z]ñ(?![aeiouà-ü])")


class NotTextError(InputError):
    """A file holds something other than text."""


def read_lines(stream: ByteStream, encoding: str | None = None) -> Iterator[Line]:
    """A line that is longer than `MAX_LINE` may come in parts, of which the first is too."""
    number, rest = 0, ""
    try:
        for text in chain(_decoded(stream, encoding), [None]):
            lines = io.StringIO(rest + (text or ""), newline="").readlines()
            rest = lines.pop() if lines and text is not None and len(lines[-1]) <= MAX_LINE else ""
            for line in lines:
                if not line.isascii():
                    line = line.removeprefix("\ufeff")  # on any line: files get joined
                    line.encode()  # fails on the bytes that weren't decoded
                number += 1
                yield number, line
    except UnicodeError as error:
        raise InputError(
            f"{stream.source}, line {number + 1}{' or later' * isinstance(error, UnicodeDecodeError)}: the "
            f"text is damaged, or isn't {encoding or 'clearly in one encoding'}. Save the file as UTF-8, or "
            "name its encoding, as in --encoding cp1252 for Western Windows (--data.encoding in a fit)."
        ) from error


def _decoded(stream: ByteStream, encoding: str | None) -> Iterator[str]:
    blocks: Iterator[bytes] = iter(partial(stream.read, _BLOCK), b"")
    if encoding is None:  # ASCII says nothing of the encoding, so wait for a block that holds more
        for block in blocks:
            if not block.isascii() or b"\0" in block[:4]:
                block += next(blocks, b"")
                encoding, blocks = _detected(block, stream.source), chain([block], blocks)
                break
            yield block.decode()
    try:
        "".encode(encoding or "utf-8")
    except LookupError:
        raise InputError(f"there is no encoding {encoding!r}. Give one such as cp1252 or utf-16.") from None
    yield from codecs.iterdecode(blocks, encoding or "utf-8", "surrogateescape")


def _detected(block: bytes, source: str) -> str:
    """Where the detector isn't sure, this is UTF-8, which stops at the first line in doubt."""
    import chardet

    sample = block if b"\0" in block else _ASCII_LINES.sub(b"", block)
    has_runs = bool(re.search(rb"[\x80-\xff]{2}", sample))  # as other scripts than Latin do
    possible = (_ALL if has_runs else _LATIN).split()
    found = chardet.detect_all(
        sample, ignore_threshold=True, include_encodings=possible, compat_names=False, no_match_encoding=None
    )
    if not (best := found[0]["encoding"]):
        raise NotTextError(
            f"{source}: this file is not text ({found[0]['mime_type']}). Save it as UTF-8 text, or a table "
            "as CSV or xlsx, with no password."
        )
    confidence = found[0]["confidence"]
    # A few accents fit many code pages about as well, and the Western one is by far the commonest.
    western = max((other["confidence"] for other in found if other["encoding"] == "cp1252"), default=-1)
    is_likely = western >= max(confidence - 0.02, confidence / 4, 0.0005 * has_runs)
    if is_likely and (western >= 0.1 or not _GARBLED.search(sample.decode("cp1252", "ignore"))):
        return "utf-8" if _UTF8_ACCENT.search(sample) else "cp1252"  # it would garble damaged UTF-8
    return best if confidence >= 0.1 else "utf-8"
