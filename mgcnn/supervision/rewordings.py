"""What is left over on each side of a true pair, once the words that its texts share are aligned."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from difflib import SequenceMatcher
from itertools import chain, pairwise

import numpy as np

from mgcnn.data.pairs import Pairs
from mgcnn.nn.idioms import LONGEST_IDIOM
from mgcnn.vocabulary.tokenizer import Tokenizer

Ids = tuple[int, ...]
Words = tuple[Ids, ...]

_TRUE_FROM = 0.75  # of a target between 0 and 1
_LONGEST_SPAN = 3  # words
# A rewording must recur, and be usual for its phrase: "of the" stands against "in" now and then by chance.
_LEAST_COUNT, _LEAST_SHARE = 3, 0.2
_MOST_PAIRS, _MOST_WORDS, _MOST_REWORDINGS = 20_000, 100, 4096  # these bound the time and the model's size


@dataclass
class Rewordings:
    """Pairs of spans that stand for each other, such as "hold up" and "delay"."""

    spans: list[tuple[Ids, Ids]] = field(default_factory=list)
    idioms: set[Ids] = field(default_factory=set)  # the phrases among them that `Idioms` can hold

    def padded(self) -> np.ndarray:
        """[rewordings, 2, tokens]"""
        width = max(map(len, chain(*self.spans)), default=0)
        rows = [span + (0,) * (width - len(span)) for span in chain(*self.spans)]
        return np.array(rows, np.int64).reshape(len(self.spans), 2, width)


def find_rewordings(pairs: Pairs, targets: np.ndarray, tokenizer: Tokenizer) -> Rewordings:
    """Those with a phrase of several words on at least one side."""
    rows = np.random.default_rng(0).permutation(np.flatnonzero(targets >= _TRUE_FROM))[:_MOST_PAIRS]
    sides = (_words([texts[row] for row in rows], tokenizer) for texts in (pairs.text_a, pairs.text_b))
    true = list(zip(*sides, strict=True))
    counts = Counter(leftover for a, b in true for leftover in _leftovers(a, b))
    recurring = [(spans, count) for spans, count in counts.most_common() if count >= _LEAST_COUNT]
    phrases = {span for spans, _ in recurring for span in spans if len(span) > 1}
    uses = Counter(run for words in chain(*true) for run in _runs(words) if run in phrases)

    found = Rewordings()
    for (a, b), count in recurring:
        usual = [sum(span, ()) for span in (a, b) if span in phrases and count >= _LEAST_SHARE * uses[span]]
        if usual and len(found.spans) < _MOST_REWORDINGS:
            found.spans.append((sum(a, ()), sum(b, ())))
            found.idioms.update(phrase for phrase in usual if len(phrase) <= LONGEST_IDIOM)
    return found


def _words(texts: list[str], tokenizer: Tokenizer) -> Iterator[Words]:
    tokens, starts_word = tokenizer.encode(texts), tokenizer.kinds()[:, 1].tolist()
    for start, end in pairwise(tokens.offsets.tolist()):
        ids = tuple(tokens.ids[start:end].tolist())
        edges = [place for place, token in enumerate(ids) if starts_word[token] or not place]
        yield tuple(ids[first:last] for first, last in pairwise([*edges, len(ids)]))[:_MOST_WORDS]


def _leftovers(a: Words, b: Words) -> Iterator[tuple[Words, Words]]:
    """Each in a fixed order, whichever text it came from."""
    for change, start_a, end_a, start_b, end_b in SequenceMatcher(None, a, b, autojunk=False).get_opcodes():
        if change == "replace" and max(end_a - start_a, end_b - start_b) <= _LONGEST_SPAN:
            spans = a[start_a:end_a], b[start_b:end_b]
            yield min(spans), max(spans)


def _runs(words: Words) -> Iterator[Words]:
    for size in range(2, _LONGEST_SPAN + 1):
        yield from (words[start : start + size] for start in range(len(words) - size + 1))
