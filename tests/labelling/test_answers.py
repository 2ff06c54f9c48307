"""No answer is lost, and no question is wasted."""

import csv
import errno
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import mgcnn
from mgcnn.data.pairs import read_pairs
from mgcnn.labelling.labels_file import Change, LabelsFile
from mgcnn.labelling.session import Session
from mgcnn.records.groups import Groups
from support.training import mgcnn as command

LABELS = Path("labels.csv")


def lines(path=LABELS):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def saved(table="customers.csv"):
    return mgcnn.dedupe(table, LABELS).labels


def test_an_answer_outlives_kill_9_and_a_second_process(serve, client_of):
    arguments = [sys.executable, "-m", "mgcnn", "label", "customers.csv", "--labels", LABELS]
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    with subprocess.Popen(arguments, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            both = serve("customers.csv"), client_of(process.stdout.readline().strip())
            with ThreadPoolExecutor(4) as pool:
                list(pool.map(lambda row: both[row % 2].answer(4, row, False), range(5, 14)))
        finally:
            process.kill()
    assert saved() == {(4, row): False for row in range(5, 14)}
    assert both[0].ask("state")["answered"] == 9


def test_a_full_disk_is_reported_and_leaves_the_file_whole(serve, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    page = serve("customers.csv")
    state, before = page.answer(0, 3, True)["state"], LABELS.read_bytes()
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        status, _, message = page.send("answers", {"add": [[*state["question"]["rows"], False]]})
    assert (status, LABELS.read_bytes()) == (400, before)
    assert b"Not saved: can't write labels.csv (No space left" in message
    assert [page.ask("state")[key] for key in ("answered", "question")] == [1, state["question"]]
    assert page.answer(1, 5, True)["state"]["answered"] == 2


def test_the_users_own_lines_and_columns_survive_a_sorted_table_and_an_editor(serve):
    LABELS.write_text(
        "note;Left;Right;Label\nrang them;3;0;yes\n;1;5;same\nask;6;7;\nsold;4;12;0\nlater;x;;\n"
    )
    serve("customers.csv").answer(8, 11, False)
    header, *rows = Path("customers.csv").read_text().splitlines()
    rows = ["15,Ivy Tearooms,1 High Street,York,,", *reversed(rows[:4] + rows[5:])]
    Path("sorted.csv").write_text("\n".join([header, *rows]))
    page = serve("sorted.csv")
    assert [page.ask("state")[key] for key in ("answered", "lost")] == [3, 1]
    LABELS.write_text(LABELS.read_text().replace("rang them", "wrote") + "typed,0,1,unsure,,\n")
    undo = page.answer(7, 8, False)["undo"]
    assert [(line["note"], line["Left"], line["Right"], line["Label"]) for line in lines()] == [
        ("wrote", "10", "13", "1"),
        ("", "12", "9", "1"),
        ("ask", "8", "7", "0"),
        ("sold", "4", "12", "0"),
        ("later", "x", "", ""),
        ("", "6", "3", "0"),
        ("typed", "0", "1", "?"),
    ]
    assert lines()[3]["text_a"].startswith("Dunlin")
    page.ask("answers", **undo)
    assert (lines()[2]["note"], lines()[2]["Label"]) == ("ask", "")
    assert saved("sorted.csv") == {(10, 13): True, (9, 12): True, (3, 6): False, (0, 1): None}


def test_a_file_that_an_editor_has_spoiled_is_left_alone(serve):
    page = serve("customers.csv")
    LABELS.write_text(spoiled := "left,right,label\n0,3,perhaps\n")
    status, _, message = page.send("answers", {"add": [[1, 5, True]]})
    assert (status, LABELS.read_text()) == (400, spoiled)
    assert b"labels.csv, line 2: 'perhaps' is no label" in message


def test_contradictions_are_kept_and_shown_until_they_are_settled(serve):
    LABELS.write_text("left,right,label\n0,3,1\n3,13,1\n0,13,0\n1,5,1\n")
    page = serve("customers.csv")
    state = page.answer(5, 1, False)["state"]  # as from a second tab
    assert [[step["verdict"] for step in steps] for steps in state["disputes"]] == [
        [[1, 5, False], [1, 5, True]],
        [[0, 13, False], [0, 3, True], [3, 13, True]],
    ]
    assert page.send("download")[0] == 400
    assert page.ask("answers", remove=[[1, 5, True], [3, 13, True]])["state"]["disputes"] == []
    assert saved() == {(0, 3): True, (0, 13): False, (1, 5): False}


def test_a_fit_reads_the_file_as_it_is(serve):
    page = serve("customers.csv")
    for answer in (0, 3, True), (6, 7, False), (8, 11, None):
        page.answer(*answer)
    pairs = read_pairs(LABELS)
    assert pairs.labels == ["1", "0"]
    assert [text[:14] for text in pairs.text_a + pairs.text_b] == [
        *("Alder & Finch ", "Elm Street Den", "ALDER AND FINC", "Elm Street Dry")
    ]


def test_undo_takes_the_line_out_and_asks_again(serve):
    page = serve("firms.csv")
    question = page.ask("state")["question"]
    answered = page.answer(*question["rows"], True)
    assert answered["state"]["question"] != question
    assert page.ask("answers", **answered["undo"], ask_again=True)["state"]["question"] == question
    assert lines() == []


def test_questions_go_on_during_a_refit_and_none_follows_from_the_answers(monkeypatch):
    groups, may_end, refit = mgcnn.dedupe("firms.csv"), threading.Event(), Groups.with_labels
    monkeypatch.setattr(Groups, "questions", lambda *_: [(0, 1), (1, 2), (2, 3), (4, 5), (6, 7)])
    LABELS.write_text("left,right,label\n0,2,1\n")
    session = Session(groups, LabelsFile(LABELS, groups.left, groups.right))
    monkeypatch.setattr(Groups, "with_labels", lambda *a, **k: may_end.wait(60) and refit(*a, **k))
    asked = []
    for _ in range(2):
        asked.append(session.state()["question"])
        session.change(Change([], [(*asked[-1], False)]))
    assert (asked, session.state()["learning"]) == ([(0, 1), (4, 5)], True)
    may_end.set()
    with session.current() as learned:
        assert learned.labels == {(0, 2): True, (0, 1): False, (4, 5): False}


@pytest.mark.parametrize("names", [["firms.csv"], ["old.csv", "new.csv"]], ids=["one", "two"])
def test_next_prints_the_pages_questions_and_never_an_answered_one(serve, names, capsys):
    def pairs(rows):
        return [[int(row["left"]), int(row["right"])] for row in rows]

    assert command("label", *names, "--next", 20, "--labels", LABELS) == 0
    printed = list(csv.DictReader(capsys.readouterr().out.splitlines()))
    assert {row["label"] for row in printed} == {""}
    assert list(printed[0]) == ["left", "right", "label", "text_a", "text_b"]
    page = serve(*names)
    assert page.ask("state")["question"]["rows"] == pairs(printed)[0]
    for pair, label in zip(pairs(printed), [True, False, None], strict=False):
        page.answer(*pair, label)
    assert command("label", *names, "--next", 200, "--labels", LABELS, "--output", "next.csv") == 0
    again = pairs(lines(Path("next.csv")))
    assert again and not any(pair in again for pair in pairs(printed)[:3])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([], "as in --labels labels.csv"),
        (["--labels=labels.xlsx"], "Name a .csv or .tsv file"),
        (["--labels=missing/labels.csv"], "can't write there"),
        (["--labels=customers.csv"], "there is no column"),
        (["--labels=titled.csv"], "line 2: saving would lose"),
        (["--labels=labels.csv", "--port=70000"], "can't listen there"),
        (["--next=5", "--output=labels.csv"], "holds answers, which would be lost"),
        (["--next=5", "--one-to-one"], "are for two tables"),
    ],
)
def test_a_mistake_is_named_and_no_file_changes(arguments, message, capsys):
    LABELS.write_text("left,right,label\n0,3,1\n")
    Path("titled.csv").write_text("My labels\nleft,right,label\n0,3,1\n")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert command("label", "customers.csv", *arguments) == 2
    assert message in capsys.readouterr().err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before
