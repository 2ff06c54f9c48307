"""CSV, TSV, Markdown tables and plain lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice

from mgcnn.errors import InputError
from mgcnn.files.lines import MAX_LINE, Line
from mgcnn.files.tables.records import DelimitedText, Grid, Record, is_blank, peek

_DELIMITERS = "\t;,|"  # the earlier wins a tie, being rarer in prose
_NO_DELIMITER = "\udfff"  # no decoded text holds this
_SEP_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_TABLE_NAME = re.compile(r"\.[ct]sv(\.\w+)?$", re.IGNORECASE)
_QUOTED = r'"(?:[^"]++|"")*+"'


def read_delimited(lines: Iterator[Line], source: str) -> Grid:
    """The delimiter is the one that cuts the most rows into the same number of cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    sample, lines = peek(lines)
    delimiters, is_table_file = _DELIMITERS, bool(_TABLE_NAME.search(source))
    if sample and (declared := _SEP_LINE.fullmatch(sample[0][1])):
        delimiters, sample, lines, is_table_file = declared[1], sample[1:], islice(lines, 1, None), True

    def rows_alike(delimiter: str) -> int:
        widths = Counter(len(cells) for _, cells in _cut_loosely(sample, delimiter) if len(cells) > 1)
        return max(widths.values(), default=0)

    delimiter = max(delimiters, key=rows_alike)
    rows = _cut_loosely(sample, delimiter)
    # Spaces after the delimiters are layout if nearly every row has them, as in a table that was typed.
    spaces = [cells[1].startswith(" ") for _, cells in rows if len(cells) > 1 and cells[1]]
    spaced = delimiter != "\t" and sum(spaces) > 0.9 * len(spaces)
    is_table_file |= _uses_quotes("".join(text for _, text in sample), _NO_DELIMITER, expected=False)
    uncut = _records(lines, _NO_DELIMITER, source, expect_quotes=is_table_file)
    records = _records(lines, delimiter, source, spaced=spaced)
    return Grid(source, records, text=DelimitedText(delimiter, rows, uncut, is_table_file))


def _cut_loosely(sample: list[Line], delimiter: str) -> list[Record]:
    """A sample's rows for judging its layout, whether or not its quotes are sound."""
    texts = [text for _, text in sample]
    if _uses_quotes("".join(texts), delimiter, expected=False):
        with suppress(csv.Error):
            # A space before a quote would hide it from the reader, so it moves inside.
            moved = [text.replace(f'{delimiter} "', f'{delimiter}" ') for text in texts]
            reader = csv.reader(moved, delimiter=delimiter)
            return [(sample[reader.line_num - 1][0], cells) for cells in reader if not is_blank(cells)]
    return [
        (line, cells) for line, text in sample if not is_blank(cells := text.rstrip("\r\n").split(delimiter))
    ]


def _uses_quotes(text: str, delimiter: str, expected: bool) -> bool:
    """Whether quotes enclose cells, as in CSV, or are part of the text, as in most TSV files and lists."""
    ends = rf"{re.escape(delimiter)}\r\n"
    enclosed = re.compile(rf"(?<![^{ends}]) *+({_QUOTED})(?![^{ends}])")
    cells, rest = enclosed.findall(text), enclosed.sub("", text)
    rows = [row for row in re.split(r"[\r\n]+", text) if row]
    is_ragged = len({row.count(delimiter) for row in rows}) > 1
    if delimiter not in ("\t", _NO_DELIMITER):
        return bool(cells) or is_ragged
    if '"' in re.sub(rf'(?<![^{ends}])"(?:[^"]++|"")*+\Z', "", rest):  # a sample may end inside a cell
        return False
    # A program quotes a cell that is empty or holds a quote, a comma or a break, or else every cell.
    inner, most = (
        "".join(cell[1:-1] for cell in cells),
        max((row.count(delimiter) for row in rows), default=0),
    )
    return bool(cells) and (
        expected
        or '""' in cells
        or '"' in inner
        or ("," in inner and "," not in rest)
        or (is_ragged and bool(re.search(rf"[{ends}]", inner)))
        or (len(rows) > 1 and all(enclosed.search(row) for row in rows if row.count(delimiter) == most))
    )


def _records(
    lines: Iterator[Line], delimiter: str, source: str, *, spaced: bool = False, expect_quotes: bool = False
) -> Iterator[Record]:
    def split(text: str) -> list[str]:
        cells = text.rstrip("\r\n").split(delimiter)
        return [cell.lstrip(" ") for cell in cells] if spaced else cells

    above = ""
    for number, text in lines:  # how quotes are used shows only from the first one on
        if '"' in text:
            break
        above = text if text.strip() else above
        yield number, split(text)
    else:
        return
    sample, lines = peek(chain([(number, text)], lines))
    if not _uses_quotes(above + "".join(text for _, text in sample), delimiter, expect_quotes):
        yield from ((number, split(text)) for number, text in lines)
        return
    first = number
    reader = csv.reader(
        (text for _, text in lines), delimiter=delimiter, skipinitialspace=spaced, strict=True
    )
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {number}: a quote opens a cell, but none closes it at the cell's end (within "
            'the limit of 1 MB). Enclose the whole cell in quotes, and double the quotes inside it ("").'
        ) from error
