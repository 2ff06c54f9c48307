import csv

import numpy as np
import pytest

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.reports import write_reports
from mgcnn.inference.decision import Calibration
from mgcnn.task import Task
from support.models import TASKS


def report(folder, task, logits, pairs):
    write_reports(task, Calibration(), np.array(logits, np.float32).reshape(len(pairs), -1), pairs, folder)
    with (folder / "worst_errors.csv").open(encoding="utf-8", newline="") as file:
        return sorted(path.name for path in folder.glob("*.png")), list(csv.DictReader(file))


def test_binary_errors_come_most_confident_first(tmp_path):
    pairs = Pairs(list("abcd"), list("wxyz"), list("1100"), lines=[2, 3, 5, 6])
    pictures, errors = report(tmp_path, TASKS["binary"], [2, -1, 3, -2], pairs)
    assert pictures == ["confusion_matrix.png", "precision_recall.png"]
    assert list(errors[0])[-2:] == ["predicted", "probability_of_predicted"]
    assert [list(row.values()) for row in errors] == [
        ["5", "c", "y", "0", "1", "0.9526"],
        ["3", "b", "x", "1", "0", "0.7311"],
    ]


@pytest.mark.filterwarnings("error")
def test_a_users_text_stays_text(tmp_path):
    task = Task("classes", (r"$\notacommand$", "=1+1", "同义"))
    pairs = Pairs(["=SUM(A1)"], ["@x <b>y"], [task.classes[0]])
    pictures, (error,) = report(tmp_path, task, [0, 1, 0], pairs)
    assert pictures == ["confusion_matrix.png"]
    assert (error["text_a"], error["text_b"], error["predicted"]) == ("'=SUM(A1)", "'@x <b>y", "'=1+1")
    assert "@x &lt;b&gt;y" in (tmp_path / "worst_errors.html").read_text(encoding="utf-8")


def test_similarity_errors_come_largest_first(tmp_path):
    pictures, errors = report(
        tmp_path, TASKS["similarity"], [0, 0], Pairs(list("ab"), list("xy"), ["3", "0"])
    )
    assert pictures == ["scatter.png"]
    assert [(row["text_a"], row["score"]) for row in errors] == [("b", "2.5"), ("a", "2.5")]


def test_ranking_errors_name_what_came_first_instead(tmp_path):
    pairs = Pairs(list("abcabca"), list("tuvwxyz"), list("1100000"))
    pictures, (error,) = report(tmp_path, TASKS["ranking"], [0, 1, 0, 2, 0, 1, 1], pairs)
    assert pictures == ["ranks.png"]
    assert error == {"text_a": "a", "text_b": "t", "label": "1", "rank": "3", "ranked_first": "w"}


@pytest.mark.parametrize("kind", ["binary", "ranking"])
def test_data_without_a_positive_is_reported_too(tmp_path, kind):
    pictures, errors = report(tmp_path, TASKS[kind], [-1, -1], Pairs(list("aa"), list("xy"), list("00")))
    assert len(pictures) == 1
    assert errors == []
