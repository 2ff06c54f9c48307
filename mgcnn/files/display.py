"""A user's text, made safe to show."""

import re

# Control characters, line separators, the marks that reorder a line, and halves of surrogate pairs.
_UNSAFE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str, keep: str = "") -> str:
    r"""Spell out, as in `\u001b`, each character that a terminal would obey, but for those in `keep`."""
    return _UNSAFE.sub(lambda found: found[0] if found[0] in keep else f"\\u{ord(found[0]):04x}", text)


def quoted(text: str, limit: int = 40) -> str:
    """A short, quoted form for a message."""
    return repr(text if len(text) <= limit else text[:limit] + "...")


def listed(texts: list[str] | tuple[str, ...], limit: int = 12) -> str:
    more = f" and {len(texts) - limit:,} more" if len(texts) > limit else ""
    return ", ".join(map(quoted, texts[:limit])) + more


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
