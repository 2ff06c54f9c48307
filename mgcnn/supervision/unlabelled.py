"""The texts or pairs of --data.unlabelled."""

import logging
from dataclasses import dataclass, field
from itertools import chain

from mgcnn.data.identity import text_key
from mgcnn.data.texts import open_texts
from mgcnn.errors import InputError
from mgcnn.files.display import counted

log = logging.getLogger(__name__)


@dataclass
class Unlabelled:
    texts: list[str] = field(default_factory=list)
    pairs: list[tuple[str, str]] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.texts) + len(self.pairs)

    def all_texts(self) -> list[str]:
        return list(dict.fromkeys(chain(self.texts, *self.pairs)))


def read_unlabelled(source: str, measured: set[str], encoding: str | None = None) -> Unlabelled:
    """Leaves out each row with a text whose `text_key` is in `measured`."""
    with open_texts(source, setting="--data.unlabelled", pairs=True, encoding=encoding) as table:
        name, noun = table.source, "pair" if len(table.columns) == 2 else "text"
        rows = [tuple(cells[column].strip() for column in table.columns) for _, cells in table.rows]
    whole = [row for row in rows if all(row)]
    if not whole:
        raise InputError(
            f"{name} holds no text. Give --data.unlabelled one text a line, or a table of pairs."
        )
    if empty := len(rows) - len(whole):
        log.warning("%s: skipped %s with an empty text.", name, counted(empty, "row"))
    kept = [row for row in whole if measured.isdisjoint(map(text_key, row))]
    if leaks := len(whole) - len(kept):
        log.info("%s: left out %s with a validation or test text.", name, counted(leaks, "row"))
    log.info("Unlabelled: %s.", counted(len(kept), noun))
    if noun == "text":
        return Unlabelled(texts=[text for (text,) in kept])
    return Unlabelled(pairs=[(a, b) for a, b in kept])
