"""What the manual shows Python users."""

import csv
import json
import re
import shlex
import sys
from pathlib import Path

import pytest

from mgcnn import Matcher, fit

ROOT = Path(__file__).parents[2]


@pytest.mark.filterwarnings("ignore::lightning.pytorch.utilities.warnings.PossibleUserWarning")
def test_the_manuals_trainer_script_measures_the_loss_that_chose_its_checkpoint(config):
    rows = config("binary").with_name("binary-train.jsonl").read_text().splitlines()
    with Path("pairs.csv").open("w", newline="") as file:
        csv.writer(file).writerows([json.loads(rows[0]), *(json.loads(row).values() for row in rows)])
    blocks = re.findall(
        r"```python\n(.+?)```", (ROOT / "docs/python.md").read_text(encoding="utf-8"), re.DOTALL
    )
    (script,) = [block for block in blocks if "trainer.fit(" in block]
    exec(script, names := {})

    assert names["metrics"]["val_loss"] == pytest.approx(names["best"].best_model_score.item(), abs=1e-6)
    assert "val_loss" in Path("logs/lightning_logs/version_0/metrics.csv").read_text()
    assert Matcher.load("my-model").predict([("bap baq", "bap baq")]) == ["yes"]


def test_the_notebook_runs_from_a_dataframe_to_a_saved_model(monkeypatch):
    nbformat, nbclient = pytest.importorskip("nbformat"), pytest.importorskip("nbclient")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    monkeypatch.setenv("JUPYTER_PATH", str(Path(sys.prefix, "share/jupyter")))  # this interpreter's kernel
    notebook = nbformat.read(ROOT / "examples/dataframe.ipynb", as_version=4)
    nbclient.NotebookClient(notebook, timeout=600).execute()

    shown = json.dumps([cell.get("outputs") for cell in notebook.cells])
    assert all(text in shown for text in ("epoch  1", "test_accuracy", "Unmatched in A"))
    (fitting,) = [cell for cell in notebook.cells if cell.source.startswith("matcher = mgcnn.fit(")]
    assert "Warning" not in json.dumps(fitting.outputs)
    metrics = Matcher.load("model").metrics
    assert metrics["test_accuracy"] > metrics["test_overlap_accuracy"] + 0.1


def test_the_quickstart_explains_its_pair_as_a_reader_would():
    command = re.search(r"(?s)mgcnn explain model/ (.+?)\n\n", (ROOT / "scripts/quickstart").read_text())[1]
    found = fit("quickstart").explain(*shlex.split(command.replace("\\\n", "")))
    assert found.label == 1 and found.unmatched_a == found.unmatched_b == []
    assert ("called off", "cancelled") in [match[:2] for match in found.matches]
