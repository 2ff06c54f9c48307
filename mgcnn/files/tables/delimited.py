"""CSV and TSV, whether their quotes enclose fields or are just part of the text."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from mgcnn.errors import InputError
from mgcnn.files.lines import MAX_LINE, Line
from mgcnn.files.tables.records import HEADER_ROWS, SAMPLE_ROWS, CountedWarning, Record, peek

DELIMITERS = "\t;,|"  # the earlier wins a tie, being rarer in prose
_SEP_LINE = re.compile(r'"?sep=(.)"?[,;\t ]*[\r\n]*', re.IGNORECASE)


@dataclass(frozen=True)
class _Dialect:
    delimiter: str
    widths: frozenset[int]  # the header's and the usual row's, which differ if one ends in a delimiter
    start: int = 0  # the header's line
    spaced: bool = False  # a space follows each delimiter

    def split(self, text: str) -> list[str]:
        return text.rstrip("\r\n").split(self.delimiter)

    def fits(self, cells: list[str] | None) -> bool:
        return cells is not None and len(cells) in self.widths


def read_delimited(
    lines: Iterator[Line], source: str, is_header: Callable[[list[str]], bool], delimiters: str
) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    sample, lines = peek(lines)
    if sample and (declared := _SEP_LINE.fullmatch(sample[0][1])) and declared[1] not in '"\r\n':
        delimiters, sample, lines = declared[1], sample[1:], islice(lines, 1, None)
    return _Parser(lines, _sniff(sample, delimiters, is_header), source).records()


def _loose(text: str, delimiter: str) -> list[str]:
    return next(csv.reader([text], delimiter=delimiter, skipinitialspace=delimiter != " "), [])


def _sniff(sample: list[Line], delimiters: str, is_header: Callable[[list[str]], bool]) -> _Dialect:
    filled = [(number, text) for number, text in sample if text.strip()]
    for index, (number, text) in enumerate(filled[:HEADER_ROWS]):
        for delimiter in delimiters:
            if is_header(header := _loose(text, delimiter)):
                widths = {len(header)}
                below = [text.rstrip("\r\n") for _, text in filled[index + 1 :]]
                if not header[-1] or all(text.endswith(delimiter) for text in below):
                    widths.add(_usual_width(below, delimiter)[1])
                spaced = text.count(delimiter + " ") >= max(len(header) - 1, 1) and delimiter != "\t"
                return _Dialect(delimiter, frozenset(widths), number, spaced)
    texts = [text for _, text in filled]
    usual = {delimiter: _usual_width(texts, delimiter) for delimiter in delimiters}
    delimiter = max(delimiters, key=lambda delimiter: usual[delimiter][0])
    return _Dialect(delimiter, frozenset({usual[delimiter][1]}))


def _usual_width(texts: list[str], delimiter: str) -> tuple[float, int]:
    """The commonest number of fields above one, after the share of the rows that have it."""
    readings = [[text.count(delimiter) + 1 for text in texts]]
    try:
        readings.insert(0, [len(cells) for cells in csv.reader(texts, delimiter=delimiter, strict=True)])
    except csv.Error:
        if delimiter != "\t":
            readings.insert(0, [len(_loose(text, delimiter)) for text in texts])
    else:
        if delimiter != "\t" and max(readings[0], default=0) > 1:
            del readings[1]
    usual = [
        (count / len(widths), width)
        for widths in readings
        for width, count in Counter(width for width in widths if width > 1).most_common(1)
    ]
    return max(usual, key=lambda found: found[0], default=(0.0, 1))


class _Parser:
    """Reads each line that holds a quote both ways, and keeps the reading that gives a whole row."""

    def __init__(self, lines: Iterator[Line], dialect: _Dialect, source: str) -> None:
        self._lines, self._dialect, self._source = lines, dialect, source
        self._ahead: deque[Line] = deque()
        self._searched = 0  # no closing quote is sought twice before this line, which keeps the time linear
        self._quoting = None if dialect.delimiter == "\t" else True  # None: the file hasn't shown yet
        self._judged = 0
        self._strays = CountedWarning(
            source,
            "kept the stray quotes of {} as text, starting here. "
            'To quote a field, enclose all of it, and double the quotes inside ("").',
        )
        self._joins = CountedWarning(
            source,
            "quotes joined lines that each look like a whole row, in {}, starting here. "
            "If those quotes are stray, remove them.",
        )
        self._padding = re.compile(rf'(?<=") ++(?![^{re.escape(dialect.delimiter)}])')

    def records(self) -> Iterator[Record]:
        dialect, ahead, lines = self._dialect, self._ahead, self._lines
        while line := ahead.popleft() if ahead else next(lines, None):
            number, text = line
            if '"' not in text:
                yield number, dialect.split(text)
            elif number <= dialect.start:
                yield number, _loose(text, dialect.delimiter)
                if number == dialect.start and text.startswith('"'):
                    self._quoting = True
            else:
                yield number, self._cells(number, text)
        self._strays.report()
        self._joins.report()

    def _cells(self, number: int, text: str) -> list[str]:
        dialect = self._dialect
        if self._quoting is None and number > self._judged:
            self._judge(number, text)
        if not self._quoting:
            plain = dialect.split(text)
            if dialect.fits(plain) and not any(map(_is_escaped, plain)):
                return plain
        quoted, more = self._quoted(number, text)
        if quoted is not None and dialect.fits(quoted) and not more:
            return quoted
        plain = dialect.split(text)
        if not dialect.fits(quoted):
            if padded := self._without_padding(text):
                return padded
            if dialect.fits(plain):
                self._strays.add(number)
                return plain
            if self._quoting is False:
                return plain
        if quoted is None or (more and len(quoted) < min(dialect.widths)):
            raise InputError(
                f"{self._source}, line {number}: a quote opens a field, but none closes it (within the limit "
                'of 1 MB). Close it at the end of the field, and double the quotes inside ("").'
            )
        if more:
            joined = [dialect.split(self._ahead.popleft()[1]) for _ in range(more)]
            if len(plain) > 2 and all(map(dialect.fits, [plain, *joined])):
                self._joins.add(number)
        return quoted

    def _following(self) -> Iterator[Line]:
        """The lines to come, up to the limit on a row, without using them up."""
        size = 0
        for line in self._ahead:
            if (size := size + len(line[1])) > MAX_LINE:
                return
            yield line
        for line in self._lines:
            self._ahead.append(line)
            if (size := size + len(line[1])) > MAX_LINE:
                return
            yield line

    def _quoted(self, number: int, text: str) -> tuple[list[str] | None, int]:
        """The row by the rules of CSV, if it obeys them, and how many more lines it takes."""

        def texts() -> Iterator[str]:
            yield text
            if number >= self._searched:
                for later, more in self._following():
                    self._searched = later
                    yield more

        dialect = self._dialect
        reader = csv.reader(
            texts(), delimiter=dialect.delimiter, skipinitialspace=dialect.spaced, strict=True
        )
        try:
            return next(reader), reader.line_num - 1
        except csv.Error:
            return None, 0

    def _without_padding(self, text: str) -> list[str] | None:
        """The row as typed by hand, with spaces around its quoted fields, if that makes it whole."""
        text = self._padding.sub("", text.rstrip("\r\n"))
        reader = csv.reader([text], delimiter=self._dialect.delimiter, skipinitialspace=True, strict=True)
        try:
            cells = next(reader)
        except csv.Error:
            return None
        return cells if self._dialect.fits(cells) else None

    def _judge(self, number: int, text: str) -> None:
        """Work out from the lines that follow whether a TSV file's writer quoted its fields."""
        window = [(number, text), *islice(self._following(), SAMPLE_ROWS)]
        self._judged = window[-1][0]
        texts = [text for _, text in window]
        fits = self._dialect.fits
        plain = [self._dialect.split(text) for text in texts if text.strip()]
        quoted = _quoted_tsv(texts, cut=len(window) > SAMPLE_ROWS or len(self._ahead) >= len(window))
        cells = [cell for row in plain for cell in row if '"' in cell]
        enclosed = [cell for cell in cells if _is_enclosed(cell)]
        if quoted is None:
            self._quoting = False
        elif any(map(_is_escaped, enclosed)) or (all(map(fits, quoted)) and not all(map(fits, plain))):
            self._quoting = True
        elif len(enclosed) < len(cells):
            self._quoting = False
        else:
            # `"Hello"` reads well both ways. Writers quote whole columns, or, like Excel, text with commas.
            by_column = number <= self._dialect.start + 1 and any(
                all(map(_is_enclosed, column)) for column in zip(*plain, strict=False) if len(column) > 1
            )
            if by_column or all("," in cell or cell == '""' for cell in enclosed):
                self._quoting = True


def _is_enclosed(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")


def _is_escaped(cell: str) -> bool:
    """Doubled quotes within quotes are a CSV writer's work."""
    return '""' in cell[1:-1] and _is_enclosed(cell)


def _quoted_tsv(texts: list[str], *, cut: bool) -> list[list[str]] | None:
    """The rows by the rules of CSV, if the lines obey them. Lines that were `cut` may end inside a field."""
    rows = []
    reader = csv.reader(texts, delimiter="\t", strict=True)
    try:
        for cells in filter(None, reader):
            rows.append(cells)
    except csv.Error:
        return rows if cut and rows and reader.line_num == len(texts) else None
    return rows
