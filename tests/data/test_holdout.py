from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn.data import holdout
from mgcnn.data.pairs import Pairs
from mgcnn.errors import InputError
from mgcnn.task import Task
from support.data import varied_rows


def split(rows, kind, groups=None, fraction=0.1, seed=0):
    pairs = Pairs(*(list(map(str, column)) for column in zip(*rows, strict=True)), groups=groups)
    train, val = holdout.hold_out(pairs, Task.infer(pairs, kind), fraction, seed)
    assert len(train) + len(val) == len(pairs)
    return train, val


def unordered(pairs):
    both = zip(pairs.text_a, pairs.text_b, strict=True)
    return {frozenset(tuple(text.lower().split()) for text in pair) for pair in both}


def test_repeats_and_mirror_images_stay_on_one_side():
    rows = varied_rows(100)
    rows += [(b, a, label) for a, b, label in rows] + [(a.upper(), f" {b}", label) for a, b, label in rows]
    train, val = split(rows, "binary")
    assert len(val) == 30
    assert not unordered(train) & unordered(val)


def test_rare_classes_stay_in_training_and_reach_validation():
    rows = varied_rows(500, ["common"]) + varied_rows(2, ["rare"], "r") + varied_rows(1, ["single"], "s")
    train, val = split(rows, "classes")
    assert Counter(val.labels) == {"common": 50, "rare": 1}
    assert set(train.labels) == {"common", "rare", "single"}


@given(st.lists(st.tuples(st.integers(0, 9), st.sampled_from("pqrstuvw")), max_size=40), st.integers(0, 9))
def test_groups_stay_whole_and_no_class_leaves_training(members, seed):
    members = [*members, (10, "x"), (11, "x"), (12, "y")]
    rows = [(f"a{i}", f"b{i}", label) for i, (_, label) in enumerate(members)]
    train, val = split(rows, "classes", [str(group) for group, _ in members], fraction=0.6, seed=seed)
    assert not set(train.groups) & set(val.groups)
    assert set(val.labels) <= set(train.labels)


def test_ranking_groups_by_first_text_and_holds_out_groups_that_can_be_ranked():
    rows = [(f"q{q}", f"c{q} {c}", int(c == 0 and q < 2)) for q in range(100) for c in range(4)]
    train, val = split(rows, "ranking")
    assert not set(train.text_a) & set(val.text_a)
    assert train.labels.count("1") == val.labels.count("1") == 1


def test_one_giant_group_stays_in_training():
    groups = ["giant"] * 500 + [str(i) for i in range(100)]
    for seed in range(5):
        _, val = split(varied_rows(600), "binary", groups, seed=seed)
        assert "giant" not in val.groups


def test_similarity_is_held_out_across_its_range():
    _, val = split(varied_rows(100, [0, 1.2, 2.5, 3.7, 5]), "similarity")
    assert list(Counter(val.labels).values()) == [2] * 5


def test_the_seed_alone_decides():
    first, again, other = (split(varied_rows(200), "binary", seed=seed)[1].text_a for seed in (0, 0, 1))
    assert first == again != other


def test_a_huge_file_gives_up_a_smaller_share(monkeypatch):
    monkeypatch.setattr(holdout, "ENOUGH_ROWS", 20)
    monkeypatch.setattr(holdout, "ENOUGH_GROUPS", 5)
    assert len(split(varied_rows(1000), "binary")[1]) == 20
    rows = [(f"q{i // 10}", f"c{i}", i % 2) for i in range(1000)]
    assert len(set(split(rows, "ranking")[1].text_a)) == 5


def test_too_few_pairs_ask_for_a_validation_file():
    with pytest.raises(InputError, match=r"too few.*--data\.val"):
        split(varied_rows(2), "binary")
