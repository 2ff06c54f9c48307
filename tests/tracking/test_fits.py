import json
import os
import threading
import time
from contextlib import ExitStack, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from unittest import mock

import mlflow
import pandas as pd
import pytest
from lightning.pytorch import Trainer
from lightning.pytorch.loggers import MLFlowLogger
from mlflow import MlflowClient
from mlflow.store.tracking.rest_store import RestStore
from mlflow.utils.rest_utils import MlflowHostCreds

from mgcnn import Matcher
from mgcnn.configs import parse_options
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
METRICS = {"val_loss": 0.25, "val_accuracy": 0.7, "val_majority_accuracy": 0.5, "val_overlap_accuracy": 0.75}


def tracked(**options):
    trainer = Trainer(accelerator="cpu", logger=False)
    return track_fit(trainer, CONFIG, choices=[("config", "trial")], data=DATA, parameters=9, **options)


def fit(folder="model"):
    save_model(tiny_model(), Path(folder), extras=write_mlflow_model)
    with tracked() as logger:
        for step, loss in [(9, 0.2), (19, 0.4)]:
            logger.log_metrics({"val_loss": loss, "train_loss": 1.0, "epoch": step // 10, "p@1": 0}, step)
        logger.finalize("success")
        logger.log_model(Path(folder), METRICS)
    return logger


def test_a_fit_has_its_curves_metrics_data_and_source(client):
    environment = dict(os.environ)
    logger = fit()
    run = client.get_run(logger.run_id)

    def points(name):
        return [(point.step, point.value) for point in client.get_metric_history(logger.run_id, name)]

    assert isinstance(logger, MLFlowLogger)
    assert (run.info.status, run.info.run_name) == ("FINISHED", "seed=3 CNN pairs.csv")
    assert points("curves/val_loss") == [(9, 0.2), (19, 0.4)]
    assert points("val_loss") == [(0, 0.25)]
    assert len(points("train_loss")) == len(points("p_1")) == 2
    assert points("epoch") == [(9, 1), (19, 2)]  # from 1, as best_epoch is
    assert (run.data.params["part.encoder"], run.data.params["model.encoder"]) == ("CNN", "mgcnn.nn.CNN")
    assert {used.dataset.name: used.tags[0].value for used in run.inputs.dataset_inputs} == {
        "pairs.csv train": "training",
        "pairs.csv val": "validation",
    }
    assert run.data.tags.keys() >= {"mlflow.source.name", "mlflow.user"}
    assert run.data.tags["mlflow.note.content"] == (
        "The model does not beat word overlap: validation accuracy is 0.700, against 0.750."
    )
    view = json.loads(client.get_experiment(logger.experiment_id).tags["mlflow.sharedViewState.mgcnn"])
    assert "metrics.`val_overlap_accuracy`" in json.loads(view["state"])["selectedColumns"]
    assert sorted(path.name for path in Path().iterdir()) == ["mlruns", "model"]
    assert (dict(os.environ), mlflow.active_run()) == (environment, None)


def test_the_logged_model_can_be_registered_and_loaded(client, monkeypatch):
    monkeypatch.setenv("MLFLOW_TRACKING_URI", "sqlite:///" + str(Path("mlruns/mlflow.db").resolve()))
    logger = fit("mlruns/models/mine")
    (model,) = client.search_logged_models([logger.experiment_id])
    assert (model.name, model.status, model.source_run_id) == ("seed=3 CNN pairs_csv", "READY", logger.run_id)
    assert {metric.key: metric.value for metric in model.metrics} == METRICS

    mlflow.register_model(f"runs:/{logger.run_id}/model", "matcher")
    expected = Matcher.load("mlruns/models/mine").score([("a cat", "a dog")]).tolist()
    for uri in ("models:/matcher/1", f"runs:/{logger.run_id}/model", f"models:/{model.model_id}"):
        loaded = mlflow.pyfunc.load_model(uri)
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
    assert client.get_run(given).data.params.items() >= {("seed_everything", "theirs"), ("model.lr", "0.1")}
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
def file_server(seconds=0):
    """Takes files, and that long over the weights, but nothing else. Gives its address, and what it took."""
    received = []

    class Handler(BaseHTTPRequestHandler):
        def do_PUT(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            time.sleep(seconds if self.path.endswith(".safetensors") else 0)
            received.append(Path(self.path).name)
            self.send_response(200)
            self.end_headers()

        def do_POST(self):
            self.rfile.read(int(self.headers["Content-Length"]))
            self.send_error(404)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server, mock.patch.dict(os.environ, no_proxy="*"):
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", received
        finally:
            server.shutdown()


def test_uploads_get_longer_than_records(client, monkeypatch, warnings):
    monkeypatch.setattr(store, "RECORD_SECONDS", 1)
    with file_server(1.2) as (address, received):
        client.create_experiment("trial", f"{address}/api/2.0/mlflow-artifacts/artifacts")
        fit()
    assert warnings() == []
    assert set(received) >= {path.name for path in Path("model").iterdir()}


def test_a_server_without_logged_models_gets_the_model(client, monkeypatch, warnings):
    with file_server() as (address, _):
        old_server = RestStore(lambda: MlflowHostCreds(address))  # answers 404, as MLflow 2 does
        monkeypatch.setattr(
            MlflowClient, "create_logged_model", lambda *_: old_server.create_logged_model("1")
        )
        logger = fit()
    assert (warnings(), client.search_logged_models([logger.experiment_id])) == ([], [])
    folder = client.download_artifacts(logger.run_id, "model")
    assert Matcher.load(folder).score([("a", "b")]) == Matcher.load("model").score([("a", "b")])


def test_files_that_cannot_be_kept_are_named_and_cost_no_record(client, warnings):
    Path("in the way").write_text("")
    client.create_experiment("trial", str(Path("in the way/artifacts").resolve()))
    run = client.get_run(fit().run_id)
    assert (run.info.status, run.data.metrics["val_loss"]) == ("FINISHED", 0.25)
    assert run.data.tags["mgcnn.missing"] == "config.yaml, model, logged model"
    (warning,) = warnings()
    assert "lacks its config.yaml, model" in warning


@pytest.mark.parametrize("comes_back", [True, False])
def test_a_store_that_goes_away_ends_no_fit_and_gets_the_curves_if_it_returns(
    client, monkeypatch, warnings, comes_back
):
    """Lightning's own logger raises at the first point."""
    monkeypatch.setattr("mgcnn.tracking.logger._BATCH_SECONDS", 0)
    failing = mock.Mock(side_effect=ConnectionError("no answer"))
    with ExitStack() as outage, tracked() as logger:
        outage.enter_context(mock.patch.multiple(MlflowClient, log_batch=failing, set_terminated=failing))
        for step in range(20):
            logger.log_metrics({"loss": step}, step)
        assert (failing.call_count, len(warnings())) == (1, 1)
        if comes_back:
            outage.close()
        logger.log_hyperparams({"found.lr": 1})

    assert len(client.get_metric_history(logger.run_id, "loss")) == (20 if comes_back else 0)
    assert client.get_run(logger.run_id).info.status == ("FINISHED" if comes_back else "RUNNING")
    lacking = [warning.partition(" (")[0] for warning in warnings()[1:]]
    assert lacking == ([] if comes_back else ["The MLflow run lacks its parameters, metrics, status"])


@pytest.mark.parametrize(
    ("arguments", "more", "name"),
    [
        ("-c other --config=/x/wide.yaml --output m/", {}, "seed=3 CNN other wide pairs.csv"),
        ("-c trial -c encoder-cnn --trainer.max_epochs 3", {}, "seed=3 CNN max_epochs=3 pairs.csv"),
        ("--model.init_args.lr 0.5", {"init": "big/"}, "seed=3 CNN lr=0.5 init=big pairs.csv"),
        ("--model.encoder=mgcnn.nn.CNN --vectors a/b.txt", {}, "seed=3 CNN vectors=b.txt pairs.csv"),
    ],
)
def test_a_name_starts_with_what_tells_runs_apart(arguments, more, name):
    assert run_name(CONFIG | more, parse_options(arguments.split())) == name
