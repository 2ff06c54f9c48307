"""How a field of two records compares, in a word. The weights of evidence and the reasons both go by it."""

from enum import IntEnum

import numpy as np

from mgcnn.records.comparisons import ROW, Comparer, Comparisons


class Level(IntEnum):
    DIFFERENT = 0
    DISTANT = 1
    PARTLY = 2
    SIMILAR = 3
    NEARLY = 4
    SAME = 5
    CONFLICT = 6  # alike, but for a number, a code or a negation
    BLANK = 7


WORDS = "different", "different", "partly alike", "similar", "similar", "same", "conflicting", "blank"
RARE_CODE = 0.75
_BOUNDS = 0.15, 0.35, 0.55, 0.75


def levels(comparer: Comparer, pairs: Comparisons, field: int) -> np.ndarray:
    kind = "prose" if field == ROW else comparer.fields[field].kind
    if kind == "number":
        likeness = np.interp(pairs(field, "nearness", 0), (0.7, 1), (0, 0.5))
    elif kind in ("code", "date"):
        likeness = np.interp(pairs(field, "spelling", 0), (0.4, 0.7, 0.85, 1), (0, 0.45, 0.7, 0.9))
    else:
        by_terms = (pairs(field, "ngrams", 0) + pairs(field, "words", 0)) / 2
        likeness = np.maximum(np.interp(pairs(field, "spelling", 0), (0.4, 1), (0, 1)), by_terms)
        likeness = np.maximum(likeness, pairs(field, "meaning", 0) * (pairs(field, "readable", 0) > 0.5))
    equal, codes = pairs(field, "equal"), pairs(field, "all_codes")
    found = np.where(np.isnan(equal), Level.BLANK, np.digitize(likeness, _BOUNDS))
    if kind != "code":
        found[pairs(field, "elsewhere") > 0.99] = Level.NEARLY
    found[(codes < 1) | (pairs(field, "numbers") < 1)] = Level.CONFLICT
    found[(codes == 1) & (pairs(field, "codes") > RARE_CODE)] = Level.NEARLY
    found[pairs(field, "unchanged") == 0] = Level.CONFLICT
    found[equal == 1] = Level.SAME
    return found.astype(np.uint8)


def reasons(comparer: Comparer, pairs: Comparisons) -> list[str]:
    """Such as "same surname, postcode; similar dob; different first_name"."""
    if comparer.is_list:
        found = levels(comparer, pairs, ROW)
        found[pairs(ROW, "typo") == 1] = len(WORDS)
        texts = [f"{word} text" for word in WORDS] + ["same text but for a typo"]
        texts[Level.CONFLICT] = "a number, a code, a negation or a direction differs"
        return [texts[level] for level in found.tolist()]
    found = np.array([levels(comparer, pairs, field) for field in comparer.shared], np.uint8)
    patterns, places = np.unique(found.reshape(-1, len(pairs)).T, axis=0, return_inverse=True)
    names = [comparer.fields[field].name for field in comparer.shared]
    texts = [_reason(names, [WORDS[level] for level in pattern]) for pattern in patterns.tolist()]
    return [texts[place] for place in places.tolist()]


def _reason(names: list[str], words: list[str]) -> str:
    parts = []
    for word in ("same", "similar", "partly alike", "conflicting", "different"):
        if fields := [name for name, own in zip(names, words, strict=True) if own == word]:
            more = f" and {len(fields) - 4} more" if len(fields) > 5 else ""
            parts.append(f"{word} {', '.join(fields[: 4 if more else 5])}{more}")
    return "; ".join(parts) or "judged by the words of the whole rows"
