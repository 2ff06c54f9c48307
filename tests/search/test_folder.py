import json
import shutil
import subprocess
import sys
import tarfile
import threading
import time
from pathlib import Path

import numpy as np
import pytest

from mgcnn import Index, InputError
from mgcnn.cli import main
from support.lists import TEXTS

FIXTURES = Path(__file__).parents[1] / "fixtures" / "indexes"
EXPECTED = json.loads((FIXTURES / "expected.json").read_text())
FILES = ["index.json", "rows.jsonl", "entries.npy", "shares.npy", "table.npy", "tokenizer.model", "codes.npy"]


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stored")
    with tarfile.open(FIXTURES / "indexes.tar.xz") as archive:
        archive.extractall(folder, filter="data")
    return folder


@pytest.fixture
def folder(stored, tmp_path):
    return Path(shutil.copytree(stored / "format-2" / "table", tmp_path / "index"))


@pytest.fixture
def approximate_for_few(monkeypatch):
    monkeypatch.setattr("mgcnn.search.neighbours._TOO_FEW_TO_CLUSTER", 10)
    monkeypatch.setattr("mgcnn.search.exact._TOO_FEW_TO_TILE", 0)


def test_a_moved_index_answers_as_before_without_its_model(settings, tmp_path):
    if settings["vectors"]:
        settings = {**settings, "vectors": shutil.copytree(settings["vectors"], tmp_path / "bert")}
    texts = [*TEXTS, "two\nlines \u2028 \ud800 港"]
    index = Index(texts, columns={"id": list("abcdefghi")}, **settings)
    index.save(tmp_path / "first")
    index.save(tmp_path / "first")
    shutil.rmtree(tmp_path / "bert", ignore_errors=True)
    loaded = Index.load((tmp_path / "first").rename(tmp_path / "moved"))
    assert (loaded.texts, loaded.columns) == (texts, {"id": list("abcdefghi")})
    assert loaded.search(["my lost order"]) == index.search(["my lost order"])
    assert loaded.duplicates(0.5) == index.duplicates(0.5)


@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("kind", ["none", "table", "transformer"])
@pytest.mark.parametrize("version", [1, 2])
def test_every_format_opens_whole_and_gives_the_same_scores(
    stored, approximate_for_few, version, kind, exact
):
    index = Index.load(stored / f"format-{version}" / kind, exact=exact)
    texts = EXPECTED["texts"]
    assert index.columns == {"id": [f"{row:03}" for row in range(len(texts))], "Text": texts}
    assert (index.texts, index.text_columns, index.transformer) == (texts, ["Text"], kind == "transformer")
    rows, scores = index.nearest(EXPECTED["queries"], 2)
    assert rows.tolist() == EXPECTED[kind]["rows"]
    np.testing.assert_allclose(scores, EXPECTED[kind]["scores"], atol=5e-3)
    rows, scores = index.nearest(texts[len(TEXTS) :], 2)  # format 1 took these for copies of each other
    assert rows[:, 0].tolist() == list(range(len(TEXTS), len(texts)))
    assert scores[:, 0].min() == 1 > scores[:, 1].max()


def test_format_1_is_upgraded_in_place(stored, tmp_path):
    folder = shutil.copytree(stored / "format-1" / "table", tmp_path / "index")
    before = Index.load(folder).search(EXPECTED["queries"])
    main(["index", str(folder), "--output", str(folder)])
    assert json.loads((folder / "index.json").read_text())["format_version"] == 2
    assert Index.load(folder).search(EXPECTED["queries"]) == before


def test_searching_a_saved_index_imports_no_framework(folder):
    script = (
        "import sys; from mgcnn.cli import main; main(sys.argv[1:]);"
        "assert not {'torch', 'lightning', 'mlflow', 'transformers', 'faiss', 'sklearn'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, "search", str(folder), "-"]
    done = subprocess.run(command, input="the red car\n", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["hits"][0]["index"] == 2


@pytest.mark.parametrize("name", FILES)
def test_a_damaged_or_missing_file_is_refused(folder, name):
    (folder / name).write_bytes((folder / name).read_bytes()[:-3])
    with pytest.raises(InputError, match="damaged"):
        Index.load(folder)
    (folder / name).unlink()
    with pytest.raises(InputError, match=name):
        Index.load(folder)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 3}, "Upgrade mgcnn"),
        ({"ngrams": {"share": float("nan"), "texts": 3}}, "out of range"),
        ({"embedder": "none"}, "don't fit"),
        ({"columns": []}, "damaged"),
    ],
)
def test_an_edited_config_is_refused(folder, change, message):
    config = folder / "index.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Index.load(folder)


def test_a_failed_save_leaves_the_earlier_index(folder, monkeypatch):
    def full_disk(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(InputError, match="No space"):
        Index(["new"], vectors=None).save(folder)
    assert Index.load(folder).texts == EXPECTED["texts"] and list(folder.parent.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["format-1/table", "format-2/table", "format-2/transformer"])
def test_an_index_with_a_cut_config_can_be_built_again(stored, tmp_path, name):
    config = shutil.copytree(stored / name, tmp_path / "index") / "index.json"
    config.write_bytes(config.read_bytes()[:50])
    Index(["new"], vectors=None).save(config.parent)
    assert Index.load(config.parent).texts == ["new"]


def add(folder, content, *options, name="new.csv"):
    (folder.parent / name).write_text(content)
    main(["index", str(folder.parent / name), "--output", str(folder), "--add", *options])


def test_two_commands_that_add_at_once_both_succeed(folder, monkeypatch):
    save = Index.save
    # Time for the other to load the index too, unless it has to wait.
    monkeypatch.setattr(Index, "save", lambda *args: (time.sleep(0.3), save(*args)))
    threads = [
        threading.Thread(target=add, args=(folder, f"id,Text\n1,{name}\n"), kwargs={"name": f"{name}.csv"})
        for name in ("first", "second")
    ]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert sorted(Index.load(folder).texts[len(EXPECTED["texts"]) :]) == ["first", "second"]


def test_added_rows_keep_to_the_columns_of_the_index(tmp_path, capsys):
    folder = tmp_path / "index"
    Index(["red car"], vectors=None, columns={"id": ["1"], "title": ["red car"], "size": ["S"]}).save(folder)
    add(folder, "Size,ID,Title\nM,2,blue car\n")
    assert "blank" not in capsys.readouterr().err
    add(folder, "id,title\n3,old car\n")
    assert "size" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        add(folder, "id,text\n4,not a title\n")
    assert "has no column" in capsys.readouterr().err
    add(folder, "a plain line\n", name="new.txt")
    assert Index.load(folder).columns == {
        "id": ["1", "2", "3", ""],
        "title": ["red car", "blue car", "old car", "a plain line"],
        "size": ["S", "M", "", ""],
        "text": ["", "", "", "a plain line"],
    }


def test_a_folder_with_other_files_is_not_replaced(folder):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        Index(["new"], vectors=None).save(folder)
