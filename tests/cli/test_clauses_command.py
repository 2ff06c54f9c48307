import pytest

from mgcnn.cli import main
from mgcnn.data.pairs import read_pairs
from mgcnn.datamodules import Coherence
from mgcnn.files.documents.sources import read_documents
from support.prose import documents, write_documents


@pytest.fixture
def text(tmp_path):
    (tmp_path / "texts").mkdir()
    write_documents(tmp_path / "texts" / "text", documents())
    return str(tmp_path / "texts")


def refused(capsys, *argv):
    with pytest.raises(SystemExit) as stop:
        main(["clauses", *map(str, argv)])
    assert stop.value.code == 2
    return capsys.readouterr().err


def test_the_files_hold_what_the_datamodule_builds(text, tmp_path):
    main(["clauses", text, "--output", str(tmp_path / "out"), "--negatives", "2", "--seed", "3"])
    data = Coherence(text, negatives=2, split_seed=3)
    data.setup()
    for name, built in data.splits.items():
        written = read_pairs(tmp_path / "out" / f"{name}.jsonl")
        for column in ("text_a", "text_b", "labels", "groups"):
            assert getattr(written, column) == getattr(built, column)
    pretraining = read_documents(str(tmp_path / "out" / "train.txt"))
    assert [document.split("\n") for document in pretraining] == documents()[:80]


def test_it_replaces_only_its_own_unchanged_files(text, tmp_path, capsys):
    output = tmp_path / "out"
    output.mkdir()
    (output / "notes.txt").write_text("mine")
    main(["clauses", text, "--output", str(output)])
    before = (output / "val.jsonl").read_text()
    main(["clauses", text, "--output", str(output), "--seed", "1"])
    assert (output / "val.jsonl").read_text() != before

    (output / "train.txt").write_text("mine")
    assert "train.txt would be overwritten" in refused(capsys, text, "--output", output)
    assert (output / "train.txt").read_text() == (output / "notes.txt").read_text() == "mine"


def test_mistakes_are_explained_and_leave_nothing(text, tmp_path, capsys):
    output = tmp_path / "out"
    assert "no such file" in refused(capsys, tmp_path / "absent", "--output", output)
    assert "1 to 100 negatives" in refused(capsys, text, "--output", output, "--negatives", 0)
    assert "outside it" in refused(capsys, text, "--output", f"{text}/out")
    assert not output.exists()
    output.write_text("mine")
    assert "is a file" in refused(capsys, text, "--output", output)
