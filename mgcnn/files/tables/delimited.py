"""CSV, TSV, Markdown tables and plain lines."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain, islice, starmap

from mgcnn.errors import InputError
from mgcnn.files.lines import MAX_LINE, Line
from mgcnn.files.tables.records import Grid, Record, is_blank, peek

_DELIMITERS = "\t;,|"  # the earlier wins a tie, being rarer in prose
_NO_DELIMITER = "\udfff"  # no decoded text holds this
_SEP_LINE = re.compile(r'"?sep=([^"\r\n])"?[,;\t ]*[\r\n]*', re.IGNORECASE)
_TABLE_NAME = re.compile(r"\.[ct]sv(\.\w+)?$", re.IGNORECASE)


def read_delimited(lines: Iterator[Line], source: str) -> Grid:
    """The delimiter is the one that cuts the most rows into the same number of cells."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    sample, lines = peek(lines)
    delimiters, is_table_file = _DELIMITERS, bool(_TABLE_NAME.search(source))
    if sample and (declared := _SEP_LINE.fullmatch(sample[0][1])):
        delimiters, sample, lines, is_table_file = declared[1], sample[1:], islice(lines, 1, None), True
    text = "".join(text for _, text in sample)
    is_table_file |= _uses_quotes(text, _NO_DELIMITER, expected=False)
    bare = re.split(r"[\r\n]+", _enclosed(delimiters).sub(_without_breaks, text))

    def rows_alike(delimiter: str) -> int:
        return max(Counter(row.count(delimiter) for row in bare if delimiter in row).values(), default=0)

    delimiter = max(delimiters, key=rows_alike)
    rows = [cells for row in bare if not is_blank(cells := row.split(delimiter))]
    # Spaces after the delimiters are layout if nearly every row has them, as in a table that was typed.
    spaces = [cells[1].startswith(" ") for cells in rows if len(cells) > 1 and cells[1]]
    spaced = delimiter != "\t" and sum(spaces) > 0.9 * len(spaces)
    uncut = _records(lines, _NO_DELIMITER, source, expect_quotes=is_table_file)
    whole = Grid(source, uncut, is_table_file=is_table_file)
    records = _records(lines, delimiter, source, spaced=spaced)
    return Grid(source, records, None, "", is_table_file, delimiter, rough_rows=rows, whole_lines=whole)


def _enclosed(delimiters: str) -> re.Pattern[str]:
    ends = rf"{re.escape(delimiters)}\r\n"
    # A sample or a line may end inside a cell.
    return re.compile(rf'(?<![^{ends}]) *+"((?:[^"]++|"")*+)(?:" *+(?![^{ends}])|\Z)')


def _without_breaks(cell: re.Match[str]) -> str:
    is_closed = cell.end(1) < cell.end()
    return re.sub(rf"[{_DELIMITERS}\r\n]", " ", cell[0].replace('"', "")) if is_closed else cell[0]


def _uses_quotes(text: str, delimiter: str, expected: bool) -> bool:
    """Whether quotes enclose cells, as in CSV, or are part of the text, as in most TSV files and lists."""
    enclosed, rows = _enclosed(delimiter), re.findall(r"[^\r\n]+", text)
    cells = [found[1] for found in enclosed.finditer(text) if found.end(1) < found.end()]
    inner, rest = "".join(cells), enclosed.sub("", text)
    counts = {row.count(delimiter) for row in rows}
    if delimiter not in ("\t", _NO_DELIMITER):
        return bool(cells) or len(counts) > 1
    if not cells or re.search(r'(^|[\t\r\n])"', rest):
        return False
    if expected or '"' in inner or '"' in rest:
        return expected or '"' in inner
    # A program quotes every cell, or those that are empty or hold a quote, a comma or a break.
    if len(rows) > 1 and all(enclosed.search(row) for row in rows if row.count(delimiter) == max(counts)):
        return True
    has_break = len(counts) > 1 and bool(re.search(r"[\t\r\n]", inner))
    return has_break or "" in cells or ("," in inner and "," not in rest)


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
    first, enclosed = number, _enclosed(delimiter)

    def unpadded(line: int, text: str) -> str:
        """Without the spaces that were typed after closing quotes, if the line starts a row."""
        is_padded = line == number and '" ' in text
        return enclosed.sub(lambda cell: cell[0].rstrip(" "), text) if is_padded else text

    reader = csv.reader(starmap(unpadded, lines), delimiter=delimiter, skipinitialspace=spaced, strict=True)
    try:
        for cells in reader:
            yield number, cells
            number = first + reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source}, line {number}: a quote opens a cell, but none closes it at the cell's end (within "
            'the limit of 1 MB). Enclose the whole cell in quotes, and double the quotes inside it ("").'
        ) from error
