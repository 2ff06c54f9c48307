"""The labels file as the one store of answers. Each change is made to what the file holds at that moment."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from mgcnn.errors import InputError
from mgcnn.files.folders import locked
from mgcnn.files.output import Results, write_file
from mgcnn.records.encoding import Records
from mgcnn.records.labels import COLUMNS, AnswerReader, Labels, Pair, contradictions, open_labels

Verdict = tuple[int, int, bool | None]  # two rows and their label
_SPELLINGS = {True: "1", False: "0", None: "?"}  # which a fit takes for two classes and no label


class Change(NamedTuple):
    remove: list[Verdict]
    add: list[Verdict]


@dataclass(frozen=True)
class _Line:
    cells: list[str]
    pair: Pair | None = None  # if it finds its rows
    verdict: Verdict | None = None  # if it also has a label
    is_new: bool = False  # this process added it, so it holds nothing of the user's


def check_path(path: Path) -> None:
    target = path.expanduser().resolve()
    if path.suffix.lower() not in (".csv", ".tsv"):
        raise InputError(f"--labels {path}: the page keeps its answers as CSV. Name a .csv or .tsv file.")
    is_unfit = target.exists() and not (target.is_file() and os.access(target, os.W_OK))
    if is_unfit or not target.parent.is_dir() or not os.access(target.parent, os.W_OK):
        raise InputError(f"--labels {path}: can't write there. Name a writable file in a folder that exists.")


class LabelsFile:
    def __init__(self, path: Path, left: Records, right: Records, encoding: str | None = None) -> None:
        self.path, self._left, self._right, self._encoding = path, left, right, encoding
        self._reader, self._target = AnswerReader(left, right), path.expanduser().resolve()
        self._bytes: bytes | None = None
        self._header, self._names = list(COLUMNS), list(COLUMNS)
        self._lines: list[_Line] = []
        self.lost: list[str] = []  # the places of the labels whose rows have left the table
        self.labels: Labels = {}  # a pair in dispute counts as unsure
        self.disputes: list[list[Verdict]] = []  # each has answers that can't all hold
        self.refresh()

    @property
    def exists(self) -> bool:
        return self._bytes is not None

    @property
    def verdicts(self) -> list[Verdict]:
        return list(dict.fromkeys(line.verdict for line in self._lines if line.verdict))

    def refresh(self) -> None:
        """Take in what another process or an editor has written."""
        if (content := self._content()) == self._bytes:
            return
        header, names, rows = self._read() if content else (list(COLUMNS), list(COLUMNS), [])
        lines, lost = [], []
        for where, cells in rows:
            named, found = dict(zip(names, cells, strict=True)), None
            if answer := self._reader.read(where, named):
                found, named["label"] = answer.rows, _SPELLINGS[answer.label]
                lost += [where] * (found is None)
            else:
                with suppress(InputError):  # a line without a label may hold anything
                    found = self._reader.rows(where, named)
            if found is None:
                lines.append(_Line(_filled(cells, names, label=named["label"])))
                continue
            pair = self._reader.pair(*found)
            cells = _filled(cells, names, label=named["label"], **self._naming(*found))
            lines.append(_Line(cells, pair, (*pair, answer.label) if answer else None))
        self._header, self._names, self.lost = header, names, lost
        self._hold(lines, content)

    def apply(self, change: Change) -> Change:
        """Gives what really changed, once that is on the disk."""
        try:
            with locked(self._target.with_name(f".{self._target.name}.lock"), "saving an answer"):
                self.refresh()
                known, wanted = set(self.verdicts), self._keyed(change.add)
                done = Change(
                    [v for v in self._keyed(change.remove) if v in known and v not in wanted],
                    [verdict for verdict in wanted if verdict not in known],
                )
                if done.remove or done.add:
                    self._write(self._changed_lines(done))
                return done
        except OSError as error:
            raise InputError(
                f"Not saved: can't write {self.path} ({error.strerror or error}). The earlier answers are "
                "safe. Free some space or mend the folder, and answer again."
            ) from error

    def _changed_lines(self, change: Change) -> list[_Line]:
        removed = set(change.remove)
        lines = [
            self._labelled(line, None) if line.verdict in removed else line
            for line in self._lines
            if not (line.verdict in removed and line.is_new)
        ]
        blank = {line.pair: place for place, line in enumerate(lines) if line.verdict is None}
        for verdict in change.add:
            if (pair := verdict[:2]) in blank:
                place = blank.pop(pair)
                lines[place] = self._labelled(lines[place], verdict)
            else:
                cells = _filled([""] * len(self._names), self._names, **self._naming(*pair))
                lines.append(self._labelled(_Line(cells, pair, is_new=True), verdict))
        return lines

    def _write(self, lines: list[_Line]) -> None:
        try:
            write_file(Results(self._header, (line.cells for line in lines)), self.path)
        except InputError as error:
            raise error.__cause__ or error from None  # its own cure speaks of --output
        self._hold(lines, self._content())

    def _hold(self, lines: list[_Line], content: bytes | None) -> None:
        self._lines, self._bytes, verdicts = lines, content, set()
        labels: Labels = {}
        for a, b, label in self.verdicts:
            verdicts.add((a, b, label))
            if label is not None or (a, b) not in labels:
                labels[a, b] = label
        both = [pair for pair in labels if {(*pair, True), (*pair, False)} <= verdicts]
        disputes: list[list[Verdict]] = [[(a, b, False), (a, b, True)] for a, b in both]
        labels |= dict.fromkeys(both)
        if self._left is self._right:
            disputes += [[(a, b, labels[a, b]) for a, b in pairs] for pairs in contradictions(labels)]
        self.labels, self.disputes = labels | {dispute[0][:2]: None for dispute in disputes}, disputes

    def _read(self) -> tuple[list[str], list[str], list[tuple[str, list[str]]]]:
        """With text_a and text_b, if the file lacks them."""
        with open_labels(self.path, self._encoding) as (table, names):
            if table.width and table.where != f"{table.source}, line 1":
                raise InputError(f"{table.where}: saving would lose what is above the header. Delete that.")
            more = [name for name in COLUMNS if name not in names]
            rows = [
                (f"{self.path}, line {line}", row + [""] * len(more)) for line, row in table.whole_rows(0)
            ]
            return (table.header or []) + more, names + more, rows

    def _content(self) -> bytes | None:
        try:
            return self._target.read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise InputError(f"can't read {self.path} ({error.strerror}). Mend its permissions.") from error

    def _keyed(self, verdicts: Iterable[Verdict]) -> dict[Verdict, None]:
        return dict.fromkeys((*self._reader.pair(a, b), label) for a, b, label in verdicts)

    def _naming(self, a: int, b: int) -> dict[str, str]:
        return {"left": str(a), "right": str(b), "text_a": self._left.text(a), "text_b": self._right.text(b)}

    def _labelled(self, line: _Line, verdict: Verdict | None) -> _Line:
        label = _SPELLINGS[verdict[2]] if verdict else ""
        return replace(line, cells=_filled(line.cells, self._names, label=label), verdict=verdict)


def _filled(cells: list[str], names: list[str], **values: str) -> list[str]:
    """Of two columns with one name, the last is the one that is read."""
    places, filled = {name: place for place, name in enumerate(names)}, list(cells)
    for name, value in values.items():
        filled[places[name]] = value
    return filled
