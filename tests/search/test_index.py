import logging

import numpy as np
import pandas as pd
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from mgcnn import Index, InputError, Matcher
from mgcnn.search import exact
from mgcnn.task import Task
from support.lists import TEXTS, OpinionatedMatcher, random_texts
from support.models import TASKS, save_tiny_model


def test_a_text_finds_itself_and_its_copy_first(index):
    [hits] = index.search([TEXTS[0]], top=4)
    assert hits[:2] == [(0, TEXTS[0], 1.0), (3, TEXTS[3], 1.0)]
    assert 1 > hits[2].score >= hits[3].score


@pytest.mark.parametrize("size", [3, 1, 0])
def test_the_best_five_of_a_shorter_list_are_all_of_it(settings, size):
    [hits] = Index(TEXTS[:size], **settings).search(["my order"], top=5)
    assert sorted(hit.index for hit in hits) == list(range(size))
    assert np.isfinite([hit.score for hit in hits]).all()


def test_empty_texts_are_counted_and_match_nothing(settings, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("mgcnn"), "propagate", True)
    index = Index(["", "a dog", " \t"], **settings)
    assert "2 rows had no text" in caplog.text
    assert [[hit.index for hit in hits] for hits in index.search(["dog", " "])] == [[1], []]
    assert index.duplicates(0.01) == index.best_pairs(5) == index.search([]) == []


def test_a_query_with_no_good_match_finds_none():
    index = Index(TEXTS, vectors=None)
    assert [len(hits) for hits in index.search(["red car", "zebra"], min_score=0.3)] == [1, 0]


def test_ngrams_in_words_are_tf_idf_of_three_and_four_characters(monkeypatch):
    monkeypatch.setattr("mgcnn.search.ngrams._BOUNDARY_SHARE", 0)
    texts = random_texts(40)
    weights = TfidfVectorizer(analyzer="char_wb", ngram_range=(3, 4), sublinear_tf=True).fit_transform(texts)
    rows, scores = Index(texts, vectors=None).nearest(texts, 40)
    expected = np.take_along_axis((weights @ weights.T).toarray(), rows, axis=1)
    assert np.mean(np.abs(scores - expected) < 1e-3) > 0.97  # two n-grams may share a bucket


@pytest.mark.parametrize("transformer", [False, True])
def test_letters_count_for_more_among_unknown_words(bert, transformer):
    prose, codes = (
        Index(texts, vectors=bert, transformer=transformer).letters
        for texts in (TEXTS, ["kx-450 red", "zq9"])
    )
    assert prose == 0.1 and codes == 0.85
    assert Index(TEXTS, vectors=bert, transformer=transformer, letters=0.5).letters == 0.5


@pytest.mark.parametrize("too_few_to_tile", [0, 1000])
def test_results_do_not_depend_on_batches(bert, monkeypatch, too_few_to_tile):
    monkeypatch.setattr(exact, "_TOO_FEW_TO_TILE", too_few_to_tile)
    texts, queries = random_texts(150), random_texts(160)[140:]
    together = Index(texts, vectors=bert, letters=0.5)
    expected = together.search(queries), together.duplicates(0.01), together.best_pairs(9)
    assert expected[1]
    monkeypatch.setattr(exact, "_BLOCK_ENTRIES", 17)
    monkeypatch.setattr("mgcnn.search.ngrams._CHUNK_CHARACTERS", 100)
    apart = Index(texts, vectors=bert, letters=0.5)
    apart._neighbours._exact.queries_at_once = 7
    found = [apart.search([query])[0] for query in queries]
    assert (found, apart.duplicates(0.01), apart.best_pairs(9)) == expected


def test_added_entries_are_found_and_change_no_score(index):
    [before] = index.search(["my order"], top=99)
    index.add(["a big dog sleeps", "THE red car runs"])
    assert set(before) < set(index.search(["my order"], top=99)[0])
    assert index.search(["a big dog sleeps"], top=1)[0][0].index == 8
    assert index.duplicates(1) == [[0, 3], [2, 9]]


def test_a_matcher_decides_close_cases_but_not_clear_ones():
    texts = ["red car one", "red car two", "zebra"]
    matcher = OpinionatedMatcher(lambda a, b: -99 if b == "red car one" else 99)
    plain, rescored = (Index(texts, vectors=None, matcher=m).search(["red car"])[0] for m in (None, matcher))
    assert [hit.index for hit in rescored] == [1, 0, 2]
    assert rescored[2].score == plain[2].score + 0.2


def test_a_matcher_has_less_say_on_words_that_it_was_not_trained_on(tmp_path):
    matcher = OpinionatedMatcher(lambda a, b: 99, familiarity=0.3)
    assert Index(["zebra"], vectors=None, matcher=matcher).search(["car"])[0][0].score == 0.018
    real = Matcher.load(save_tiny_model(tmp_path / "model"))
    assert real.familiarity(["a", "qzxv", "港", "a"]) == 0.5


@pytest.mark.parametrize(
    ("task", "logit"),
    [
        (Task("ranking"), lambda a, b: 50 + ("two" in b)),
        (Task("similarity", high=5), lambda a, b: "two" in b),
        (Task("classes", ("contradiction", "entailment", "neutral")), lambda a, b: [1, "two" in b, 0]),
    ],
)
def test_a_matcher_of_any_task_rescores(task, logit):
    index = Index(["red car one", "red car two"], vectors=None, matcher=OpinionatedMatcher(logit, task))
    assert index.search(["red car"], top=1)[0][0].index == 1


def test_classes_with_no_match_among_them_are_refused():
    with pytest.raises(InputError, match="can't rescore"):
        Index(TEXTS, vectors=None, matcher=OpinionatedMatcher(None, Task("classes", ("a", "b", "c"))))


@pytest.mark.parametrize("kind", sorted(set(TASKS) - {"classes"}))
def test_a_saved_model_moves_scores_towards_its_own_opinion(tmp_path, kind):
    matcher = Matcher.load(save_tiny_model(tmp_path / "model", kind))
    matcher.familiarity = lambda words: 1.0
    texts, query = random_texts(8, words=2), "a red car"
    plain, rescored = (
        sorted(Index(texts, vectors=None, matcher=m).search([query], 8)[0]) for m in (None, matcher)
    )
    changes = [after.score - before.score for before, after in zip(plain, rescored, strict=True)]
    logits = matcher.logits([(query, text) for text in texts])[:, 0]
    assert np.corrcoef(changes, logits)[0, 1] > 0.95


@pytest.mark.parametrize("logit", [-99, 99])
def test_a_matcher_lifts_no_text_to_a_copys_score_and_lowers_no_copy(logit):
    matcher = OpinionatedMatcher(lambda a, b: logit if a != b else -logit)
    index = Index(["the red car!", "the red car", "The red car"], vectors=None, matcher=matcher)
    first, second, other = index.search(["the red car"])[0]
    assert (first.index, first.score, second.score) == (1, 1, 1) and other.score < 1


def test_columns_may_be_a_data_frame_whose_missing_values_are_blank():
    frame = pd.DataFrame(
        {
            "text": ["red car", None, "nan"],
            "count": pd.array([1, None, 3], "Int64"),
            "price": np.array([0.1, np.nan, 2.5], np.float32),
            7: pd.to_datetime([None, None, "2024-01-05 10:30"]),
        },
        index=[9, 4, 2],
    )
    index = Index(frame["text"], columns=frame, vectors=None)
    assert index.texts == ["red car", "", "nan"]
    assert index.columns == {
        "text": index.texts,
        "count": ["1", "", "3"],
        "price": ["0.1", "", "2.5"],
        "7": ["", "", "2024-01-05 10:30:00"],
    }
    index.add(["a", "b"], {"COUNT ": [None, 4], "price": [float("nan"), 0]})
    assert [cells[3:] for cells in index.columns.values()] == [["a", "b"], ["", "4"], ["", "0"], ["", ""]]


def test_the_device_reaches_the_transformer(bert, tmp_path):
    Index(TEXTS, vectors=bert, transformer=True).save(tmp_path / "index")
    for call in (
        lambda: Index(["a text that is in no cache"], vectors=bert, device="cuda:99"),
        lambda: Index(TEXTS, vectors=bert, transformer=True, device="cuda:99"),
        lambda: Index.load(tmp_path / "index", device="cuda:99"),
    ):
        with pytest.raises(InputError, match="cannot use the device 'cuda:99'"):
            call()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda index: index.search("a query"), "list of strings"),
        (lambda index: index.search(["a"], top=0), "whole number"),
        (lambda index: index.search(["a"], min_score=float("nan")), "min_score"),
        (lambda index: index.duplicates(80), "from 0.01 to 1"),
        (lambda index: index.add(["a", None]), "item 1"),
        (lambda index: index.add({"text": ["a"]}), "whole table"),
        (lambda index: index.add(["a"], {"id": []}), "0 cells"),
        (lambda index: index.add(["a"], pd.Series(["a"])), "DataFrame or a dict"),
        (lambda index: Index(["a"], letters=2), "from 0 to 1"),
        (lambda index: Index(["a"], vectors=None, transformer=True), "only letters"),
    ],
)
def test_mistakes_are_named_and_change_nothing(call, message):
    index = Index(TEXTS, vectors=None)
    with pytest.raises(InputError, match=message):
        call(index)
    assert index.texts == TEXTS
