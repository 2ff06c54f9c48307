import csv
import io
import json
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from mgcnn.cli import main
from mgcnn.records.api import DEFAULT_THRESHOLD
from mgcnn.task import Task
from support.lists import OpinionatedMatcher

LETTERS = ["--vectors", "none"]
PRODUCTS = """id,brand,name
007,Sony,turntable PS-LX350H
008,Bose,=cube speakers
009,Sony,
010,,
011,sony,"Turntable PSLX350H"
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("products.csv").write_text(PRODUCTS)
    Path("queries.txt").write_text("cube speaker\nzebra\n")
    Path("other.csv").write_text("id,name\n1,cube speaker\n")

    def run(*arguments):
        main(arguments)
        output = capsys.readouterr().out
        if "csv" in arguments:
            return list(csv.DictReader(io.StringIO(output)))
        return [json.loads(line) for line in output.splitlines()]

    return run


def test_search_prints_hits_for_each_query(run):
    found, none = run(
        "search", "products.csv", "queries.txt", "--text", "name", "--min-score", "0.2", *LETTERS
    )
    assert [(hit["index"], hit["text"]) for hit in found["hits"]] == [(1, "=cube speakers")]
    assert none == {"query": "zebra", "hits": []}


def test_search_as_csv_joins_back_and_stays_text(run):
    Path("other.csv").write_text("index,title,note\nq1,cube speaker,a b c\nq2,zebra,d e f\n")
    options = ["--text", "name", "--query-text", "title", "--min-score", "0.2", "--format", "csv"]
    found, none = run("search", "products.csv", "other.csv", *options, *LETTERS)
    assert (found["query_index"], found["query_index_"], found["rank"]) == ("q1", "0", "1")
    assert (found["entry_index"], found["entry_id"], found["entry_name"]) == ("1", "008", "'=cube speakers")
    assert (none["query_index"], none["entry_id"], none["score"]) == ("q2", "", "")


def test_text_names_the_columns_of_both_files(run):
    results = run("search", "products.csv", "products.csv", "--text", "brand", "--text", "name", *LETTERS)
    assert results[0]["query"] == results[0]["hits"][0]["text"] == "Sony turntable PS-LX350H"
    assert len(results) == 5 and results[3]["hits"] == []


def test_hits_carry_the_entries_other_columns(run):
    found, _ = run("search", "products.csv", "queries.txt", "--text", "name", *LETTERS)
    assert found["hits"][0]["columns"] == {"id": "008", "brand": "Bose", "name": "=cube speakers"}


@pytest.mark.parametrize("query", ["question", "name", "answer", "text"])
@pytest.mark.parametrize("entries", [["queries.txt"], ["products.csv", "--text", "name"]])
def test_a_query_is_no_header(query, entries, run, monkeypatch):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(f"{query}\n".encode())))
    assert [found["query"] for found in run("search", entries[0], "-", *entries[1:], *LETTERS)] == [query]


@pytest.mark.parametrize(
    "command", ["search products.csv products.csv", "dedupe products.csv", "dedupe products.csv --pairs 2"]
)
def test_output_is_the_csv_table_with_every_cell_as_it_was(command, run):
    arguments = [*command.split(), "--text", "name", *LETTERS]
    assert run(*arguments, "--output", "out.parquet") == []
    table = pq.read_table("out.parquet").to_pylist()
    spelled = {None: "", "=cube speakers": "'=cube speakers"}
    found = [{name: str(spelled.get(cell, cell)).lower() for name, cell in row.items()} for row in table]
    expected = run(*arguments, "--format", "csv")
    assert found == [{name: cell.lower() for name, cell in row.items()} for row in expected]


def test_a_position_names_no_column_of_the_queries(run):
    Path("commas.txt").write_text("speakers, small, cube\n")
    [found] = run("search", "products.csv", "commas.txt", "--text", "3", *LETTERS)
    assert found["query"] == "speakers, small, cube"


def test_the_threshold_is_not_the_matchers(run, monkeypatch):
    matcher = OpinionatedMatcher(lambda a, b: 0, Task("ranking"))
    monkeypatch.setattr("mgcnn.inference.matcher.Matcher.load", lambda *_, **__: matcher)
    [group] = run("dedupe", "products.csv", "--text", "name", "--threshold", "0.9", "--model", "m", *LETTERS)
    assert group["indices"] == [0, 4] and not hasattr(matcher, "threshold")


def test_dedupe_prints_groups_or_every_row(run):
    options = ["products.csv", "--text", "name", *LETTERS]
    assert run("dedupe", *options) == [
        {"indices": [0, 4], "texts": ["turntable PS-LX350H", "Turntable PSLX350H"], "probability": 1}
    ]
    rows = run("dedupe", *options, "--format", "csv")
    assert [(row["id"], row["group"], row["keep"]) for row in rows] == [
        ("007", "0", "true"),
        ("008", "1", "true"),
        ("009", "2", "true"),
        ("010", "3", "true"),
        ("011", "0", "false"),
    ]
    assert [pair["indices"] for pair in run("dedupe", *options, "--pairs", "1")] == [[0, 4]]
    [pair] = run("dedupe", *options, "--pairs", "1", "--format", "csv")
    assert (pair["a_id"], pair["b_id"]) == ("007", "011") and float(pair["score"]) == 1


def test_ten_rows_with_one_text_are_one_group_and_no_duplicates_are_no_error(run):
    Path("same.csv").write_text("id,text\n" + "".join(f"{row},one text\n" for row in range(10)))
    assert [group["indices"] for group in run("dedupe", "same.csv", *LETTERS)] == [list(range(10))]
    assert run("dedupe", "queries.txt", *LETTERS) == []


def test_a_saved_index_stands_for_its_file_and_takes_more(run):
    options = ["--text", "name", *LETTERS]
    run("index", "products.csv", "--output", "index", *options)
    for command, *rest in (["search", "queries.txt"], ["dedupe"]):
        rest += ["--format", "csv"]
        assert run(command, "index", *rest) == run(command, "products.csv", *rest, *options)
    Path("more.csv").write_text("name,id,text\nzebra,012,not this\n")
    run("index", "more.csv", "--output", "index", "--add")
    row = run("search", "index", "queries.txt", "--top", "1", "--format", "csv")[1]
    assert (row["entry_index"], row["entry_id"], row["entry_brand"]) == ("5", "012", "")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("search absent.csv queries.txt", "absent.csv"),
        ("search products.csv other.csv --text brand --text name", "no column 'brand'"),
        ("dedupe queries.txt --output out.xls", "End it in .csv"),
        ("dedupe queries.txt --output absent/out.csv", "folder that exists"),
        ("dedupe queries.txt --output out.xlsx --format csv", "Leave --format out"),
        ("dedupe products.csv --output products.csv", "also an input"),
        ("dedupe book.xlsx:Sales --output book.xlsx", "also an input"),
        ("search - -", "standard input"),
        ("search . queries.txt", "not an index"),
        ("search queries.txt queries.txt --top 0", "from 1 up"),
        ("search index queries.txt --transformer", "build it again"),
        ("dedupe index --text nosuch", "built from other text"),
        ("dedupe products.csv --text title", "title"),
        ("dedupe queries.txt --threshold 80", "from 0.01 to 1"),
        ("index queries.txt --output products.csv", "is a file"),
        ("index queries.txt --output absent --add", "no such folder"),
    ],
)
def test_mistakes_exit_with_status_2(run, capsys, monkeypatch, arguments, message):
    run("index", "queries.txt", "--output", "index", *LETTERS)
    monkeypatch.setattr("mgcnn.search.embedders.TableFitter", lambda *_: pytest.fail("the slow part began"))
    with pytest.raises(SystemExit) as stop:
        main(arguments.split())
    assert stop.value.code == 2 and message in capsys.readouterr().err


def test_the_help_gives_the_default_threshold(capsys):
    with pytest.raises(SystemExit):
        main(["dedupe", "--help"])
    assert f"({DEFAULT_THRESHOLD})" in capsys.readouterr().out


def test_the_bundled_list_has_duplicates(run):
    faq = Path(__file__).parents[2] / "examples" / "faq.csv"
    assert [3, 18] in [group["indices"] for group in run("dedupe", str(faq), *LETTERS)]


def test_a_hit_in_a_long_text_names_its_passage(run):
    answer = "The cube speakers come in black."
    Path("long.txt").write_text(f"{'Nothing of note is said here. ' * 30}{answer}\nzebras\n")
    long, short = (found["hits"][0] for found in run("search", "long.txt", "queries.txt", *LETTERS))
    assert long["passage"] == answer and "passage" not in short
    table = run("search", "long.txt", "queries.txt", "--top", "1", "--format", "csv", *LETTERS)
    assert [row["passage"] for row in table] == [answer, "zebras"]
