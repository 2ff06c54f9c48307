"""Plain text as a stream of documents, from a file, a folder, a tar archive or a Hugging Face data set.

A document is a string with one paragraph a line.
"""

import logging
import lzma
import re
import tarfile
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path

from mgcnn.cache import checksum, dataset_revision, digest
from mgcnn.errors import InputError, explained
from mgcnn.files.documents.formats import parse_documents
from mgcnn.files.hub import is_hub_source, load_hub_dataset, parse_hub_source
from mgcnn.files.lines import NotTextError
from mgcnn.files.streams import ByteStream, open_bytes

logger = logging.getLogger(__name__)

_ARCHIVE_SUFFIXES = (".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tar.xz")
_NOT_CORPUS = re.compile(r"(^|/)\.[^/.]|(^|/)(readme|licen[cs]e|copying)(\.\w+)?$", re.IGNORECASE)
_REUTERS_PART = re.compile(r"(^|/)reut2-\d+\.sgm(\.\w+)?$")


def read_documents(source: str, encoding: str | None = None) -> Iterator[str]:
    """The documents of `source`, always in the same order. Only one is in memory at a time."""
    if is_hub_source(source):
        yield from _from_hub(source)
        return
    root = Path(source).expanduser()
    for path in _files(root):
        try:
            if path.name.endswith(_ARCHIVE_SUFFIXES):
                yield from _from_archive(path, encoding)
            else:
                with open_bytes(path) as stream:
                    yield from (
                        parse_documents(stream, encoding) if path == root else _if_text(stream, encoding)
                    )
        except (OSError, EOFError, zlib.error, lzma.LZMAError, tarfile.TarError) as error:
            reason = str(error).partition("\n")[0].rstrip(":")
            raise InputError(f"{path} can't be read ({reason}). Replace or remove it.") from error


def documents_fingerprint(source: str) -> str:
    """A cache key that changes with the text."""
    if not is_hub_source(source):
        return _hash_files(Path(source).expanduser())
    name = parse_hub_source(source)[0]  # `datasets` takes a local folder before a name on the Hub
    return digest(source, _hash_files(Path(name)) if Path(name).is_dir() else dataset_revision(name))


def _hash_files(root: Path) -> str:
    try:
        return digest([checksum(path) for path in _files(root)])
    except OSError as error:
        raise InputError(
            f"{error.filename} can't be read ({error.strerror}). Replace or remove it."
        ) from error


def _files(root: Path) -> list[Path]:
    if root.is_file():
        return [root]
    if not root.is_dir():
        raise InputError(f"{root}: no such file or folder. Name plain text, or a data set as hf:OWNER/NAME.")
    names = (path.relative_to(root).as_posix() for path in root.rglob("*") if path.is_file())
    files = [root / name for name in _corpus_names(sorted(names))]
    if not files:
        raise InputError(f"{root} holds no files to read. Name a folder of plain text.")
    return files


def _corpus_names(names: Iterable[str]) -> list[str]:
    """Leave out hidden files, READMEs and licences, and everything that comes with Reuters' SGML files."""
    names = [name for name in names if not _NOT_CORPUS.search(name)]
    return sorted(filter(_REUTERS_PART.search, names)) or names


def _from_archive(path: Path, encoding: str | None) -> Iterator[str]:
    with tarfile.open(path) as archive:
        members = {member.name: member for member in archive if member.isfile()}
        for name in _corpus_names(members):
            if file := archive.extractfile(members[name]):
                yield from _if_text(ByteStream(file, f"{path}/{name}"), encoding)


def _from_hub(source: str) -> Iterator[str]:
    """Each row's `text` is a document."""
    name, config, split = parse_hub_source(source)
    cure = "To use a local copy, name its file or folder instead."
    # Streaming stores no second copy of the corpus, but it can't take a slice such as train[:1000].
    dataset = load_hub_dataset(name, config, split, cure=cure, streaming="[" not in split)
    with explained(lambda error: f"reading {source} broke off ({type(error).__name__}). {cure}"):
        for row in dataset:
            if "text" not in row or not isinstance(row["text"], str | None):
                raise InputError(
                    f"{source} has no column of strings named text. Name a data set that has one."
                )
            if document := (row["text"] or "").strip():
                yield document


def _if_text(stream: ByteStream, encoding: str | None) -> Iterator[str]:
    try:
        yield from parse_documents(stream, encoding)
    except NotTextError:
        logger.warning("Skipped %s, which is not text.", stream.source)
