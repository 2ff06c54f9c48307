"""From bytes to lines of text, for tables and documents alike."""

import codecs
import io
import logging
import re
from collections.abc import Iterator
from functools import partial
from itertools import chain

from mgcnn.errors import InputError
from mgcnn.files.streams import ByteStream

logger = logging.getLogger(__name__)

MAX_LINE = 1 << 20
Line = tuple[int, str]  # its number, from 1, and its text with the line end

_WESTERN = "utf-8 utf-8-sig utf-16 utf-16-le utf-16-be utf-32 utf-32-le utf-32-be cp1252"
_ALL = _WESTERN + " cp1250 cp1251 koi8-r cp1253 cp1254 cp932 euc-jp gb18030 big5 cp949"
_BLOCK = 1 << 18
_NUL_IN_FIRST_LINE = re.compile(rb"[^\r\n\0]*+[\r\n]?\0")
_ASCII_LINES = re.compile(rb"(?<=[\r\n])[\t -~]*+[\r\n]")


class NotTextError(InputError):
    """A file holds something other than text."""


def read_lines(stream: ByteStream) -> Iterator[Line]:
    """A line that is longer than `MAX_LINE` may come in parts, of which the first is too."""
    number, rest = 0, ""
    try:
        for text in chain(_decoded(stream), [None]):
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
            f"{stream.source}, line {number + 1}{' or later' * isinstance(error, UnicodeDecodeError)}: "
            "the text is damaged, or isn't in the encoding of the rest. Save the file as UTF-8."
        ) from error


def _decoded(stream: ByteStream) -> Iterator[str]:
    """ASCII says nothing of the encoding, so the detector is asked at the first block that holds more."""
    blocks = iter(partial(stream.read, _BLOCK), b"")
    for block in blocks:
        if block.isascii() and not _NUL_IN_FIRST_LINE.match(block):
            yield block.decode()
        else:
            block += next(blocks, b"")
            encoding = _encoding(_ASCII_LINES.sub(b"", block), stream.source)
            yield from codecs.iterdecode(chain([block], blocks), encoding, "surrogateescape")


def _encoding(sample: bytes, source: str) -> str:
    import chardet

    # A single kind of accent fits every code page, and the likeliest by far is the Western one.
    likely = _WESTERN if len(set(re.findall(rb"[\x80-\xff]", sample))) == 1 else _ALL
    found = chardet.detect(
        sample, include_encodings=likely.split(), compat_names=False, no_match_encoding=None
    )
    if not (encoding := found["encoding"]):
        raise NotTextError(
            f"{source}: this file is not text ({found['mime_type']}). Save it as UTF-8 text, or a table "
            "as CSV or xlsx, with no password."
        )
    if not encoding.startswith("utf"):
        # Any code page would garble UTF-8 that has a few stray bytes. As UTF-8, it is refused at the first.
        beyond_ascii = re.sub(r"[\0-\x7f]+", "", sample.decode(errors="replace"))
        if 2 * beyond_ascii.count("\ufffd") <= len(beyond_ascii):
            return "utf-8"
        logger.warning("%s: read the text as %s. If that is wrong, save the file as UTF-8.", source, encoding)
    return encoding
