"""From the bytes of one file to its documents. The format is told from the content, not from the name."""

import bz2
import codecs
import gzip
import html
import io
import json
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, dropwhile
from typing import IO

from mgcnn.errors import InputError
from mgcnn.files.documents.sentences import ends_sentence

_MAX_LINE = 1 << 20  # characters; a longer line of plain text is read in parts
# Plain text without empty lines is cut into documents at the first sentence end after so many characters,
_CUT_AT_SENTENCE_AFTER = 2_000
_CUT_AT_LINE_AFTER = 10_000  # or failing that, at any line end.
_WRAP_WIDTHS = range(40, 101)

_BODY = re.compile(r"<BODY>(.*?)</BODY>", re.DOTALL)
_SIGN_OFF = re.compile(r"\s*\breuter\s*\Z", re.IGNORECASE)


class NotTextError(InputError):
    """A file holds something other than text."""


def _as_windows_1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", errors="replace"), error.end


codecs.register_error("mgcnn.windows-1252", _as_windows_1252)


def parse_documents(file: IO[bytes], name: str) -> Iterator[str]:
    lines = _decode(file, name)
    first = next(dropwhile(str.isspace, lines), "")
    lines = chain([first], lines)
    if first.startswith(("<!DOCTYPE lewis", "<REUTERS")):
        documents = _reuters(lines)
    elif first.startswith("<doc "):
        documents = _wikiextractor(lines)
    elif first.startswith('{"'):
        documents = _json_lines(lines, name)
    else:
        documents = _plain(lines)
    return filter(None, map(str.strip, documents))


def _decode(file: IO[bytes], name: str) -> Iterator[str]:
    head = _head(file)
    if head.startswith(b"\x1f\x8b"):
        return _decode(gzip.GzipFile(fileobj=file), name)  # type: ignore[arg-type]
    if re.match(rb"BZh\d1AY&SY", head):
        return _decode(bz2.BZ2File(file), name)
    if head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        text = io.TextIOWrapper(file, "utf-16", errors="replace")
    elif b"\0" in head or head.startswith(b"%PDF-"):
        raise NotTextError(f"{name} is not text. Save it as plain text first.")
    else:
        text = io.TextIOWrapper(file, "utf-8-sig", errors="mgcnn.windows-1252")
    return iter(partial(text.readline, _MAX_LINE), "")


def _head(file: IO[bytes]) -> bytes:
    head = file.read(1024)
    file.seek(0)
    return head


def _records(lines: Iterable[str], last: str) -> Iterator[list[str]]:
    """Runs of lines, each up to one that starts with `last`."""
    record: list[str] = []
    for line in lines:
        if line.startswith(last):
            yield record
            record = []
        else:
            record.append(line)
    yield record


def _reuters(lines: Iterable[str]) -> Iterator[str]:
    for record in _records(lines, "</REUTERS>"):
        if body := _BODY.search("".join(record)):
            yield _unwrap(_SIGN_OFF.sub("", html.unescape(body[1])).split("\n"))


def _wikiextractor(lines: Iterable[str]) -> Iterator[str]:
    for record in _records(lines, "</doc>"):
        article = [line for line in record if line.strip()]
        yield html.unescape("".join(article[2:]))  # after the opening tag and the title


def _json_lines(lines: Iterable[str], name: str) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if line.isspace():
            continue
        try:
            text = json.loads(line)["text"].encode(errors="replace").decode()  # JSON allows lone surrogates
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
            raise InputError(
                f'{name}, line {number}: expected a JSON object of under 1 MB with a string "text". '
                "Mend or remove the line."
            ) from None
        yield text


def _plain(lines: Iterable[str]) -> Iterator[str]:
    block: list[str] = []
    size = 0
    for line in lines:
        if line := line.rstrip():
            block.append(line)
            size += len(line)
        if not line or size > _CUT_AT_LINE_AFTER or (size > _CUT_AT_SENTENCE_AFTER and ends_sentence(line)):
            yield _unwrap(block) if _is_wrapped(block) else "\n".join(block)
            block, size = [], 0
    yield _unwrap(block) if _is_wrapped(block) else "\n".join(block)


def _is_wrapped(lines: list[str]) -> bool:
    """Whether most lines stop at a margin, in the middle of a sentence."""
    margin = max(map(len, lines), default=0)
    broken = sum(len(line) > 0.75 * margin and not ends_sentence(line) for line in lines[:-1])
    return margin in _WRAP_WIDTHS and 2 * broken > len(lines) - 1


def _unwrap(lines: list[str]) -> str:
    """Join wrapped lines. One that is indented further than the rest starts a paragraph."""
    lines = [line for line in lines if line.strip()]
    indents = [len(line) - len(line.lstrip()) for line in lines]
    least = min(indents, default=0)
    return "".join(
        ("\n" if indent > least else " ") + line.strip() for line, indent in zip(lines, indents, strict=True)
    )
