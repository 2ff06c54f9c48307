"""The commands that use a saved model."""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from mgcnn.cli import main
from mgcnn.data.columns import Columns
from mgcnn.data.pair_table import open_pairs
from mgcnn.inference import tables
from mgcnn.inference.matcher import Matcher
from support.models import SENTENCES, TASKS, save_tiny_model
from support.tables import HEADER, ROWS, delimited, write


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    return {kind: save_tiny_model(folder / kind, kind) for kind in TASKS}


@pytest.fixture
def mgcnn(capsys):
    def run(*argv):
        main(list(map(str, argv)))
        return capsys.readouterr()

    return run


def objects(text):
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("kind", TASKS)
def test_score_agrees_with_the_matcher_across_chunks(kind, models, mgcnn, tmp_path, monkeypatch):
    monkeypatch.setattr(tables, "_CHUNK_ROWS", 4)
    results = objects(mgcnn("score", models[kind], write(tmp_path, delimited())).out)
    matcher, pairs = Matcher.load(models[kind]), [(a, b) for a, b, _ in ROWS]
    assert [result["score"] for result in results] == pytest.approx(matcher.score(pairs), abs=1e-5)
    if kind in ("binary", "classes"):
        assert [result["label"] for result in results] == matcher.predict(pairs)
    else:
        assert list(results[0]) == ["score"]
    if kind == "classes":
        assert results[0]["probabilities"][results[0]["label"]] == results[0]["score"]
        assert sum(results[0]["probabilities"].values()) == pytest.approx(1)


def test_every_row_of_standard_input_gets_its_line(models, mgcnn, monkeypatch):
    text = b"text_a,text_b\na,b\n,b\n\na,\n,\n"
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text)))
    out, err = mgcnn("score", models["binary"], "-")
    assert len(objects(out)) == 3
    assert "standard input, line 3: scored 2 rows with an empty text" in err


@pytest.mark.parametrize(("form", "delimiter"), [("csv", ","), ("tsv", "\t")])
def test_tables_keep_the_users_columns_as_inert_text(form, delimiter, models, mgcnn, tmp_path):
    rows = [
        ["=id", *HEADER],
        ["007", '=HYPERLINK("x")', " @SUM(A1)", "-1"],
        ["-2.5", "red \x1b[31mtext\u202e", 'two\nlines,\t"é"', "-"],
    ]
    out = mgcnn("score", models["binary"], write(tmp_path, delimited(rows)), "--format", form).out
    header, *written = csv.reader(io.StringIO(out), delimiter=delimiter)
    assert header == ["'=id", *HEADER, "score", "predicted_label"]
    assert [row[:4] for row in written] == [
        ["007", '\'=HYPERLINK("x")', "' @SUM(A1)", "-1"],
        ["-2.5", "red \x1b[31mtext\u202e", 'two\nlines,\t"é"', "-"],
    ]
    assert all(0 < float(row[4]) < 1 and row[5] in "01" for row in written)


@pytest.mark.parametrize("form", ["csv", "xlsx", "parquet", "jsonl"])
def test_output_holds_the_table_in_the_format_of_its_ending(form, models, mgcnn, tmp_path):
    path, output = write(tmp_path, delimited().encode("cp1252")), tmp_path / f"scored.{form}"
    results = objects(mgcnn("score", models["binary"], path).out)
    assert mgcnn("score", models["binary"], path, "--encoding", "cp1252", "--output", output).out == ""
    with open_pairs(output, Columns()) as table:
        rows = [cells for _, cells in table.rows]
    assert table.header == [*HEADER, "score", "predicted_label"]
    assert [row[:3] for row in rows] == ROWS
    assert [float(row[3]) for row in rows] == pytest.approx([result["score"] for result in results])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_disk_on_standard_output_is_a_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "mgcnn", "configs"]
        finished = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (finished.returncode, finished.stderr.count("\n")) == (2, 1)
    assert "No space left" in finished.stderr


def test_evaluate_skips_minus_one_only_if_told_to(models, mgcnn, tmp_path, capsys):
    path = write(tmp_path, delimited([HEADER, *ROWS, ["a", "b", "-1"]]))
    assert objects(mgcnn("evaluate", models["binary"], path, "--no-label", "-1").out)[0]["pairs"] == len(ROWS)
    with pytest.raises(SystemExit, match="2"):
        mgcnn("evaluate", models["binary"], path)
    assert "line 8: the label '-1'" in capsys.readouterr().err


def test_a_file_without_a_header_gains_one(models, mgcnn, tmp_path):
    out = mgcnn("score", models["similarity"], write(tmp_path, delimited(ROWS)), "--format", "csv").out
    assert out.splitlines()[0] == "text_a,text_b,column_3,score"
    assert len(out.splitlines()) == len(ROWS) + 1


@pytest.mark.parametrize("command", ["score", "evaluate"])
def test_the_cure_is_the_commands_own_flag(command, models, mgcnn, tmp_path, capsys):
    path = write(tmp_path, delimited([["links", "rechts", "label"], *ROWS]))
    with pytest.raises(SystemExit, match="2"):
        mgcnn(command, models["binary"], path)
    assert "--text-a NAME and --text-b NAME" in capsys.readouterr().err
    named = mgcnn(command, models["binary"], path, "--text-a", "links", "--text-b", 2).out
    assert named == mgcnn(command, models["binary"], write(tmp_path, delimited())).out


def test_evaluate_counts_what_the_model_gets_right(models, mgcnn, tmp_path):
    pairs = [(a, b) for a, b, _ in ROWS]
    labels = Matcher.load(models["binary"]).predict(pairs)
    labels[0] = 1 - labels[0]
    rows = [[*pair, ["No", "Yes"][label]] for pair, label in zip(pairs, labels, strict=True)]
    path = write(tmp_path, delimited([HEADER, *rows, ["a", "b", ""]]))
    (figures,) = objects(mgcnn("evaluate", models["binary"], path).out)
    assert (figures["pairs"], figures["accuracy"]) == (6, pytest.approx(5 / 6))


def test_a_threshold_chosen_by_evaluate_gives_the_same_labels_in_score(models, mgcnn, tmp_path):
    model, path = models["binary"], write(tmp_path, delimited())
    (chosen,) = objects(mgcnn("evaluate", model, path, "--recall", 0.6).out)
    option = "--threshold", chosen["threshold"]
    assert chosen["recall"] >= 0.6 and chosen["threshold"] != 0.5
    assert objects(mgcnn("evaluate", model, path, *option).out) == [chosen]
    results = objects(mgcnn("score", model, path, *option).out)
    assert [row["label"] for row in results] == [row["score"] >= chosen["threshold"] for row in results]


def test_rank_prints_the_best_first(models, mgcnn, tmp_path):
    lines = [*SENTENCES[1:4], "", 'a, "b"\x9b']
    out = mgcnn(
        "rank", models["ranking"], SENTENCES[0], write(tmp_path, "\r\n".join(lines).encode("utf-16"))
    ).out
    results = objects(out)
    best_first = Matcher.load(models["ranking"]).rank(SENTENCES[0], filter(None, lines))
    assert [result["text"] for result in results] == [ranked.text for ranked in best_first]
    assert [lines[result["line"] - 1] for result in results] == [result["text"] for result in results]
    assert [result["rank"] for result in results] == [1, 2, 3, 4]
    assert "\x9b" not in out


def test_rank_needs_candidates(models, mgcnn, tmp_path, capsys):
    with pytest.raises(SystemExit, match="2"):
        mgcnn("rank", models["ranking"], "query", write(tmp_path, "\n"))
    assert "nothing to rank" in capsys.readouterr().err


def test_a_model_that_torch_cannot_export_gets_a_message(models, tmp_path, monkeypatch, capsys):
    pytest.importorskip("onnxscript")

    def fail(*args, **kwargs):
        raise torch.onnx.OnnxExporterError("a long report") from ValueError("no such operator\nand more")

    monkeypatch.setattr(torch.onnx, "export", fail)
    with pytest.raises(SystemExit, match="2"):
        main(["export", str(models["binary"]), "--output", str(tmp_path / "exported")])
    assert "into ONNX (no such operator)." in capsys.readouterr().err
    assert not (tmp_path / "exported").exists()
