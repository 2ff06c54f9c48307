import json

import pytest

from mgcnn.data.pairs import read_pairs
from mgcnn.errors import InputError
from mgcnn.task import Task
from support.tables import HEADER, delimited, json_lines, logged, write


@pytest.fixture
def labelled(tmp_path):
    return lambda labels: read_pairs(
        write(tmp_path, delimited([HEADER, *(["a", "b", label] for label in labels.split("|"))]))
    )


@pytest.mark.parametrize("kind", ["binary", "classes"])
@pytest.mark.parametrize(
    ("labels", "names"),
    [
        ("1|0|1", [0, 1]),
        ("1.0|0,0|1", [0, 1]),
        ("1|-1|+1", [-1, 1]),
        ("TRUE|false|True", ["false", "TRUE"]),
        ("Yes|no| yes ", ["no", "Yes"]),
        ("yes|0|1", ["0", "yes"]),
        ("duplicate|not_duplicate|Duplicate", ["not_duplicate", "duplicate"]),
        ("match|other|MATCH", ["other", "match"]),
        ("good|unrelated|good", ["unrelated", "good"]),
    ],
)
def test_spellings_of_yes_and_no(labelled, kind, labels, names):
    pairs = labelled(labels)
    with logged() as log:
        task = Task.infer(pairs, kind)
    assert (task.kind, task.outputs, log.getvalue()) == ("binary", 1, "")
    assert task.targets(pairs).tolist() == [1, 0, 1]
    assert [task.label(0), task.label(1)] == names
    assert task.targets(labelled("no|1|TRUE")).tolist() == [0, 1, 1]


def test_json_booleans_and_floats(tmp_path):
    pairs = read_pairs(write(tmp_path, json_lines([["a", "b", label] for label in (True, 0.0, None)])))
    assert Task.infer(pairs, "binary").targets(pairs).tolist() == [1, 0]


def test_arbitrary_names_are_ordered_aloud_or_by_the_setting(labelled):
    with logged() as log:
        assert Task.infer(labelled("dog|cat"), "binary").classes == ("cat", "dog")
    assert "--data.positive 'cat'" in log.getvalue()
    assert Task.infer(labelled("dog|cat"), "binary", "CAT").classes == ("dog", "cat")
    assert Task.infer(labelled("yes|no"), "binary", "False").classes == ("yes", "no")
    with pytest.raises(InputError, match="no label is 'cow'"):
        Task.infer(labelled("dog|cat"), "binary", "cow")


def test_classes_take_their_commonest_spelling(labelled):
    pairs = labelled("Neutral|NEUTRAL|NEUTRAL|NA|NA|007|007|7|7")
    task = Task.infer(pairs, "classes")
    assert (task.classes, task.outputs) == (("007", "7", "NA", "NEUTRAL"), 4)
    assert task.targets(pairs).tolist() == [3, 3, 3, 2, 2, 0, 0, 1, 1]
    assert task.label(1) == "7"
    assert Task.from_dict(json.loads(json.dumps(task.to_dict()))) == task


def test_a_slip_among_classes_is_reported(labelled):
    with logged() as log:
        Task.infer(labelled("0|1|0|1|#REF!"), "classes")
    assert "line 6: the label '#REF!' makes a class of its own" in log.getvalue()


@pytest.mark.parametrize(
    ("labels", "kept"),
    [
        *((labels, labels) for labels in ("1|0|-1", "1|-1", "0.5|-1|-0.2", "+|-|+", "15%|80%")),
        ("2.5|-1.0|NA|0|-", "2.5|-1.0|0"),
    ],
)
def test_when_minus_one_is_a_label(labelled, labels, kept):
    assert labelled(labels).labels == kept.split("|")


def test_minus_one_zero_and_one_are_three_classes_or_three_scores(labelled):
    pairs = labelled("-1|0|1|-1")
    assert Task.infer(pairs, "classes").labels == [-1, 0, 1]
    assert Task.infer(pairs, "similarity").targets(pairs).tolist() == [0, 0.5, 1, 0]
    with pytest.raises(InputError, match=r"--data\.no_label -1"):
        Task.infer(pairs, "binary")
    with pytest.raises(InputError, match="no row has two texts and a label"):
        labelled("-1|-1")


def test_soft_labels_grades_and_scores(labelled):
    for kind, labels, targets in [
        ("binary", "0,25|1|0", [0.25, 1, 0]),
        ("binary", "+|-", [1, 0]),
        ("binary", "25%|100 %|0", [0.25, 1, 0]),
        ("ranking", "2|0|yes", [2, 0, 1]),
        ("ranking", "relevant|irrelevant", [1, 0]),
        ("ranking", "1|-1", [1, 0]),
        ("similarity", "−2|0,5|3.0", [0, 0.5, 1]),
    ]:
        pairs = labelled(labels)
        assert Task.infer(pairs, kind).targets(pairs).tolist() == targets


@pytest.mark.parametrize(
    ("kind", "labels", "message"),
    [
        ("binary", "1|1.0|yes", "single class"),
        ("binary", "1|0|1|0|2", "line 6: the label '2' is the rarest of 3 .*--config classify"),
        ("classes", "|".join(str(n / 10) for n in range(50)), "--config similarity"),
        ("classes", "|".join(f"id{n}" for n in range(1001)), "limit is 1,000 classes"),
        ("ranking", "good|bad|fair", "ranking needs two names, or numbers"),
        ("ranking", "2|0|-3", "line 4: the label '-3' is not a relevance"),
        ("similarity", "1|2|high", "line 4: the label 'high' is not a number"),
        ("similarity", "1|2|1e999", "line 4: the label '1e999' is not a number"),
    ],
    ids=lambda value: value[:20],
)
def test_labels_that_do_not_fit_the_task(labelled, kind, labels, message):
    pairs = labelled(labels)
    with pytest.raises(InputError, match=message):
        Task.infer(pairs, kind).targets(pairs)


def test_a_label_never_seen_in_training(labelled):
    with pytest.raises(InputError, match=r"line 3: the label '1' was never seen in training.*'cat', 'dog'"):
        Task("binary", ("cat", "dog")).targets(labelled("Cat|1"))
