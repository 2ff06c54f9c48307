from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn.data.augmentation import negation, numbers, surface, wording
from mgcnn.data.augmentation.english import VERBS, is_english
from mgcnn.data.augmentation.lexicon import OPPOSITES, SYNONYMS
from mgcnn.data.augmentation.pairs import LONGEST_TEXT, augment, changes

ENGLISH = [
    "In March, the company said that it will buy 3 large ships for 40% more.",
    "The minister did not know why the two old roads were closed after the heavy storm.",
    "How can I cancel my card if it is lost?",
    "Prices rose on Monday, and the bank was able to pay its workers.",
]
FOREIGN = [
    "Was will der Minister in 3 Tagen an der Grenze?",
    "No hay nada a 5 minutos de la estación, me dijo.",
    "Het is 7 uur en de winkel is nog dicht.",
    "Поезд уходит в 9 часов.",
    "火车在9点离开车站。",
]


def outcomes(rule, text):
    return {rule(text, Random(seed)) for seed in range(300)}


@pytest.mark.parametrize(
    ("rule", "text", "expected"),
    [
        (negation.added, "it is open", ["it is not open", "it isn't open", "it is never open"]),
        (negation.added, "she won it", ["she did not win it", "she failed to win it", "she never won it"]),
        (negation.added, "he carries it", ["he does not carry it", "he fails to carry it"]),
        (negation.added, "we like it", ["we don't like it"]),
        (negation.added, "tea with a lemon", ["tea without a lemon", "tea with no lemon"]),
        (negation.removed, "It won’t open", ["It will open"]),
        (negation.prefixed, "Legal and unsafe", ["Illegal and unsafe", "Legal and safe"]),
        (negation.contraction, "we do not go", ["we don't go"]),
        (numbers.other_digits, "at 7", ["at 8", "at 70"]),
        (numbers.other_sign, "at 25 mg", ["at -25 mg", "at 2.5 mg", "at 2/5 mg"]),
        (numbers.other_sign, "-1.5 for $9", ["1.5 for $9", "-15 for $9", "-1.5 for €9"]),
        (numbers.other_sign, "learn C?", ["learn C#?", "learn C++?"]),
        (numbers.other_number_word, "two ships", ["nine ships"]),
        (numbers.same_number, "2 ships", ["two ships"]),
        (wording.opposite, "Prices rose", ["Prices fell"]),
        (wording.synonym, "she bought it", ["she purchased it"]),
        (surface.typo, "ship", ["sihp", "shp", "shiip", "shop"]),
    ],
)
def test_a_rule_makes_each_of_its_forms(rule, text, expected):
    assert set(expected) <= outcomes(rule, text)


def test_a_typo_leaves_negations_numbers_and_scripts_of_signs_alone():
    assert outcomes(surface.typo, "not 1234 火车离开车站") == {"not 1234 火车离开车站"}
    assert not outcomes(surface.typo, "note then") & {"not then", "note ten"}


def test_no_harmless_change_alters_a_number():
    for change in changes(ENGLISH):
        if change.matches:
            assert all("1,200.50" in text for text in outcomes(change.rule, "It costs 1,200.50 now."))


def test_a_real_match_lends_its_words_but_no_name_number_or_moved_word():
    match = "Ann said that two cats chase dogs at 5 daily", "Bob argued that ten dogs chase cats at 6 daily"
    assert outcomes(wording.as_in_a_match([match]), match[0]) == {match[0]}
    match = "the vote ended on Friday in Rome", "the ballot ended on Friday within Rome"
    assert outcomes(wording.as_in_a_match([match]), match[0]) == {
        "the ballot ended on Friday in Rome",
        "the vote ended on Friday within Rome",
    }


def test_the_word_lists_agree():
    assert not set(map(frozenset, OPPOSITES)) & set(map(frozenset, SYNONYMS))
    assert VERBS["deny"] == ("deny", "denies", "denied")
    assert VERBS["go"] == ("go", "goes", "went")


def test_every_kind_is_made_with_its_verdict_and_the_seed_decides_which():
    pairs = [(a, b, 1.0) for a in ENGLISH for b in ENGLISH if a != b]
    pairs += [("the firm said it", "the firm told us", 1.0)]
    made = augment(pairs, 1500, seed=0)
    verdicts = {(change.name, float(change.matches)) for change in changes(ENGLISH)}
    assert {(pair.change, pair.target) for pair in made} == verdicts
    assert len({pair[:2] for pair in made}) == len(made) == 1500
    assert augment(pairs, 50, seed=0) == augment(pairs, 50, seed=0) != augment(pairs, 50, seed=1)


def test_a_typo_does_not_turn_a_real_mismatch_into_a_match():
    made = augment([("the red ship sailed", "what a lovely day", 0.0)], 300, seed=0)
    real = [pair for pair in made if "lovely" in pair.text_a + pair.text_b and "sailed" in "".join(pair[:2])]
    assert {pair.target for pair in real if pair.change == "typo"} == {0.0}


def test_english_rules_leave_other_languages_alone():
    assert all(map(is_english, ENGLISH))
    assert not any(map(is_english, FOREIGN))
    made = augment([(text, text, 1.0) for text in FOREIGN], 300, seed=0)
    assert {pair.change for pair in made} == {c.name for c in changes([]) if not c.english_only}


def test_long_texts_are_left_out():
    assert augment([("the end " * LONGEST_TEXT, "the end", 1.0)], 10, seed=0) == []


@given(st.text(max_size=40), st.sampled_from(["", "It is the ", "3 of the "]))
def test_any_text_is_safe_and_a_copy_is_never_a_mismatch(text, start):
    for pair in augment([(start + text, start + text, 1.0)], 10, seed=0):
        assert pair.target == 1 or pair.text_a != pair.text_b
