from itertools import islice, product

import pytest

import mgcnn
from mgcnn.records import candidates
from mgcnn.search import approximate
from support.lists import OpinionatedMatcher, random_texts

OTHERS = ["Where can I find the invoice for my order?", "The delivery driver left it with a neighbour."]
SENT = "Please send the parcel from Leeds to Bristol before the weekend"


def groups(*texts, **settings):
    return mgcnn.dedupe([*texts, *OTHERS], vectors=None, **settings).indices


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (SENT, SENT.replace("parcel", "pacrel")),
        (SENT, SENT.replace("before", "befor").replace("Bristol", "Bristoll")),
        (SENT, SENT.upper() + "!"),
        (
            "Take 2 tablets every day after your evening meal",
            "Take two tablets every day after your evening meal",
        ),
        ("I never received the card that I ordered", "I nevr received the card that I ordered"),
        ("Do you deliver to France and Germany as well?", "Do you deliver to Germany and France as well?"),
        ("Ibuprofen 15 mg", "ibuprofen 15mg"),
        ("KIRMIZI HALI", "kırmızı halı"),
    ],
)
def test_a_harmless_change_groups(a, b):
    assert groups(a, b) == [[0, 1]]


@pytest.mark.parametrize(
    ("a", "b"),
    [
        ("1.5 mg", "15 mg"),
        ("1/2 inch", "12 inch"),
        ("18 C", "-18 C"),
        ("2 boxes", "three boxes"),
        ("model FX820W", "model FX820R"),
        ("vitamin B", "vitamin D"),
        ("5 mg", "5 g"),
        ("C code", "C# code"),
        ("goods that work", "goods that never work"),
        ("goods that do work", "goods that don't work"),
        ("goods that are safe", "goods that are unsafe"),
        ("goods from Leeds to New York", "goods from New York to Leeds"),
        ("a move from my main account to my card", "a move from my card to my main account"),
        ("a way from A to B", "a way from B to A"),
        ("a way to convert PDF to Word", "a way to convert Word to PDF"),
        ("a way to increase the limit", "a way to decrease the limit"),
    ],
)
def test_a_change_of_meaning_keeps_texts_apart(a, b):
    frame = "Our customers in the north of the country have been asking for {} since the start of the year"
    assert groups(frame.format(a), frame.format(b)) == []
    assert mgcnn.link([frame.format(a), *OTHERS], [frame.format(b)], vectors=None).pairs == []


def test_a_text_with_no_number_does_not_join_two_with_different_ones():
    frame = "The patient should take {}tablets every morning with a large glass of water before breakfast"
    found = groups(
        frame.format("2 "), frame.format("3 "), frame.format(""), frame.format("").replace("large", "lrage")
    )
    assert found and not any({0, 1} <= set(group) for group in found)


def test_crowds_of_near_copies_are_one_group():
    crowd = [SENT + "".join(marks) for marks in islice(product("!?.,;:", repeat=5), 3000)]
    assert groups(*crowd) == [list(range(3000))]
    [text] = random_texts(1, words=30)
    typos = {text[:place] + text[place + 1 :] for place in range(len(text)) if text[place] != " "}
    assert groups(text, *typos) == [list(range(1 + len(typos)))] and len(typos) > 60


def test_a_long_list_compares_few_far_texts_and_still_finds_typos(monkeypatch):
    texts = random_texts(300, words=4)
    texts += [text[:5] + text[6:] for text in texts[:30]]
    exact = mgcnn.dedupe(texts, vectors=None).indices
    monkeypatch.setattr(candidates, "_MOST_EXACT", 50)
    monkeypatch.setattr(candidates, "_NEAREST", 0)
    monkeypatch.setattr(candidates, "_CLOSE", 2)
    found = mgcnn.dedupe(texts, vectors=None)
    assert found.indices == exact and len(exact) > 25 and len(found._scoring.a) == 30


def test_the_finer_cells_of_a_very_long_list_give_its_duplicates_in_any_order(monkeypatch):
    monkeypatch.setattr(candidates, "_MOST_EXACT", 50)
    monkeypatch.setattr(approximate, "_FINE_CELL", 5)
    texts = random_texts(300, words=8)
    texts += [text + " x" for text in texts[:30]]
    plain, turned = (mgcnn.dedupe(rows, vectors=None) for rows in (texts, texts[::-1]))
    assert plain.indices == [[row, 300 + row] for row in range(30)]
    assert {(*group.texts, group.probability) for group in plain} == {
        (*group.texts[::-1], group.probability) for group in turned
    }


def test_copies_group_whatever_the_matcher_says():
    against = OpinionatedMatcher(lambda a, b: -99)
    assert groups("???x", "a b", "???x", "A  B", matcher=against, threshold=1) == [[0, 2], [1, 3]]


def test_a_matcher_splits_and_joins_close_cases():
    texts = SENT, SENT.replace("Please send", "Kindly ship")
    found = [
        groups(
            *texts, matcher=OpinionatedMatcher(lambda a, b, logit=logit: logit * (a in texts and b in texts))
        )
        for logit in (-9, 9)
    ]
    assert found == [[], [[0, 1]]]


def test_an_index_makes_the_same_decision(tmp_path):
    texts = [SENT, *OTHERS, SENT.replace("parcel", "pacrel"), SENT.replace("send", "never send"), OTHERS[0]]
    mgcnn.Index(texts, vectors=None).save(tmp_path / "index")
    assert mgcnn.Index.load(tmp_path / "index").duplicates() == [[0, 3], [1, 5]]
    assert (
        mgcnn.dedupe(texts, vectors=None).indices
        == mgcnn.dedupe(tmp_path / "index").indices
        == [[0, 3], [1, 5]]
    )
    assert [pair[:2] for pair in mgcnn.Index(texts, vectors=None).best_pairs(2)] == [(1, 5), (0, 3)]
