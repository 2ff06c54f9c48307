"""Which column holds what, by its name."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from mgcnn.data.cells import is_name, is_prose
from mgcnn.data.labels import TaskKind, is_value
from mgcnn.errors import InputError
from mgcnn.files.display import listed, quoted
from mgcnn.files.tables.records import plain_name

Role = Literal["text_a", "text_b", "label", "group"]
ROLES: tuple[Role, ...] = get_args(Role)

_STEMS = ("text", "sentence", "sent", "question", "string", "phrase", "title", "s", "q")
_CLASS_NAMES = frozenset(
    {"goldlabel", "gold", "class", "category", "target", "quality", "entailmentjudgment", "entailmentlabel"}
    | {prefix + name for name in ("duplicate", "paraphrase", "match", "relevant") for prefix in ("", "is")}
)
_SCORE_NAMES = frozenset(
    {"score", "similarity", "similarityscore", "relatedness", "relatednessscore", "relevance", "rating"}
)
POSITIVE_NAMES = frozenset(stem + noun for stem in ("positive", "pos") for noun in ("", "text", "passage"))
NEGATIVE_NAME = re.compile(r"(hard)?neg(ative)?s?(text|passage)?\d*")
_TEXT_NAME = re.compile(
    r"(text|sentence|question|answer|quer(y|ie)|title|name|description|content|body|document|passage"
    r"|utterance|message|comment|phrase|entr(y|ie))s?[ab12]?"
)
_FIELD_NAMES = "id sku product brand price company customer email phone address city date subject type"
# How `search` and `dedupe --pairs` name the columns of each side.
SIDE_PREFIXES = {"text_a": ("query_", "a_"), "text_b": ("entry_", "b_")}


def _numbered(digit: str, letter: str, ordinal: str) -> frozenset[str]:
    forms = (f"{{}}{digit}", f"{digit}{{}}", f"{{}}{letter}", f"{ordinal}{{}}")
    names = {form.format(stem) for form in forms for stem in _STEMS}
    return frozenset(name for name in names if name[-1].isdigit() or len(name) > 2)


# For each role, sets of plain names. A name in an earlier set wins, and two in one set are ambiguous.
_USUAL: dict[Role, tuple[frozenset[str], ...]] = {
    "text_a": (
        frozenset({"texta"}),
        _numbered("1", "a", "first") | {"premise", "textleft"},
        frozenset({"query", "question", "anchor"}),
    ),
    "text_b": (
        frozenset({"textb"}),
        _numbered("2", "b", "second") | {"hypothesis", "textright"},
        frozenset({"candidate", "answer", "passage", "document", "response", "sentence"}),
        POSITIVE_NAMES,
    ),
    "label": (frozenset({"label", "labels"}), _CLASS_NAMES | _SCORE_NAMES),
    "group": (frozenset({"group"}), frozenset({"groupid", "queryid", "questionid", "qid"})),
}


def is_label_name(name: str) -> bool:
    return any(plain_name(name) in names for names in _USUAL["label"])


def is_usual_name(name: str) -> bool:
    """Whether mgcnn knows this as the name of a column."""
    if not is_name(name):
        return False
    plain = plain_name(re.sub(r"^(query|entry)_(?=.)", "", name.strip()))
    usual = any(plain in names for tiers in _USUAL.values() for names in tiers)
    return usual or plain in _FIELD_NAMES.split() or bool(_TEXT_NAME.fullmatch(plain))


def is_id_name(name: str) -> bool:
    return bool(re.search(r"(?i:(^|[\W_])(id|idx|index|key|uuid)\d*$)|[a-z]I[Dd]$|^q?id\d*$", name.strip()))


def likely_texts(names: list[str], rows: list[list[str]]) -> list[int]:
    """The columns that might be a list's text, by the first kind of evidence that there is."""
    indices = range(len(names))
    cells = [[row[index] for row in rows if row[index].strip()] for index in indices]
    possible = [i for i in indices if not (is_id_name(names[i]) or is_label_name(names[i]))]
    return (
        [i for i in indices if plain_name(names[i]) == "text" or len(names) == 1]
        or [i for i in possible if _TEXT_NAME.fullmatch(plain_name(names[i])) or is_prose(cells[i])]
        or [i for i in possible if not all(map(is_value, cells[i]))]
    )


def shown_columns(header: list[str] | None) -> str:
    return f"The columns are {listed(header)}" if header else "The file has no header"


@dataclass(frozen=True)
class Columns:
    """How to read a table of pairs. A column is a name, a position from 1, or None for the usual names."""

    text_a: str | int | None = None
    text_b: str | int | None = None
    label: str | int | None = None
    group: str | int | None = None
    encoding: str | None = None
    no_label: str | int | None = None  # a label that means that its row has none

    def setting(self, role: Role) -> str:
        """How the user names this column, for a message."""
        return f"--data.{role}"

    def matches(self, role: Role, header: list[str], kind: TaskKind | None = None) -> list[int]:
        """The indices of the columns whose names are the most usual for the role."""
        names = [plain_name(name) for name in header]
        tiers = _USUAL[role]
        if role == "label" and kind is not None:
            suited = _SCORE_NAMES if kind in ("similarity", "ranking") else _CLASS_NAMES
            tiers = (tiers[0], suited, *tiers[1:])
        found = ([index for index, name in enumerate(names) if name in tier] for tier in tiers)
        return next(filter(None, found), [])

    def given(self) -> list[str | int]:
        return [choice for role in ROLES if (choice := getattr(self, role)) is not None]

    def find(
        self, role: Role, header: list[str] | None, width: int, where: str, kind: TaskKind | None = None
    ) -> int | None:
        """The column's index, or None if it was neither asked for nor recognised."""
        if (choice := getattr(self, role)) is not None:
            return find_column(choice, header, width, where, self.setting(role))
        found = self.matches(role, header or [], kind)
        return _only(found, role, header or [], where, self.setting(role)) if found else None


def find_column(choice: str | int, header: list[str] | None, width: int, where: str, setting: str) -> int:
    """The index of a column that the user gave, by its name or its position from 1."""
    if (name := str(choice)).isdecimal():
        if not 1 <= int(name) <= width:
            raise InputError(f"{where}: there is no column {choice}. Set {setting} from 1 to {width}.")
        return int(name) - 1
    names = header or []
    alike = [index for index, other in enumerate(names) if plain_name(other) == plain_name(name) != ""]
    if not (found := [index for index, other in enumerate(names) if other.strip() == name] or alike):
        cure = f"Set {setting} to a column's name or position."
        raise InputError(f"{where}: there is no column {quoted(name)}. {shown_columns(header)}. {cure}")
    return _only(found, name, names, where, setting)


def _only(found: list[int], name: str, header: list[str], where: str, setting: str) -> int:
    if len(found) > 1:
        names = " or ".join(f"{quoted(header[index])} (column {index + 1})" for index in found[:5])
        raise InputError(f"{where}: {name} could be {names}. Choose with {setting} NAME or POSITION.")
    return found[0]
