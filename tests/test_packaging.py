"""The wheel, installed outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCES = {"mgcnn": "mgcnn", "datamodules": "mgcnn/datamodules", "experiments": "mgcnn/experiments"}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    copy = tmp_path_factory.mktemp("source")
    for folder in SOURCES:
        shutil.copytree(
            ROOT / folder, copy / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__")
        )
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, copy)
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=copy, check=True)
    [built] = (copy / "dist").iterdir()
    return zipfile.ZipFile(built)


def test_the_wheel_holds_every_source_file_under_mgcnn(wheel):
    expected = {
        f"{installed}/{Path(parent, name).relative_to(ROOT / folder).as_posix()}"
        for folder, installed in SOURCES.items()
        for parent, _, names in os.walk(ROOT / folder)
        for name in names
        if "__pycache__" not in parent
    }
    assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected


@pytest.mark.skipif(
    not os.environ.get("MGCNN_LONG_TESTS"), reason="set MGCNN_LONG_TESTS=1: it compiles afresh"
)
def test_the_quickstart_runs_beside_a_users_own_datamodules(wheel, tmp_path):
    wheel.extractall(tmp_path / "site")
    work = tmp_path / "work"
    (work / "datamodules").mkdir(parents=True)
    (work / "datamodules" / "__init__.py").write_text("raise RuntimeError('the user\\'s own package')")

    def python(*arguments, text=None):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *arguments]
        return subprocess.check_output(command, cwd=work, env=environment, input=text, text=True)

    assert str(tmp_path / "site") in python("-c", "import mgcnn.experiments as e; print(e.__file__)")
    python("-m", "mgcnn", "fit", "--config", "quickstart", "--output", "model")
    scored = python(
        "-m", "mgcnn", "score", "model", "-", text="text_a,text_b\nThe shop is shut.,The shop is shut.\n"
    )
    assert json.loads(scored)["label"] == 1
    assert sorted(path.name for path in work.iterdir()) == ["datamodules", "mlruns", "model"]
