import zlib
from itertools import combinations

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from mgcnn.data.clauses import neighbours as clauses_neighbours
from mgcnn.data.clauses.construction import ClauseTask, answers, divide
from mgcnn.data.clauses.neighbours import NEAR_COPY, closed_groups, nearest
from mgcnn.errors import InputError
from mgcnn.evaluation.metrics import measure
from mgcnn.inference.decision import Calibration
from mgcnn.task import Task
from support.prose import documents, write_documents

DOCUMENTS = documents()


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    """With the reprints that newswire has, whole and in part, across the splits' borders."""
    texts = [list(sentences) for sentences in DOCUMENTS]
    texts[85].append(texts[0][0].upper())
    texts[95].append("Here is a new first clause," + texts[84][0].split(",")[1])
    texts[3].append("Well, " + texts[92][0])
    return ClauseTask.build(write_documents(tmp_path_factory.mktemp("clauses") / "text", texts))


def p_at_1(task, split, scorer):
    clauses, candidates = task.splits[split], task.candidates(4, 0)[split]
    logits = [
        [scorer(first, clauses.second[candidate])]
        for first, offered in zip(clauses.first, candidates, strict=True)
        for candidate in offered
    ]
    targets = answers(candidates).ravel().astype(np.float32)
    groups = np.arange(len(clauses)).repeat(5)
    return measure(Task("ranking"), Calibration(), np.float32(logits), targets, groups)["p_at_1"]


def assert_splits_share_nothing(task):
    for one, other in combinations(task.splits.values(), 2):
        assert max(one.documents) < min(other.documents)
    clauses = [clause.casefold() for split in task.splits.values() for clause in split.first + split.second]
    assert len(clauses) == len(set(clauses))


@pytest.mark.parametrize(
    ("sentence", "clauses"),
    [
        (
            "It sold 1,200 tonnes today, and it will sell more.",
            ("It sold 1,200 tonnes today", "and it will sell more."),
        ),
        (
            "It sold well in 1986, 12 of them went abroad.",
            ("It sold well in 1986", "12 of them went abroad."),
        ),
        ("It sold all of them, and then, it sold some more of them.", None),
        ("It sold - them all, and it will sell more.", None),
        ("It sold all of them," + " more" * 31, None),
        ("It sold all of them and it will sell more.", None),
    ],
)
def test_one_comma_divides_two_clauses_of_5_to_30_words(sentence, clauses):
    assert divide(sentence) == clauses


def test_no_document_or_clause_is_in_two_splits(task):
    assert_splits_share_nothing(task)
    assert set(task.splits["train"].documents) == set(range(80))
    assert set(task.splits["val"].documents) == set(range(80, 90))
    assert set(task.splits["test"].documents) == set(range(90, 100))


def test_every_comma_adds_training_sentences_and_leaves_the_held_out_ones_alone(tmp_path):
    texts = [list(sentences) for sentences in DOCUMENTS]
    texts[2].append("In the spring, prices rose a lot, the bank said today.")
    texts[3].append("As was said, " + texts[92][0])
    texts[85].append("In the autumn, prices fell a lot, the firm said today.")
    plain = ClauseTask.build(write_documents(tmp_path / "text", texts))
    wider = plain.with_every_comma()
    assert_splits_share_nothing(wider)
    assert (wider.splits["val"], wider.splits["test"]) == (plain.splits["val"], plain.splits["test"])
    added = set(wider.splits["train"].second) - set(plain.splits["train"].second)
    assert added == {"prices rose a lot, the bank said today.", "the bank said today."}


def test_the_text_for_pretraining_holds_no_held_out_clause(task):
    assert list(task.training_text()) == DOCUMENTS[:80]


@pytest.mark.parametrize("split", ["val", "test"])
def test_a_scorer_blind_to_the_first_clause_gets_exactly_chance(task, split):
    assert p_at_1(task, split, lambda _, second: zlib.crc32(second.encode())) == pytest.approx(0.2, abs=1e-7)


@pytest.mark.parametrize("split", ["train", "val", "test"])
def test_a_constant_scorer_does_not_beat_chance_and_an_oracle_is_right(task, split):
    sentences = {sentence for document in DOCUMENTS for sentence in document}
    assert p_at_1(task, split, lambda *_: 1.0) <= 0.2
    assert p_at_1(task, split, lambda first, second: f"{first}, {second}" in sentences) == 1


@pytest.mark.parametrize("negatives", [1, 4, 100])
def test_training_negatives_are_distinct_neighbours(task, negatives):
    candidates = task.draw_candidates(negatives, np.random.default_rng(0))
    for sentence, offered in enumerate(candidates):
        assert len(set(offered)) == 1 + negatives
        assert set(offered) - set(task.neighbours[sentence]) == {sentence}


@pytest.mark.parametrize("block", [1000, 32])
def test_neighbours_are_the_nearest_of_their_block_but_for_near_copies(monkeypatch, block):
    monkeypatch.setattr(clauses_neighbours, "_BLOCK", block)
    clauses = [text for [sentence] in documents(48, 1) for text in (sentence, sentence + " too")]
    neighbours = nearest(clauses, 5)
    size = min(block, len(clauses))
    for start in range(0, len(clauses), size):
        vectors = TfidfVectorizer().fit_transform(clauses[start : start + size]).toarray()
        for cosines, found in zip(vectors @ vectors.T, neighbours[start:] - start, strict=False):
            np.testing.assert_allclose(
                cosines[found], np.sort(cosines[cosines <= NEAR_COPY])[:-6:-1], atol=1e-5
            )


@pytest.mark.parametrize("block", [1000, 20])
def test_closed_groups_are_disjoint_and_hold_no_near_copies(monkeypatch, block):
    monkeypatch.setattr(clauses_neighbours, "_BLOCK", block)
    clauses = [text for [sentence] in documents(30, 1) for text in (sentence, sentence + " too")]
    groups = closed_groups(clauses, 5, np.random.default_rng(0))
    assert groups.size == len(set(groups.flat)) >= 45
    assert all(len(set(group // 2)) == 5 for group in groups)


def test_closed_groups_gather_similar_clauses():
    clauses = [f"{topic} a{row} b{row}" for row, topic in enumerate(["wheat crop", "oil price"] * 5)]
    groups = closed_groups(clauses, 5, np.random.default_rng(0))
    assert sorted(map(sorted, groups.tolist())) == [[0, 2, 4, 6, 8], [1, 3, 5, 7, 9]]


def test_the_build_is_seeded_and_cached(task, tmp_path, monkeypatch):
    monkeypatch.setenv("MGCNN_CACHE", str(tmp_path))
    again = ClauseTask.build(task.source)
    assert again.splits == task.splits
    np.testing.assert_array_equal(again.neighbours, task.neighbours)
    assert ClauseTask.build(task.source, seed=1).splits["val"] != task.splits["val"]
    monkeypatch.delattr("mgcnn.data.clauses.construction.read_documents")
    assert ClauseTask.build(task.source).splits == task.splits


@pytest.mark.parametrize("count", [0, 1, 12])
def test_too_little_text_is_explained(tmp_path, count):
    with pytest.raises(InputError, match="too little text"):
        ClauseTask.build(write_documents(tmp_path / "text", DOCUMENTS[:count]))


def test_real_reuters(corpora):
    def overlap(first, second):
        a, b = set(first.lower().split()), set(second.lower().split())
        return len(a & b) / len(a | b)

    task = ClauseTask.build(str(corpora / "reuters21578"))
    assert 14_000 < sum(map(len, task.splits.values())) < 17_000
    assert_splits_share_nothing(task)
    assert p_at_1(task, "val", lambda _, second: zlib.crc32(second.encode())) == pytest.approx(0.2, abs=1e-7)
    assert 0.25 < p_at_1(task, "val", overlap) < 0.35
