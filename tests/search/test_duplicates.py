from itertools import combinations, islice, product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mgcnn.search import Index, duplicates, groups
from support.lists import OpinionatedMatcher, random_texts

CHAIN = ["alpha bravo charlie", "alpha bravo charlie delta echo", "charlie delta echo"]


def all_scores(index):
    rows, scores = index.nearest(index.texts, max(len(index), 1))
    return np.take_along_axis(scores, np.argsort(rows), axis=1)


def test_ten_copies_are_one_group_and_distinct_texts_none():
    assert Index(["one text"] * 10, vectors=None).duplicates() == [list(range(10))]
    assert Index(random_texts(20), vectors=None).duplicates() == []


def test_copies_group_whatever_their_letters_or_the_matcher_say():
    index = Index(["???", "a b", "???", "A  B"], vectors=None, matcher=OpinionatedMatcher(lambda a, b: -99))
    assert index.duplicates(1) == [[0, 2], [1, 3]]


def test_groups_do_not_chain():
    index = Index(CHAIN, vectors=None)
    scores = all_scores(index)
    assert min(scores[0, 1], scores[1, 2]) > 0.6 > scores[0, 2]
    assert index.duplicates(0.6) == [[0, 1]]
    assert index.duplicates(scores[0, 2]) == [[0, 1, 2]]


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from(CHAIN[1].split()), min_size=1, max_size=4).map(" ".join), max_size=15),
    st.sampled_from([0.3, 0.6, 0.9]),
)
def test_every_two_in_a_group_are_alike_and_no_groups_could_join(texts, threshold):
    index = Index(texts, vectors=None)
    found, scores = index.duplicates(threshold), all_scores(index)
    grouped = [row for group in found for row in group]
    assert len(grouped) == len(set(grouped)) and found == sorted(map(sorted, found))
    assert all(scores[np.ix_(group, group)].min() >= threshold for group in found)
    alone = [[row] for row in range(len(texts)) if row not in grouped]
    assert all(scores[np.ix_(a, b)].min() < threshold for a, b in combinations(found + alone, 2))


@pytest.mark.parametrize(("exact", "count"), [(True, 3000), (False, 1100)])
def test_thousands_of_near_copies_are_one_group(bert, exact, count):
    sentence = "how do i reset the password of my old bank account"
    crowd = [sentence + "".join(marks) for marks in islice(product("!?.,;:", repeat=5), count)]
    texts = [*crowd, f"{sentence} and change my card", *random_texts(30)]
    assert Index(texts, vectors=bert if exact else None, exact=exact).duplicates() == [list(range(count))]


def test_crowds_are_whole_and_apart_and_their_members_alike(monkeypatch):
    for module in (groups, duplicates):
        monkeypatch.setattr(module, "LARGEST_CLUSTERED", 25)
    first, second = random_texts(2, words=30)
    nearly = " ".join(first.split()[:20])
    index = Index([f"{text} {n}" for text in (first, second, nearly) for n in range(60)], vectors=None)
    scores = all_scores(index)
    threshold = scores[:60, 120:].max()  # a few links join the first crowd to the last
    found = index.duplicates(threshold)
    assert all(scores[np.ix_(group, group)].min() >= threshold for group in found)
    assert found == [list(range(start, start + 60)) for start in (0, 60, 120)]


def test_two_crowds_that_are_alike_are_one_group():
    """Each text's nearest are all in its own crowd."""
    [text] = random_texts(1, words=30)
    texts = [f"{text} {end}{'!' * count}" for end in ("one", "two") for count in range(30)]
    assert Index(texts, vectors=None).duplicates() == [list(range(60))]


def test_a_matcher_splits_and_joins_close_cases():
    score = all_scores(Index(CHAIN[:2], vectors=None))[0, 1]
    against, in_favour = (
        Index(CHAIN[:2], vectors=None, matcher=OpinionatedMatcher(lambda a, b, logit=logit: logit))
        for logit in (-9, 9)
    )
    assert against.duplicates(score - 0.05) == []
    assert in_favour.duplicates(score + 0.05) == [[0, 1]]


@pytest.mark.parametrize(("size", "count", "expected"), [(30, 1, 1), (30, 100, 100), (3, 100, 10)])
def test_the_best_pairs_are_exactly_so_many_and_each_comes_once(size, count, expected):
    texts = random_texts(size)
    index = Index([*texts, texts[0], texts[0]], vectors=None)
    pairs, scores = index.best_pairs(count), all_scores(index)
    assert len(pairs) == len({(a, b) for a, b, _ in pairs if a < b}) == expected
    best = np.sort(scores[np.triu_indices(len(index), 1)])[::-1][:count]
    assert [score for _, _, score in pairs] == [scores[a, b] for a, b, _ in pairs] == best.tolist()
