"""Drawing augmented pairs of every kind from a set of texts."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from random import Random
from typing import NamedTuple

from mgcnn.data.augmentation import negation, numbers, surface, wording
from mgcnn.data.augmentation.english import is_english
from mgcnn.data.augmentation.rules import Rule

# Longer texts cost more to train on, and one word counts for less in them.
LONGEST_TEXT = 600  # characters
_TRIES = 8  # texts that a rule is tried on before another rule is drawn
_ALSO_HARMLESS = 0.25
_BOTH_NEGATED = 0.15
_PREPARED = 0.7


class Change(NamedTuple):
    name: str
    rule: Rule
    matches: bool
    weight: float
    english_only: bool = True
    on_real_pairs: float = 0.0  # the share that starts from a labelled pair, and not from a text and its copy
    prepare: Rule | None = None  # applied to both texts first


class AugmentedPair(NamedTuple):
    text_a: str
    text_b: str
    target: float
    change: str


def changes(english_texts: Sequence[str], matches: Sequence[tuple[str, str]] = ()) -> list[Change]:
    return [
        Change("copy", lambda text, _: text, True, 1, english_only=False),
        Change("typo", surface.typo, True, 40, english_only=False, on_real_pairs=0.3),
        Change("case", surface.case, True, 1, english_only=False),
        Change("spacing", surface.spacing, True, 4, english_only=False),
        Change("punctuation", surface.punctuation, True, 4, english_only=False),
        Change("contraction", negation.contraction, True, 3),
        Change("same number", numbers.same_number, True, 1),
        Change("synonym", wording.synonym, True, 4),
        Change("reworded", wording.as_in_a_match(matches), True, 10),
        Change("filler", wording.filler, True, 4),
        Change("word order", wording.word_order, True, 1),
        Change("negation added", negation.added, False, 17, on_real_pairs=0.06),
        Change("negation removed", negation.removed, False, 2),
        Change("negative prefix", negation.prefixed, False, 4),
        Change("other digits", numbers.other_digits, False, 8, english_only=False, on_real_pairs=0.02),
        Change(
            "other sign",
            numbers.other_sign,
            False,
            5,
            english_only=False,
            prepare=numbers.with_place_for_sign,
        ),
        Change("other number word", numbers.other_number_word, False, 4),
        Change("opposite", wording.opposite, False, 10),
        Change("phrase dropped", wording.phrase_dropped, False, 4),
        Change("other word", wording.other_word(english_texts), False, 1),
    ]


def augment(pairs: Sequence[tuple[str, str, float]], count: int, seed: int) -> list[AugmentedPair]:
    """At most `count` distinct pairs, made from labelled `pairs` whose target 1 means a match."""
    rng = Random(seed)
    usable = [pair for pair in pairs if max(len(pair[0]), len(pair[1])) <= LONGEST_TEXT]
    if not usable:
        return []
    made: dict[tuple[str, str], AugmentedPair] = {}
    for pair in islice(_attempts(rng.sample(usable, min(count, len(usable))), rng), 3 * count):
        if pair is not None:
            made.setdefault((pair.text_a, pair.text_b), pair)
        if len(made) == count:
            break
    return list(made.values())


def _attempts(pairs: Sequence[tuple[str, str, float]], rng: Random) -> Iterator[AugmentedPair | None]:
    english = cache(is_english)
    matches = [(a, b) for a, b, target in pairs if target == 1]
    kinds = changes([text for pair in pairs for text in pair[:2] if english(text)], matches)
    harmless = [change for change in kinds if change.matches]

    def draw(among: list[Change]) -> Change:
        return rng.choices(among, [change.weight for change in among])[0]

    def attempt(change: Change) -> AugmentedPair | None:
        *texts, target = rng.choice(pairs)
        other, text = rng.sample(texts, 2)
        in_english = english(text)
        if change.english_only and not in_english:
            return None
        if rng.random() >= change.on_real_pairs:
            if in_english and rng.random() < _BOTH_NEGATED:
                text = negation.added(text, rng)  # or the mere presence of "not" would mean no
            if change.prepare and rng.random() < _PREPARED:
                text = change.prepare(text, rng)
            other, target = text, 1.0
        changed = change.rule(text, rng)
        if changed == text and change.name != "copy":
            return None
        if not change.matches:
            if target < 1 or not _now_differs(text, changed, other):
                return None
            target = 0.0
        # Neither a typo nor the number of changes may give the answer away.
        extra = draw(harmless)
        if rng.random() < _ALSO_HARMLESS and (in_english or not extra.english_only):
            other = extra.rule(other, rng)
        first, second = rng.sample([other, changed], 2)
        return AugmentedPair(first, second, target, change.name)

    while True:
        change = draw(kinds)
        yield next(filter(None, (attempt(change) for _ in range(_TRIES))), None)


def _now_differs(text: str, changed: str, match: str) -> bool:
    """Whether the change hit something that `text` and its `match` both say."""
    if text == match:
        return True
    before, after, theirs = (each.lower().split() for each in (text, changed, match))
    lost = set(before) - set(after)
    gained = set(after) - set(before)
    return lost <= set(theirs) and not gained & set(theirs) and not negation.is_negated(match)
