"""Files of whole words: GloVe, word2vec's text and binary formats, fastText's .vec, and SENNA's pair."""

import codecs
import logging
import re
from collections.abc import Callable, Container, Iterator
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from mgcnn.errors import InputError
from mgcnn.files.lines import MAX_LINE
from mgcnn.files.streams import ByteStream, open_bytes
from mgcnn.vocabulary.pieces import split_words

logger = logging.getLogger(__name__)

_ALPHABETICAL = 0.9  # the share of rising neighbours; below 1, since tools sort accents and marks differently
_SPECIAL = {"<s>", "</s>", "<unk>", "<pad>", "PADDING", "UNKNOWN"}
_SENNA_NAMES = ("words.lst", "embeddings.txt")
_PACKED = (".gz", ".bz2", ".xz", ".zst")
_HEADER = re.compile(rb"\s*(\d{1,12})\s+([1-9]\d{0,4})\s*")
_NUMBERS = re.compile(rb"[-+.\deE\s]{8,}")
_OTHER_FORMATS = {
    b"PK\x03\x04": "is a zip archive. Unpack it, and give --vectors one of its files.",
    b"\xba\x16\x4f\x2f": "is a fastText model. Give --vectors the .vec file that comes with it.",
}
_CURE = "--vectors reads GloVe, word2vec, fastText .vec and SENNA files."

# A word, and a call that gives its vector: most rows of a large file never need parsing.
_Row = tuple[bytes, Callable[[], np.ndarray]]


def read_word_file(path: Path, *, first: int, wanted: Container[str]) -> dict[str, np.ndarray]:
    """The `first` rows, and later ones whose word, normalised, is in `wanted`. A word's first row wins.

    The first rows of a file in alphabetical order are not the commonest words, so it is kept whole.
    """
    senna = senna_files(path)
    kept: dict[str, np.ndarray] = {}
    unreadable, ascending, previous = 0, 0, b"\xff"
    for index, (spelling, vector) in enumerate(_senna_rows(*senna) if senna else _rows(path)):
        if index < first:
            ascending, previous = ascending + (previous <= spelling.lower()), spelling.lower()
        keep = index < first or ascending > _ALPHABETICAL * first
        if not (keep or wanted):
            break
        word = spelling.decode(errors="replace")
        if not word or "\ufffd" in word:
            unreadable += 1
        elif (keep or " ".join(split_words(word)) in wanted) and word not in kept and word not in _SPECIAL:
            kept[word] = vector()
    if unreadable:
        logger.warning("%s: skipped %d words that are empty or not UTF-8.", path, unreadable)
    return kept


def senna_files(path: Path) -> list[Path]:
    """SENNA's words and numbers, given either of them or their folder. Empty for any other path."""
    if path.is_dir():
        folders = [path, path / "hash", path / "embeddings"]
    elif path.name in _SENNA_NAMES or (path.stem in _SENNA_NAMES and path.suffix in _PACKED):
        # The SENNA distribution keeps them apart, in hash/ and embeddings/.
        parent = path.absolute().parent
        folders = [parent, parent.parent / "hash", parent.parent / "embeddings"]
    else:
        return []
    found = [
        [file for folder in folders for end in ("", *_PACKED) if (file := folder / (name + end)).is_file()]
        for name in _SENNA_NAMES
    ]
    return [files[0] for files in found] if all(found) else []


def _rows(path: Path) -> Iterator[_Row]:
    with open_bytes(path) as file:
        if problem := _OTHER_FORMATS.get(file.peek()[:4]):
            raise InputError(f"{path} {problem}")
        lines = _lines(file)
        number, line = next(lines, (1, b""))
        if header := _HEADER.fullmatch(line):
            count, width = map(int, header.groups())
            line = file.peek().partition(b"\n")[0]
            is_text = _count_numbers(line) >= width or _NUMBERS.fullmatch(line.partition(b" ")[2])
            yield from _text_rows(path, lines, width) if is_text else _binary_rows(path, file, count, width)
        elif not (width := _count_numbers(line)):
            raise InputError(f"{path}, line {number}: expected a word and then its numbers. {_CURE}")
        elif path.name.startswith(_SENNA_NAMES[1]) and _is_decimal(line.split()[0]):
            raise InputError(f"{path} has numbers but no words. Put SENNA's {_SENNA_NAMES[0]} beside it.")
        else:
            yield from _text_rows(path, chain([(number, line)], lines), width)


def _lines(file: ByteStream) -> Iterator[tuple[int, bytes]]:
    for number, line in enumerate(iter(partial(file.readline, MAX_LINE), b""), 1):
        if len(line) == MAX_LINE:
            raise InputError(f"{file.source}, line {number}: the line is longer than 1 MB. {_CURE}")
        if line := line.removeprefix(codecs.BOM_UTF8).rstrip():
            yield number, line


def _text_rows(path: Path, lines: Iterator[tuple[int, bytes]], width: int) -> Iterator[_Row]:
    for number, line in lines:
        if line.count(b" ") == width and b"\t" not in line:
            word, _, numbers = line.partition(b" ")
        else:  # other separators, a word that holds spaces, or a damaged row
            word, *fields = line.rsplit(None, width)
            if len(fields) < width or (b" " in word and _is_decimal(word.split()[-1])):
                raise InputError(
                    f"{path}, line {number}: expected a word and {width} numbers. Mend or remove the line."
                )
            numbers = b" ".join(fields)
        yield word.strip(), partial(_parse, numbers, width, path, number)


def _binary_rows(path: Path, file: ByteStream, count: int, width: int) -> Iterator[_Row]:
    buffer, start = b"", 0
    for number in range(1, count + 1):
        if len(buffer) - start < MAX_LINE:
            buffer, start = buffer[start:] + file.read(4 * MAX_LINE), 0
        space = buffer.find(b" ", start)
        end = space + 1 + 4 * width
        if space < 0 or end > len(buffer):
            raise InputError(f"{path} breaks off at word {number} of {count}. Give --vectors a whole copy.")
        # Some writers end each row with a line feed, and some don't.
        yield buffer[start:space].strip(), partial(_unpack, buffer[space + 1 : end], path, number)
        start = end


def _senna_rows(words_path: Path, numbers_path: Path) -> Iterator[_Row]:
    with open_bytes(words_path) as words, open_bytes(numbers_path) as numbers:
        width = 0
        for word, row in zip_longest(_lines(words), _lines(numbers)):
            if word is None or row is None:
                raise InputError(
                    f"{words_path} and {numbers_path} differ in length. Each needs a line a word."
                )
            number, line = row
            width = width or len(line.split())
            yield word[1], partial(_parse, line, width, numbers_path, number)


def _parse(numbers: bytes, width: int, path: Path, line: int) -> np.ndarray:
    try:
        vector = np.array(numbers.split(), dtype=np.float32)
    except ValueError:
        vector = np.empty(0, dtype=np.float32)
    if len(vector) != width or not np.isfinite(vector).all():
        raise InputError(f"{path}, line {line}: expected {width} finite numbers. Mend or remove the line.")
    return vector


def _unpack(numbers: bytes, path: Path, word: int) -> np.ndarray:
    vector = np.frombuffer(numbers, dtype="<f4")
    if not np.isfinite(vector).all():
        raise InputError(f"{path}: the vector of word {word} isn't finite. Give --vectors an undamaged copy.")
    return vector


def _count_numbers(line: bytes) -> int:
    """How many fields at the end of `line` are numbers. The first field is always the word."""
    fields = line.split()[1:]
    return next((count for count, field in enumerate(reversed(fields)) if not _is_number(field)), len(fields))


def _is_number(field: bytes) -> bool:
    try:
        float(field)
    except ValueError:
        return False
    return True


def _is_decimal(field: bytes) -> bool:
    return b"." in field and _is_number(field)
