"""From the bytes of one file to its documents. The format is told from the content, not from the name."""

import html
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain, dropwhile

from mgcnn.errors import InputError
from mgcnn.files.documents.sentences import ends_sentence
from mgcnn.files.lines import read_lines
from mgcnn.files.streams import ByteStream

# Plain text without empty lines is cut into documents at the first sentence end after so many characters,
_CUT_AT_SENTENCE_AFTER = 2_000
_CUT_AT_LINE_AFTER = 10_000  # or failing that, at any line end.
_WRAP_WIDTHS = range(40, 101)

_BODY = re.compile(r"<BODY>(.*?)</BODY>", re.DOTALL)
_SIGN_OFF = re.compile(r"\s*\breuter\s*\Z", re.IGNORECASE)


def parse_documents(stream: ByteStream, encoding: str | None) -> Iterator[str]:
    lines: Iterator[str] = (line.rstrip("\r\n") + "\n" for _, line in read_lines(stream, encoding))
    first = next(dropwhile(str.isspace, lines), "")
    lines = chain([first], lines)
    if first.startswith(("<!DOCTYPE lewis", "<REUTERS")):
        documents = _reuters(lines)
    elif first.startswith("<doc "):
        documents = _wikiextractor(lines)
    elif first.startswith('{"'):
        documents = _json_lines(lines, stream.source)
    else:
        documents = _plain(lines)
    return filter(None, map(str.strip, documents))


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
