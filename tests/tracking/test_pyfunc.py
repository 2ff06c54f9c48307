import io
import json
import os
import subprocess
import sys
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest
import yaml
from mlflow import MlflowException
from mlflow.pyfunc import scoring_server
from mlflow.types import ColSpec, Schema
from packaging.requirements import Requirement

from mgcnn import InputError, Matcher
from mgcnn.inference.folder import save_model
from mgcnn.inference.stored import TorchModel
from mgcnn.tracking.pyfunc import write_mlflow_model
from support.models import SENTENCES, TASKS, tiny_model
from support.servers import fetch, free_port, serving
from support.training import long_test

PAIRS = [("007", "7"), ("NA", "null"), ("", "1.50"), (SENTENCES[0], SENTENCES[1])]
CELLS = ["NA", "N/A", "#N/A", "None", "null", "nan", "007", "1e5", "TRUE", "", " ", 'a, "b"\nc', "同义"]

# Puts mgcnn out of Python's reach, and then loads a model as a server does.
SERVER = """
import importlib.util, json, pathlib, sys
sys.path[:] = [entry for entry in sys.path if not pathlib.Path(entry, "mgcnn").is_dir()] + sys.argv[1:]
sys.meta_path[:] = [finder for finder in sys.meta_path if "editable" not in str(finder).lower()]
assert importlib.util.find_spec("mgcnn") is None
import mlflow.pyfunc
scored = mlflow.pyfunc.load_model("model").predict([{"text_a": "a cat", "text_b": "a dog"}])
import mgcnn
print(json.dumps([mgcnn.__file__, scored["score"].tolist()]))
"""


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(folder, kind="binary"):
    save_model(tiny_model(kind), folder, extras=write_mlflow_model)
    return folder


@pytest.mark.parametrize("kind", TASKS)
def test_a_moved_folder_scores_a_frame_as_the_matcher_does(tmp_path, kind):
    folder = saved(tmp_path / "model", kind).rename(tmp_path / "moved")
    frame = pd.DataFrame(PAIRS, columns=["text_a", "text_b"], index=[9, 3, 5, 1])
    model, matcher = mlflow.pyfunc.load_model(str(folder)), Matcher.load(folder)

    result = model.predict(frame[["text_b", "text_a"]].assign(extra=1))

    assert list(result) == model.metadata.get_output_schema().input_names()
    assert result.index.tolist() == [9, 3, 5, 1]
    assert result["score"].tolist() == matcher.score(PAIRS).tolist()
    if kind in ("binary", "classes"):
        assert result["label"].tolist() == matcher.predict(PAIRS)
    assert list(tmp_path.iterdir()) == [folder]


def test_a_missing_text_is_scored_as_empty_aloud(tmp_path, warnings):
    folder = saved(tmp_path / "model")
    frame = pd.DataFrame({"text_a": ["a", None], "text_b": ["b", "c"]})
    scores = mlflow.pyfunc.load_model(str(folder)).predict(frame)["score"]
    assert scores.tolist() == Matcher.load(folder).score([("a", "b"), ("", "c")]).tolist()
    assert "missing" in warnings()[0]


@pytest.mark.parametrize("cell", [b"A cat sat.", ["A cat sat."], {"text": "A cat sat."}, 1.5])
def test_a_cell_that_is_not_text_is_refused(tmp_path, cell):
    model = mlflow.pyfunc.load_model(str(saved(tmp_path / "model")))
    with pytest.raises(InputError, match=f"must hold strings, not {type(cell).__name__}"):
        model.predict(pd.DataFrame({"text_a": ["a", cell], "text_b": ["b", "c"]}))


def test_the_requirements_are_pinned_libraries_and_no_path_or_mgcnn(tmp_path):
    """A path works from one folder only, and the name mgcnn on PyPI isn't ours."""
    folder = saved(tmp_path / "model")
    lines = Path(mlflow.pyfunc.get_model_dependencies(str(folder))).read_text().split()
    requirements = {Requirement(line).name: Requirement(line).specifier for line in lines}
    assert {"mlflow", "numpy"} <= requirements.keys() and "mgcnn" not in requirements
    assert all(str(specifier).startswith("==") for specifier in requirements.values())
    assert yaml.safe_load((folder / "conda.yaml").read_text())["dependencies"][-1] == {"pip": lines}


@long_test
def test_the_folder_brings_the_code_to_a_machine_without_mgcnn(tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR", raising=False)
    folder = saved(tmp_path / "model")
    (libraries := tmp_path / "libraries").mkdir()
    for path in Path(mlflow.__file__).parents[1].iterdir():
        if "mgcnn" not in path.name:
            (libraries / path.name).symlink_to(path)
    file, scores = json.loads(subprocess.check_output([sys.executable, "-c", SERVER, libraries]))
    assert "bundled" in file
    assert any(
        Path(os.environ["MGCNN_CACHE"], "kernels").iterdir()
    )  # the compiled kernels outlast the process
    assert scores == pytest.approx(Matcher.load(folder).score([("a cat", "a dog")]), abs=1e-6)


def test_the_folders_code_never_hides_the_installed_mgcnn(tmp_path):
    code = f"import sys; sys.path.insert(0, {str(saved(tmp_path / 'model') / 'code.zip')!r})"
    check = (
        "import importlib.util as u; print(u.find_spec('mgcnn').origin, u.find_spec('mgcnn_loader').origin)"
    )
    ours, loader = subprocess.check_output([sys.executable, "-c", f"{code}; {check}"], text=True).split()
    assert ("code.zip" in ours, "code.zip" in loader) == (False, True)


def test_a_csv_request_keeps_every_cell(tmp_path):
    model = mlflow.pyfunc.load_model(str(saved(tmp_path / "model")))
    schema = model.metadata.get_input_schema()
    frame = pd.DataFrame({"text_b": CELLS, "id": "1", "text_a": CELLS[::-1]})
    read = scoring_server.parse_csv_input(io.StringIO("\ufeff" + frame.to_csv(index=False)), schema=schema)
    assert read.to_dict("list") == frame.to_dict("list")

    with pytest.raises(MlflowException, match="line 2") as refusal:
        scoring_server.invocations("text_a,text_b\nYes, it is,No\n", "text/csv", model, schema)
    assert refusal.value.get_http_status_code() == 400
    another_models = scoring_server.parse_csv_input(io.StringIO("x\n1.5"), Schema([ColSpec("double", "x")]))
    assert another_models["x"].tolist() == [1.5]


def test_a_pretrained_encoder_is_no_mlflow_model(tmp_path):
    model = tiny_model()
    save_model(
        TorchModel(model.network.text, model.tokenizer), tmp_path / "encoder", extras=write_mlflow_model
    )
    assert not (tmp_path / "encoder" / "MLmodel").exists()


def test_mlflow_serves_the_folder(tmp_path):
    folder, port = saved(tmp_path / "model", "classes"), free_port()
    body = json.dumps({"dataframe_split": {"columns": ["text_a", "text_b"], "data": PAIRS}}).encode()
    with serving("mlflow", "models", "serve", "-m", str(folder), "--env-manager", "local", port=port):
        answers = json.loads(fetch(port, "/invocations", body))["predictions"]
        as_csv = pd.DataFrame(PAIRS, columns=["text_a", "text_b"]).to_csv(index=False).encode()
        assert json.loads(fetch(port, "/invocations", as_csv, "text/csv"))["predictions"] == answers
    matcher = Matcher.load(folder)
    assert [answer["score"] for answer in answers] == pytest.approx(matcher.score(PAIRS), abs=1e-7)
    assert [answer["label"] for answer in answers] == matcher.predict(PAIRS)
