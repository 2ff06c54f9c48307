import datasets
import numpy as np
import pytest

from mgcnn.data.audit import audit
from mgcnn.data.pairs import Pairs, read_pairs
from mgcnn.errors import InputError
from mgcnn.files.hub import parse_hub_source
from support.tables import delimited, logged, parquet, write


def test_groups_come_from_their_column_or_the_first_text(tmp_path):
    pairs = read_pairs(write(tmp_path, "qid,query,passage,relevance\n9,q,a,1\n3,q,b,0\n9,r,c,0\n"))
    assert pairs.group_ids().tolist() == [0, 1, 0]
    assert pairs.select([2, 1]) == Pairs(["r", "q"], ["c", "b"], ["0", "0"], ["9", "3"], pairs.source, [4, 3])
    assert Pairs(pairs.text_a, pairs.text_b, pairs.labels).group_ids().tolist() == [0, 0, 1]


@pytest.mark.parametrize("labels", [[1, 0], np.array([1, 0]), list(np.array([1, 0]))])
def test_labels_from_python_are_read_as_text(labels):
    assert Pairs(["a", "b"], ["c", "d"], labels).labels == ["1", "0"]


def test_a_blank_group_is_refused_only_for_ranking(tmp_path):
    path = write(tmp_path, "group,text_a,text_b,label\n1,q,a,1\n,r,b,0\n,s,c,0\n")
    assert read_pairs(path, kind="binary").group_ids().tolist() == [0, 1, 2]
    with pytest.raises(InputError, match="line 3: the group is blank"):
        read_pairs(path, kind="ranking")


def test_the_task_picks_between_a_class_and_a_score(tmp_path):
    path = write(tmp_path, "sentence_A,sentence_B,relatedness_score,entailment_judgment\na,b,3.5,NEUTRAL\n")
    assert read_pairs(path, kind="classes").labels == ["NEUTRAL"]
    assert read_pairs(path, kind="similarity").labels == ["3.5"]


def test_the_fingerprint_follows_the_rows_and_not_the_format(tmp_path):
    pairs = read_pairs(write(tmp_path, delimited()))
    assert pairs.fingerprint() == read_pairs(write(tmp_path, parquet(), "other")).fingerprint()
    assert pairs.fingerprint() != pairs.select(range(5)).fingerprint()


def test_audit_counts_duplicates_conflicts_and_leaks():
    train = Pairs(["a", "A ", "a", "b", "c"], ["b", "b", "b", "a", "d"], ["1", "yes", "0", "0", "1"])
    test = Pairs(["x", "d"], ["y", "c"], ["0", "1"], source="test.csv", lines=[2, 3])
    with logged() as log:
        counts = audit({"train": train, "test": test})
    assert counts == {
        "train_duplicates": 1,
        "train_conflicts": 1,
        "test_duplicates": 0,
        "test_conflicts": 0,
        "train_test_shared": 1,
    }
    assert "test.csv, line 3: pairs shared by train and test" in log.getvalue()


@pytest.mark.parametrize(
    ("source", "parts"),
    [
        ("hf:me/pairs", ("me/pairs", None, "train")),
        ("hf:me/pairs:test", ("me/pairs", None, "test")),
        ("hf:me/pairs:train[:100]", ("me/pairs", None, "train[:100]")),
        ("hf:nyu-mll/glue:mrpc:validation", ("nyu-mll/glue", "mrpc", "validation")),
    ],
)
def test_data_set_names(source, parts):
    assert parse_hub_source(source) == parts


def test_a_data_set_stands_in_for_a_file(monkeypatch):
    dataset = datasets.Dataset.from_dict(
        {"premise": ["a", "b", "c"], "hypothesis": ["d", "e", "f"], "label": [2, -1, 0]}
    ).cast_column("label", datasets.ClassLabel(names=["entailment", "neutral", "contradiction"]))
    monkeypatch.setattr(datasets, "load_dataset", lambda *args, **kwargs: dataset)
    pairs = read_pairs("hf:me/nli:test")
    assert (pairs.text_a, pairs.labels) == (["a", "c"], ["contradiction", "entailment"])


def test_a_failed_download_is_a_short_message(monkeypatch):
    def fail(*args, **kwargs):
        raise ConnectionError("no route\n" * 500)

    monkeypatch.setattr(datasets, "load_dataset", fail)
    with pytest.raises(InputError, match=r"me/nli \(split train\): no route.*name the file\.$") as raised:
        read_pairs("hf:me/nli")
    assert len(str(raised.value)) < 500
