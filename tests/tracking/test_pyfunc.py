import json
import subprocess
import sys
from pathlib import Path

import mlflow.pyfunc
import pandas as pd
import pytest
from mlflow.utils.virtualenv import _get_python_env

from mgcnn import InputError, Matcher
from mgcnn.inference.folder import SavedModel, save_model
from mgcnn.tracking.pyfunc import write_mlflow_model
from support.models import SENTENCES, TASKS, tiny_model
from support.servers import fetch, free_port, serving

PAIRS = [("007", "7"), ("NA", "null"), ("", "1.50"), (SENTENCES[0], SENTENCES[1])]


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


def test_the_environment_gets_mgcnn_from_the_folder_and_never_from_pypi(tmp_path):
    folder = saved(tmp_path / "model")
    assert _get_python_env(folder).dependencies == ["-r requirements.txt"]  # as MLflow's default reads it
    (wheel,) = [
        line
        for line in Path(mlflow.pyfunc.get_model_dependencies(str(folder))).read_text().split()
        if "mgcnn" in line
    ]
    options = ["--no-index", "--no-deps", "--no-compile", "--target", tmp_path / "site"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", *options, wheel], cwd=folder, check=True)
    assert (tmp_path / "site" / "mgcnn" / "tracking" / "pyfunc.py").is_file()


def test_a_pretrained_encoder_is_no_mlflow_model(tmp_path):
    model = tiny_model()
    save_model(
        SavedModel(model.network.text, model.tokenizer), tmp_path / "encoder", extras=write_mlflow_model
    )
    assert not (tmp_path / "encoder" / "MLmodel").exists()


def test_mlflow_serves_the_folder(tmp_path):
    folder, port = saved(tmp_path / "model", "classes"), free_port()
    body = json.dumps({"dataframe_split": {"columns": ["text_a", "text_b"], "data": PAIRS}}).encode()
    with serving("mlflow", "models", "serve", "-m", str(folder), "--env-manager", "local", port=port):
        answers = json.loads(fetch(port, "/invocations", body))["predictions"]
    matcher = Matcher.load(folder)
    assert [answer["score"] for answer in answers] == pytest.approx(matcher.score(PAIRS), abs=1e-7)
    assert [answer["label"] for answer in answers] == matcher.predict(PAIRS)
