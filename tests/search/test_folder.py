import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from mgcnn import InputError
from mgcnn.search import Index
from support.lists import TEXTS

FORMAT_1 = Path(__file__).parent / "format-1"


@pytest.fixture
def folder(tmp_path):
    return Path(shutil.copytree(FORMAT_1 / "index", tmp_path / "index"))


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


@pytest.mark.parametrize("name", ["index", "approximate"])
def test_format_1_still_opens_and_gives_its_results(name):
    expected = json.loads((FORMAT_1 / "expected.json").read_text())[name]
    [hits] = Index.load(FORMAT_1 / name, exact=False).search([expected["query"]], top=3)
    assert [hit.index for hit in hits] == expected["rows"]
    assert [hit.score for hit in hits] == pytest.approx(expected["scores"], abs=2e-3)


def test_searching_a_saved_index_imports_no_framework():
    script = (
        "import sys; from mgcnn.cli import main; main(sys.argv[1:]);"
        "assert not {'torch', 'lightning', 'mlflow', 'transformers'} & set(sys.modules)"
    )
    command = [sys.executable, "-c", script, "search", str(FORMAT_1 / "index"), "-"]
    done = subprocess.run(command, input="the red car\n", capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout)["hits"][0]["index"] == 2


@pytest.mark.parametrize("name", sorted(path.name for path in (FORMAT_1 / "index").glob("*")))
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
        ({"format_version": 2}, "Upgrade mgcnn"),
        ({"letters": {"weight": float("nan"), "texts": 3}}, "out of range"),
        ({"meaning": "none"}, "don't fit"),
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
    assert Index.load(folder).texts == TEXTS and list(folder.parent.iterdir()) == [folder]


def test_a_folder_with_other_files_is_not_replaced(folder):
    (folder / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match=r"notes\.txt"):
        Index(["new"], vectors=None).save(folder)
