import os
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import mlflow
import pandas as pd
import pytest
from lightning.pytorch import Trainer
from lightning.pytorch.loggers import MLFlowLogger

from mgcnn import Matcher
from mgcnn.inference.folder import save_model
from mgcnn.tracking import store
from mgcnn.tracking.fits import track_fit
from mgcnn.tracking.pyfunc import write_mlflow_model
from mgcnn.tracking.settings import run_name
from support.models import tiny_model

CONFIG = {
    "experiment": "trial",
    "run_name": None,
    "seed_everything": 3,
    "model": {"class_path": "a.Module", "init_args": {"encoder": {"class_path": "mgcnn.nn.CNN"}, "lr": 0.1}},
    "data": {"class_path": "mgcnn.datamodules.PairFiles", "init_args": {"train": "data/pairs.csv"}},
}
DATA = {"train_pairs": 80, "train_fingerprint": "ab" * 8, "val_pairs": 20, "val_fingerprint": "cd" * 8}


def tracked(**options):
    trainer = Trainer(accelerator="cpu", logger=False)
    return track_fit(trainer, CONFIG, arguments=["--config", "trial"], data=DATA, parameters=9, **options)


def fit(folder="model"):
    save_model(tiny_model(), Path(folder), extras=write_mlflow_model)
    with tracked() as logger:
        for step, loss in [(9, 0.2), (19, 0.4)]:
            logger.log_metrics({"val_loss": loss, "train_loss": 1.0}, step)
        logger.finalize("success")
        logger.log_model(Path(folder), {"val_loss": 0.25})
    return logger


def test_a_fit_has_its_curves_figures_data_and_source(client):
    environment = dict(os.environ)
    logger = fit()
    run = client.get_run(logger.run_id)

    def points(name):
        return [(point.step, point.value) for point in client.get_metric_history(logger.run_id, name)]

    assert isinstance(logger, MLFlowLogger)
    assert (run.info.status, run.info.run_name) == ("FINISHED", "pairs.csv seed=3 trial")
    assert points("curves/val_loss") == [(9, 0.2), (19, 0.4)]
    assert points("val_loss") == [(0, 0.25)]
    assert len(points("train_loss")) == 2
    assert (run.data.params["part.encoder"], run.data.params["model.encoder"]) == ("CNN", "mgcnn.nn.CNN")
    assert {used.dataset.name: used.tags[0].value for used in run.inputs.dataset_inputs} == {
        "pairs.csv train": "training",
        "pairs.csv val": "validation",
    }
    assert run.data.tags.keys() >= {"mlflow.source.name", "mlflow.user"}
    again = client.get_run(fit().run_id)
    assert again.info.run_name == "pairs.csv seed=3 trial #2"
    assert again.data.tags["mlflow.runColor"] != run.data.tags["mlflow.runColor"]
    assert sorted(path.name for path in Path().iterdir()) == ["mlruns", "model"]
    assert (dict(os.environ), mlflow.active_run()) == (environment, None)


def test_the_logged_model_can_be_registered_and_loaded(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///" + str(Path("mlruns/mlflow.db").resolve()))
    logger = fit("mlruns/models/mine")
    (model,) = client.search_logged_models([logger.experiment_id])
    assert (model.status, model.source_run_id) == ("READY", logger.run_id)
    assert [(metric.value, metric.dataset_name) for metric in model.metrics] == [(0.25, "pairs.csv val")]
    assert len({path.stat().st_ino for path in Path("mlruns").rglob("model.safetensors")}) == 1

    mlflow.register_model(f"runs:/{logger.run_id}/model", "matcher")
    expected = Matcher.load("mlruns/models/mine").score([("a cat", "a dog")]).tolist()
    for uri in ("models:/matcher/1", f"runs:/{logger.run_id}/model"):
        loaded = mlflow.pyfunc.load_model(uri)
        assert loaded.model_id == model.model_id
        assert (
            loaded.predict(pd.DataFrame({"text_a": ["a cat"], "text_b": ["a dog"]}))["score"].tolist()
            == expected
        )


def test_a_fit_writes_to_the_given_run_and_a_second_one_under_it(client, monkeypatch):
    given = client.create_run(store.experiment_id(client, "project")).info.run_id
    client.log_param(given, "seed_everything", "theirs")
    monkeypatch.setenv("MLFLOW_RUN_ID", given)
    assert fit().run_id == given
    assert client.get_run(given).data.metrics["val_loss"] == 0.25
    assert client.get_run(fit().run_id).data.tags["mlflow.parentRunId"] == given


def test_the_callers_active_run_is_used_and_left_open(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", client.tracking_uri)
    with mlflow.start_run(experiment_id=store.experiment_id(client, "notebook")) as active:
        assert fit().run_id == active.info.run_id
        assert client.get_run(active.info.run_id).info.status == "RUNNING"


@pytest.mark.parametrize(
    ("error", "status"), [(KeyboardInterrupt, "KILLED"), (InterruptedError, "KILLED"), (ValueError, "FAILED")]
)
def test_an_error_ends_the_run(client, error, status):
    with pytest.raises(error), tracked(killed_by=(InterruptedError,)) as logger:
        raise error
    assert client.get_run(logger.run_id).info.status == status


@contextmanager
def slow_file_server(seconds):
    """Takes that long over the weights. Gives its address, and the names of the files received."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(seconds if self.path.endswith(".safetensors") else 0)
            received.append(Path(self.path).name)
            self.send_response(200)
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/api/2.0/mlflow-artifacts/artifacts", received
        finally:
            server.shutdown()


@pytest.mark.parametrize("in_time", [True, False])
def test_uploads_get_longer_and_a_lost_model_shows(client, monkeypatch, warnings, in_time):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(store, "RECORD_SECONDS" if in_time else "UPLOAD_SECONDS", 1)
    with slow_file_server(1.5) as (address, received):
        client.create_experiment("trial", address)
        logger = fit()
    run, (model,) = client.get_run(logger.run_id), client.search_logged_models([logger.experiment_id])
    assert run.data.metrics["val_loss"] == 0.25
    if in_time:
        assert (model.status, warnings()) == ("READY", [])
        assert set(received) >= {path.name for path in Path("model").iterdir()}
    else:
        assert (model.status, run.data.tags["mgcnn.missing"]) == ("FAILED", "model")
        assert "could not keep model" in run.data.tags["mlflow.note.content"]
        assert "could not keep model" in warnings()[0]


@pytest.mark.parametrize(
    ("arguments", "more", "name"),
    [
        ("-c other --config=/x/wide.yaml --output m/", {}, "other wide pairs.csv seed=3"),
        (
            "--config trial --model.init_args.lr 0.5",
            {"init": "big/"},
            "pairs.csv init=big lr=0.5 seed=3 trial",
        ),
        ("--model.encoder=mgcnn.nn.TCN --vectors a/b.txt", {}, "pairs.csv encoder=TCN vectors=b.txt seed=3"),
    ],
)
def test_a_name_says_what_was_chosen(arguments, more, name):
    assert run_name(CONFIG | more, arguments.split()) == name
