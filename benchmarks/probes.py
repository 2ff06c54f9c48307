"""What one small change does to a paraphrase model's verdict.

    python -m benchmarks.probes MODEL...

Each of MSRP's test sentences that allows a change is paired with its changed self. The changes are made by
rule and nobody has labelled them, so a few are wrong: swapping names in a list changes nothing. The rules
share no code with those that make up training pairs. If MGCNN_DATA holds negation/pairs.tsv.gz, a sample of
CANNOT (Anschütz, Miguel Lozano and Groh 2023) in which every pair is negated, that is scored too.
"""

import argparse
import re
import string
from collections.abc import Callable
from random import Random

import numpy as np

from benchmarks.corpora import load_corpus
from benchmarks.processes import data_folder, print_table
from mgcnn import Matcher
from mgcnn.data.pairs import read_pairs

Change = Callable[[str], str]
Probes = dict[tuple[str, bool], list[tuple[str, str]]]  # by name, and by whether the pairs match

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
# The augmented training pairs list none of these.
_OPPOSITES = {
    "jumped": "plunged",
    "slipped": "soared",
    "advanced": "retreated",
    "surged": "slumped",
    "killed": "saved",
    "wounded": "healed",
    "charged": "acquitted",
    "convicted": "cleared",
    "filed": "withdrew",
    "military": "civilian",
    "total": "partial",
    "broad": "narrow",
    "recent": "distant",
    "chief": "deputy",
}
_SYNONYMS = {
    "officials": "authorities",
    "reported": "disclosed",
    "jumped": "leapt",
    "killed": "slain",
    "wounded": "injured",
    "earnings": "profits",
    "customers": "clients",
    "expected": "anticipated",
    "plans": "intends",
    "released": "issued",
    "group": "organization",
}


def negated(text: str) -> str:
    return re.sub(r"\b(is|are|was|were|will|would|could)\b(?! not)", r"\1 not", text, count=1)


def negated_otherwise(text: str) -> str:
    words = Random(text).choice(["by no means", "in no way", "scarcely", "barely"])
    return re.sub(r"\b(is|are|was|were)\b(?! not)", rf"\1 {words}", text, count=1)


def names_swapped(text: str) -> str:
    names = list(_NAME.finditer(text))
    if len(names) < 2:
        return text
    a, b = names[0], names[-1]
    return text[: a.start()] + b[0] + text[a.end() : b.start()] + a[0] + text[b.end() :]


def number_changed(text: str) -> str:
    return re.sub(r"\d", lambda digit: str(int(digit[0]) % 9 + 1), text, count=1)


def replaced(words: dict[str, str]) -> Change:
    return lambda text: re.sub(rf"\b({'|'.join(words)})\b", lambda word: words[word[0]], text, count=1)


def mistyped(template: str) -> Change:
    """Rewrites two letters within a word of four or more. In `template`, {2} is a random letter."""

    def change(text: str) -> str:
        rng = Random(text)
        if not (words := list(re.finditer(r"[A-Za-z]{4,}", text))):
            return text
        word = rng.choice(words)
        at = rng.randrange(word.start() + 1, word.end() - 1)
        return (
            text[:at]
            + template.format(*text[at : at + 2], rng.choice(string.ascii_lowercase))
            + text[at + 2 :]
        )

    return change


_CHANGES: list[tuple[str, bool, Change]] = [
    ("Capitals and double spaces", True, lambda text: text.upper().replace(" ", "  ")),
    ("Typo: two letters swapped", True, mistyped("{1}{0}")),
    ("Typo: a letter dropped", True, mistyped("{1}")),
    ("Typo: a letter added", True, mistyped("{0}{2}{1}")),
    ("Typo: a wrong letter", True, mistyped("{2}{1}")),
    ("Two typos", True, lambda text: mistyped("{2}{1}")(mistyped("{1}")(text))),
    ("A synonym that no rule lists", True, replaced(_SYNONYMS)),
    ('"not" added', False, negated),
    ("A negation that no rule makes", False, negated_otherwise),
    ("A number changed", False, number_changed),
    ("A minus sign added", False, lambda text: re.sub(r"(?<= )(?=\d)", "-", text, count=1)),
    ("A decimal point added", False, lambda text: re.sub(r"(?<= \d)(?=\d )", ".", text, count=1)),
    ("An opposite that no rule lists", False, replaced(_OPPOSITES)),
    ("Two names swapped", False, names_swapped),
]


def make_probes(texts: list[str]) -> Probes:
    probes = {("None", True): [(text, text) for text in texts]}
    for name, matches, change in _CHANGES:
        probes[name, matches] = [(text, new) for text in texts if (new := change(text)) != text]
    return probes


def share_right(matcher: Matcher, pairs: list[tuple[str, str]], matches: bool) -> float:
    return float(np.mean((matcher.score(pairs) >= matcher.calibration.threshold) == matches))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    folders = parser.parse_args().models
    matchers = [Matcher.load(folder) for folder in folders]
    probes = make_probes(load_corpus("msrp").splits["test"].text_a)
    if (path := data_folder() / "negation/pairs.tsv.gz").is_file():
        cannot = read_pairs(path)
        probes["CANNOT's negations", False] = list(zip(cannot.text_a, cannot.text_b, strict=True))
    rows = []
    for (name, matches), pairs in probes.items():
        shares = [share_right(matcher, pairs, matches) for matcher in matchers]
        verdict = "match" if matches else "no match"
        rows.append([name, verdict, f"{len(pairs):,}", *(f"{share:.1%}" for share in shares)])
    print_table(["Change", "Right verdict", "Pairs", *folders], rows)


if __name__ == "__main__":
    main()
