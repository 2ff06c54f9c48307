"""The manual's links, and the commands that it marks with `<!-- tested -->`."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from mgcnn import Matcher
from support.data import write_csv
from support.models import SENTENCES
from support.training import mgcnn

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def commands(page):
    return "".join(re.findall(r"<!-- tested -->\n```sh\n(.*?)```", page.read_text("utf-8"), re.DOTALL))


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text("utf-8"))
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    broken = []
    for link in re.findall(r"\]\((?!https?:)([^)\s]+)\)", page.read_text("utf-8")):
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []


@pytest.fixture(scope="module")
def readers_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("reader")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        patch.setattr(sys, "argv", ["mgcnn"])
        assert mgcnn("fit", "--config=quickstart", "--trainer.max_epochs=2", "--output=model") == 0
    pairs = [(f"{a} ({copy})", b) for copy in range(3) for a in SENTENCES for b in SENTENCES]
    labels = Matcher.load(folder / "model").task.labels
    write_csv(folder / "pairs.csv", [(a, b, labels[a.startswith(b)]) for a, b in pairs])
    write_csv(folder / "new.csv", pairs[:5], header=("text_a", "text_b"))
    (folder / "texts.txt").write_text("\n\n".join(a for a, _ in pairs[::3]) + "\n")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@pytest.mark.parametrize("page", list(filter(commands, PAGES)), ids=lambda page: page.name)
def test_the_marked_commands_run(page, readers_folder, tmp_path):
    work = shutil.copytree(readers_folder, tmp_path / "work")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    environment = {**os.environ, "PATH": path, "HF_HUB_OFFLINE": "1"}
    shell = ["bash", "-euo", "pipefail", "-c", commands(page)]
    finished = subprocess.run(shell, cwd=work, env=environment, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
