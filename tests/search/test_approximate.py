import numpy as np
import pytest

from mgcnn import Index
from mgcnn.search import approximate
from support.lists import random_texts

ORIGINALS = random_texts(1100, words=10)
TEXTS = ORIGINALS + [text + " x" for text in ORIGINALS[:50]]


@pytest.fixture(scope="module")
def saved(tmp_path_factory, bert):
    folder = tmp_path_factory.mktemp("approximate") / "index"
    Index(TEXTS, vectors=bert, exact=False).save(folder)
    assert (folder / "codes.npy").exists()
    return folder


def test_it_finds_what_exact_search_does(saved):
    fast, exact = (Index.load(saved, exact=exact) for exact in (False, True))
    queries = [" ".join(text.split()[:6]) for text in ORIGINALS[100:200]]
    (rows, scores), (exact_rows, exact_scores) = fast.nearest(queries, 1), exact.nearest(queries, 1)
    assert np.mean(rows == exact_rows) >= 0.98
    np.testing.assert_allclose(scores[rows == exact_rows], exact_scores[rows == exact_rows], atol=1.1e-4)
    assert fast.duplicates() == exact.duplicates() == [[row, 1100 + row] for row in range(50)]
    assert {pair[:2] for pair in fast.best_pairs(50)} == {(row, 1100 + row) for row in range(50)}


def test_it_never_pads_its_results(saved, monkeypatch):
    monkeypatch.setattr(approximate, "_READ", 1)
    monkeypatch.setattr(approximate, "_READ_A_HIT", 0)
    rows, scores = Index.load(saved, exact=False).nearest(["abc"], 2000)
    assert sorted(rows[0]) == list(range(len(TEXTS))) and np.isfinite(scores).all()


def test_a_copy_is_found_even_if_its_cell_is_not_read(saved, monkeypatch):
    def the_first_entries(self, vectors, size, *_):
        return np.tile(np.arange(size), (len(vectors), 1)), None

    monkeypatch.setattr(approximate.ApproximateNeighbours, "_shortlists", the_first_entries)
    [hits] = Index.load(saved, exact=False).search([TEXTS[900].upper()])
    assert hits[0] == (900, TEXTS[900], 1) and hits[1].score < 1


def test_the_nearest_cells_hold_most_duplicates(saved, monkeypatch):
    monkeypatch.setattr(approximate, "_READ_FOR_DUPLICATES", 100)
    monkeypatch.setattr(approximate, "_READ_A_HIT", 0)
    assert len(Index.load(saved, exact=False).duplicates()) >= 48


def test_a_query_with_nothing_to_go_on_is_no_crash(saved):
    empty, marks = Index.load(saved, exact=False).search(["", "\u200b"])
    assert empty == [] and [hit.score for hit in marks] == [0] * 5


def test_it_takes_new_entries_without_being_built_again(saved, tmp_path, monkeypatch):
    monkeypatch.delattr(approximate.ApproximateNeighbours, "fit")
    index = Index.load(saved, exact=False)
    index.add(["a wholly new entry"])
    index.save(tmp_path / "index")
    [[hit]] = Index.load(tmp_path / "index", exact=False).search(["wholly new entry"], top=1)
    assert hit.index == len(TEXTS)


def test_the_inverted_file_is_built_once_the_queries_have_paid_for_it():
    choose = Index(random_texts(70_000, words=4), vectors=None)._neighbours.choose
    assert not isinstance(choose(1, 5), approximate.ApproximateNeighbours)
    assert any(isinstance(choose(1, 5), approximate.ApproximateNeighbours) for _ in range(1000))
    assert not isinstance(choose(100, 1000), approximate.ApproximateNeighbours)  # for its long shortlists
