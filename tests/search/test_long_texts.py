import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn import Index, InputError
from mgcnn.data.passages import MOST_CHARACTERS, passage_spans
from support.lists import OpinionatedMatcher, random_texts

SENTENCES = [f"{text}." for text in random_texts(400, words=8)]
DOCUMENTS = [" ".join(SENTENCES[start : start + 40]) for start in range(0, 360, 40)]


@given(st.text(' \n.。aA!"é', max_size=200), st.integers(5, 40), st.sampled_from([None, 1, 5]))
def test_passages_hold_every_character_once(text, size, enough):
    passages = [text[start:end] for start, end in passage_spans(text, size, enough)]
    assert "".join("".join(passages).split()) == "".join(text.split())
    assert all(0 < len(passage) <= size + passage.count('"') for passage in passages)


def test_a_passage_ends_with_a_sentence_and_not_with_an_abbreviation_or_a_wrapped_line():
    sentences = [
        "We waited for hours for Dr. Lee and\nher team.",
        "They never came to the house!",
        "At around 9 p.m. Harbour Care Inc. called to say sorry.",
        "第二天，我们自己去了医院，在那里等了一整个上午。",
    ]
    text = " ".join(sentences * 2)
    assert [text[start:end] for start, end in passage_spans(text, 200, 10)] == sentences * 2


def test_a_late_sentence_is_found_and_named_also_after_adding_and_saving(settings, tmp_path):
    index = Index(["a short one", *DOCUMENTS[:5], ""], **settings)
    index.add([*DOCUMENTS[5:], DOCUMENTS[0]])
    index.save(tmp_path / "index")
    for each in index, Index.load(tmp_path / "index"):
        late, first, short = each.search([SENTENCES[358][3:], SENTENCES[39], "a short one!"], top=11)
        assert (late[0].index, late[0].text, late[0].passage) == (10, DOCUMENTS[8], SENTENCES[358])
        assert [(hit.index, hit.passage) for hit in first[:2]] == [(1, SENTENCES[39]), (11, SENTENCES[39])]
        assert sorted(hit.index for hit in late) == [*range(6), *range(7, 12)]
        assert short[0].passage == "a short one" and len(short[0]) == 3


def test_a_short_sentence_is_not_hidden_by_the_next():
    text = " ".join([*SENTENCES[:20], "It never came.", *SENTENCES[20:30]])
    [[hit]] = Index([text], vectors=None).search(["never came"])
    assert hit.passage == "It never came."


def test_a_long_query_is_read_whole(settings):
    half = " ".join(SENTENCES[:20] + SENTENCES[360:380])
    rows, scores = Index([half, *DOCUMENTS], **settings).nearest([DOCUMENTS[0], DOCUMENTS[0] + " Bye."], 3)
    assert rows[:, :2].tolist() == [[1, 0], [1, 0]]
    assert scores[0, 0] == 1 > scores[1, 0] > 0.95 and scores[1, 0] - scores[1, 1] > 0.15
    assert Index(SENTENCES[39:100], **settings).nearest([DOCUMENTS[0]], 1)[0] == 0


def test_one_long_entry_does_not_crowd_the_others_out():
    echo = " ".join(f"The red car runs on day {day}." for day in range(500))
    rows, _ = Index([echo, "a red bus", "blue"], vectors=None).nearest(["the red car runs"], 3)
    assert rows.tolist() == [[0, 1, 2]]


def test_a_matcher_rescores_the_best_passage():
    seen = []
    Index(DOCUMENTS, vectors=None, matcher=OpinionatedMatcher(lambda *pair: seen.append(pair) or 0)).search(
        [SENTENCES[77][2:]]
    )
    assert seen[0] == (SENTENCES[77][2:], SENTENCES[77])


def test_approximate_search_reads_passages():
    sentences = [f"{text}." for text in random_texts(1200, words=8)]
    index = Index([" ".join(sentences[row::30]) for row in range(30)], vectors=None, exact=False)
    assert np.array_equal(index.nearest(sentences[-30:], 2)[0][:, 0], np.arange(30))


def test_a_text_past_the_limit_is_refused():
    with pytest.raises(InputError, match="has 2,000,001 characters"):
        Index(["x" * (MOST_CHARACTERS + 1)], vectors=None)
