import csv
import io
import json
from pathlib import Path

import pytest

from mgcnn.cli import main

CUSTOMERS = str(Path(__file__).parents[2] / "examples" / "customers.csv")
ORDERS = """Order;Customer;Address;Tel
7001;Heron Printworks;60 Foundry Yd;
7002;Juniper Tea Rooms;2 Abbey Walk;0131 496 0999
7003;=Foxglove Books;3 Market Sq;(0118) 496 0666
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("orders.csv").write_text(ORDERS)

    def run(*arguments):
        main(arguments)
        output = capsys.readouterr().out
        if "csv" in arguments:
            return list(csv.DictReader(io.StringIO(output)))
        return [json.loads(line) for line in output.splitlines()]

    return run


def test_the_bundled_table_is_cleaned_as_the_readme_shows(run):
    assert [group["indices"] for group in run("dedupe", CUSTOMERS)] == [[0, 3, 13], [1, 5], [2, 9]]
    merged = run("dedupe", CUSTOMERS, "--merged")
    assert len(merged) == 10 and (merged[0]["company"], merged[0]["rows"]) == ("Alder & Finch Bakery", 3)


def test_link_prints_links_or_every_right_row(run):
    links = run("link", CUSTOMERS, "orders.csv", "--save", "linker")
    assert [(link["left"], link["right"]) for link in links] == [(12, 0), (8, 2)]
    assert run("link", "linker", "orders.csv") == links
    rows = run("link", "linker", "orders.csv", "--format", "csv")
    assert [(row["Order"], row["left"], row["left_id"]) for row in rows] == [
        ("7001", "12", "13"),
        ("7002", "", ""),
        ("7003", "8", "9"),
    ]
    assert rows[2]["Customer"] == "'=Foxglove Books" and rows[1]["reason"].startswith("no partner")
    assert run("link", CUSTOMERS, "orders.csv", "--merged")[0]["Tel"] == "0121 496 0123"


def test_labels_settle_their_pairs(run):
    Path("labels.csv").write_text("left,right,label\n12,0,0\n4,1,1\n")
    links = run("link", CUSTOMERS, "orders.csv", "--labels", "labels.csv")
    assert {(link["left"], link["right"]) for link in links} - {(8, 2)} == {(4, 1)}


def test_an_index_stands_for_the_reference(run):
    run("index", CUSTOMERS, "--text", "company", "--vectors", "none", "--output", "index")
    rows = run("link", "index", "orders.csv", "--right-text", "Customer", "--format", "csv")
    assert [row["left_city"] for row in rows] == ["Birmingham", "", "Reading"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("link - -", "standard input"),
        ("link orders.csv absent.csv", "absent.csv"),
        ("link orders.csv orders.csv --labels absent.csv", "absent.csv"),
        ("link orders.csv orders.csv --save orders.csv", "is a file"),
        ("link orders.csv orders.csv --text name", "no column 'name'"),
        ("dedupe orders.csv --labels l.csv --output l.csv", "also an input"),
    ],
)
def test_mistakes_exit_with_status_2_before_the_work(run, capsys, monkeypatch, arguments, message):
    monkeypatch.setattr("mgcnn.records.scoring._prepare", lambda *_: pytest.fail("the slow part began"))
    with pytest.raises(SystemExit) as stop:
        main(arguments.split())
    assert stop.value.code == 2 and message in capsys.readouterr().err
