"""CSV and TSV, whether their quotes enclose fields or are just part of the text."""

import csv
import re
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice

from mgcnn.errors import InputError
from mgcnn.text.tables.records import HEADER_ROWS, MAX_LINE, SAMPLE_ROWS, Line, Record, Tally, peek

_DELIMITERS = "\t;,|"  # the earlier wins a tie, being rarer in prose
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
    lines: Iterator[Line], source: str, is_header: Callable[[list[str]], bool]
) -> Iterator[Record]:
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE))
    sample, lines = peek(lines)
    delimiters = _DELIMITERS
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
        self._strays = Tally(
            source,
            "kept the stray quotes of {} as text, starting here. "
            'To quote a field, enclose all of it, and double the quotes inside ("").',
        )
        cell = f"[^{re.escape(dialect.delimiter)}]"
        self._padding = re.compile(rf'(?<=") +(?!{cell})')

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

    def _cells(self, number: int, text: str) -> list[str]:
        dialect = self._dialect
        plain = dialect.split(text)
        if self._quoting is None and number > self._judged:
            self._judge(number, text)
        if not self._quoting and dialect.fits(plain):
            return plain
        quoted, more = self._quoted(number, text)
        if not dialect.fits(quoted):
            if dialect.fits(padded := self._without_padding(text)):
                quoted, more = padded, 0
            elif dialect.fits(plain):
                self._strays.add(number)
                return plain
            elif more and quoted is not None and self._quoting is False:
                return plain
        if quoted is None:
            if self._quoting is False:
                return plain
            raise InputError(
                f"{self._source}, line {number}: a quote opens a field, but none closes it (within the limit "
                'of 1 MB). Close it at the end of the field, and double the quotes inside ("").'
            )
        for _ in range(more):
            self._ahead.popleft()
        self._searched = min(self._searched, number) if more else self._searched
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
        """The row as typed by hand, with spaces around its quoted fields."""
        text = self._padding.sub("", text.rstrip("\r\n"))
        try:
            return next(
                csv.reader([text], delimiter=self._dialect.delimiter, skipinitialspace=True, strict=True)
            )
        except csv.Error:
            return None

    def _judge(self, number: int, text: str) -> None:
        """Work out from the lines that follow whether a TSV file's writer quoted its fields."""
        window = [(number, text), *islice(self._following(), SAMPLE_ROWS)]
        self._judged = window[-1][0]
        rows = [self._dialect.split(text) for _, text in window if text.strip()]
        whole = [cells for cells in rows if self._dialect.fits(cells)]
        cells = [cell for cells in whole for cell in cells if '"' in cell]
        enclosed = [cell for cell in cells if _is_enclosed(cell)]
        if any('""' in cell[1:-1] for cell in enclosed) and _obeys_csv(window):
            self._quoting = True
        elif len(enclosed) < len(cells):
            self._quoting = len(whole) < len(rows) and _obeys_csv(window, self._dialect)
        elif len(whole) < len(rows) and _obeys_csv(window, self._dialect):
            self._quoting = True
        elif enclosed:
            # `"Hello"` reads well both ways. Writers quote whole columns, or, like Excel, text with commas.
            by_column = number <= self._dialect.start + 1 and any(
                all(map(_is_enclosed, column)) for column in zip(*whole, strict=False) if len(column) > 1
            )
            if by_column or all("," in cell or cell == '""' for cell in enclosed):
                self._quoting = True


def _is_enclosed(cell: str) -> bool:
    return len(cell) > 1 and cell[0] == cell[-1] == '"' and '"' not in cell[1:-1].replace('""', "")


def _obeys_csv(window: list[Line], dialect: _Dialect | None = None) -> bool:
    """Whether the lines are valid quoted TSV and, given a dialect, whole rows too."""
    reader = csv.reader((text for _, text in window), delimiter="\t", strict=True)
    try:
        return all(dialect is None or not cells or dialect.fits(cells) for cells in reader)
    except csv.Error as error:
        # A full window may end in the middle of a field.
        return "end of data" in str(error) and len(window) > SAMPLE_ROWS
