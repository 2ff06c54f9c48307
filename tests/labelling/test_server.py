import shlex
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn.labelling.differences import marked
from support.training import mgcnn


def test_only_the_printed_address_gets_in(serve):
    page, answer = serve("customers.csv"), {"add": [[0, 3, True]]}
    assert page.address.startswith("http://127.0.0.1:")
    refused = [
        page.send("/"),
        page.send("/state"),
        page.send("/static/page.js"),
        page.send("/wrong/answers", answer),
        page.send("state", Host="elsewhere.example"),
        page.send("state", Origin="http://elsewhere.example"),
        page.send("answers", answer, Origin="http://127.0.0.1:1"),
        page.send("answers", answer, Origin="null"),
        page.send("answers", answer, Content_Type="text/plain"),  # as a form can post
    ]
    assert [status for status, *_ in refused] == [403] * 8 + [415]
    assert not Path("labels.csv").exists()
    for _, headers, _ in (*refused, page.send(""), page.send("download")):
        assert not any(name.lower().startswith("access-control") for name in headers)
        assert {"default-src 'none'", "frame-ancestors 'none'"} <= {
            *headers["Content-Security-Policy"].split("; ")
        }


def test_a_wrong_request_saves_nothing(serve):
    page = serve("customers.csv")
    bodies = [{"add": [item]} for item in ([0, 14, True], [-1, 2, True], [0, 0, False], [0, 1, 1], "x")]
    assert {page.send("answers", body)[0] for body in [*bodies, [1]]} == {400}
    assert page.send("threshold", {"threshold": 0})[0] == page.send("download?format=../x")[0] == 400
    assert not Path("labels.csv").exists()


def test_groups_are_paged_with_the_most_doubtful_first_and_can_be_searched(serve):
    page = serve("firms.csv")
    cards = [card for number in range(3) for card in page.ask(f"review?page={number}")["cards"]]
    assert sorted(card["rows"] for card in cards) == [[row, 60 + row] for row in range(30)]
    assert [card["probability"] for card in cards] == sorted(card["probability"] for card in cards)
    assert page.groups("+".join(cards[7]["members"][0]["cells"][0].upper().split())) == [cards[7]["rows"]]
    assert page.groups("%2345") == [[45]]


def test_whole_groups_join_and_a_row_leaves_without_a_contradiction(serve):
    page = serve("customers.csv")
    page.answer(1, 13, False)
    page.ask("join", rows=[0, 3, 13, 1, 5])
    assert page.groups() == [[0, 1, 3, 5, 13], [2, 9]]
    taken = page.ask("take-out", row=0, rows=[0, 1, 3, 5, 13])
    assert (page.groups(), taken["state"]["disputes"]) == ([[1, 3, 5, 13], [2, 9]], [])
    page.ask("answers", **taken["undo"])
    assert page.groups() == [[0, 1, 3, 5, 13], [2, 9]]


@pytest.mark.parametrize(
    "arguments",
    [
        ["Bob's list.csv", "--text", "name", "--text", "street"],
        ["old.csv", "new.csv", "--one-to-one"],
        ["linker", "new.csv"],
    ],
    ids=["groups", "links", "saved linker"],
)
def test_the_command_makes_the_very_file_that_is_downloaded(serve, arguments):
    Path("Bob's list.csv").write_text(Path("firms.csv").read_text() + "=1+1,@SUM(A1),,,,\n")
    if "linker" in arguments:
        assert mgcnn("link", "old.csv", "new.csv", "--save", "linker") == 0
    page, files = serve(*arguments, labels="my labels.csv"), set()

    def compare(query):
        result = page.ask(f"result?{query}")
        assert mgcnn(*shlex.split(result["command"])[1:]) == 0
        downloaded = page.send(f"download?{query}")[2]
        assert downloaded == Path(result["name"]).read_bytes()
        assert b"\n=" not in downloaded
        files.add(downloaded)

    compare("format=csv")
    for label in (False, True, None):
        page.answer(*page.ask("state")["question"]["rows"], label)
    page.ask("threshold", threshold=0.97)
    compare("format=csv")
    compare("merged=true&format=parquet")
    assert len(files) == 3


@pytest.mark.parametrize(
    ("a", "b", "marks"),
    [
        ("14 Mill Lane", "41 MILL LANE", [["14"], ["41"]]),
        ("Brightwater", "Brightwaters", [[], ["s"]]),
        (
            "cu . ft . steel door",
            "cu.ft . total capacity",
            [[" ", " ", "steel", "door"], ["total", "capacity"]],
        ),
        ("Leeds", "", [[], []]),
    ],
)
def test_differences_are_marked(a, b, marks):
    assert [[text for text, differs in pieces if differs] for pieces in marked(a, b)] == marks


@given(st.text("abß İ-\n😀"), st.text("abß İ-\n😀"))
def test_marks_change_no_text(a, b):
    assert ["".join(text for text, _ in pieces) for pieces in marked(a, b)] == [a, b]
