"""What one small change that alters the meaning does to a paraphrase model's verdict.

    python -m benchmarks.probes MODEL...

Each of MSRP's test sentences that allows a change is paired with its changed self. The changes are made by
rule and nobody has labelled them. Most should be rejected, though swapping names in a list changes nothing.
"""

import argparse
import re
from collections.abc import Callable

import numpy as np

from benchmarks.corpora import load_corpus
from benchmarks.processes import print_table
from mgcnn import Matcher

_NAME = re.compile(r"(?<=[a-z,] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")


def negated(text: str) -> str:
    return re.sub(r"\b(is|are|was|were|will|would|could)\b(?! not)", r"\1 not", text, count=1)


def names_swapped(text: str) -> str:
    names = list(_NAME.finditer(text))
    if len(names) < 2:
        return text
    a, b = names[0], names[-1]
    return text[: a.start()] + b[0] + text[a.end() : b.start()] + a[0] + text[b.end() :]


def number_changed(text: str) -> str:
    return re.sub(r"\d", lambda digit: str(int(digit[0]) % 9 + 1), text, count=1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("models", nargs="+", metavar="MODEL")
    matchers = {folder: Matcher.load(folder) for folder in parser.parse_args().models}
    texts = load_corpus("msrp").splits["test"].text_a
    changes: dict[str, Callable[[str], str]] = {
        "`not` added": negated,
        "Two names swapped": names_swapped,
        "A number changed": number_changed,
    }
    probes = {"None": [(text, text) for text in texts]}
    probes |= {name: [(t, change(t)) for t in texts if change(t) != t] for name, change in changes.items()}
    rows = []
    for name, pairs in probes.items():
        rejected = (
            np.mean(matcher.score(pairs) < matcher.calibration.threshold) for matcher in matchers.values()
        )
        rows.append([name, f"{len(pairs):,}", *(f"{share:.1%}" for share in rejected)])
    print_table(["Change", "Pairs", *(f"Rejected by {folder}" for folder in matchers)], rows)


if __name__ == "__main__":
    main()
