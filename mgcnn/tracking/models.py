"""A run's model folder, as one of MLflow's logged models."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from mlflow import MlflowClient
from mlflow.entities import DatasetInput, LoggedModel, LoggedModelOutput, Metric
from mlflow.models import Model
from mlflow.utils.file_utils import local_file_uri_to_path
from mlflow.utils.uri import is_local_uri

from mgcnn.tracking.run import Run
from mgcnn.tracking.store import runs_folder

_NAME = "model"  # so that runs:/RUN/model finds it
_NEVER_EDITED = (".safetensors", ".model", ".whl")


def log_model(run: Run, folder: Path, figures: Mapping[str, float], data: Mapping[str, DatasetInput]) -> None:
    """The figures are single values at step 0, which the UI draws as bars."""
    metrics = run.log_metrics(figures)
    run.flush()
    run.set_tags({"model_folder": folder.resolve()})
    if not (folder / "MLmodel").is_file():  # a pretrained encoder, which MLflow can't run
        run.log_folder(folder, _NAME)
        return
    draft = run.draft_folder() / "MLmodel"
    models: dict[str, LoggedModel] = {}  # by run, so that a second try finishes the first one's model

    def upload(client: MlflowClient, run_id: str) -> None:
        if run_id not in models:
            models[run_id] = _create(client, run_id)
        model = models[run_id]
        client.log_batch(run_id, [_of_model(metric, model, data) for metric in metrics])
        described = Model.load(folder / "MLmodel")
        described.run_id, described.model_id = run_id, model.model_id
        described.save(draft)
        try:
            client.log_model_artifacts(model.model_id, str(folder))
            client.log_model_artifact(model.model_id, str(draft))
        except Exception:
            client.finalize_logged_model(model.model_id, "FAILED")
            raise
        client.finalize_logged_model(model.model_id, "READY")
        _share_files(folder, model)

    run.upload(_NAME, upload)


def _create(client: MlflowClient, run_id: str) -> LoggedModel:
    run = client.get_run(run_id)
    source = {
        name: tag for name, tag in run.data.tags.items() if name.startswith(("mlflow.source", "mlflow.user"))
    }
    model = client.create_logged_model(run.info.experiment_id, _NAME, run_id, source, run.data.params)
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    return model


def _of_model(metric: Metric, model: LoggedModel, data: Mapping[str, DatasetInput]) -> Metric:
    split = data.get(metric.key.partition("_")[0])
    measured_on = (split.dataset.name, split.dataset.digest) if split else (None, None)
    return Metric(metric.key, metric.value, metric.timestamp, metric.step, model.model_id, *measured_on)


def _share_files(folder: Path, model: LoggedModel) -> None:
    """Two copies under mlruns/ become one file with two names. A user's own folder stays apart."""
    is_ours = folder.resolve().is_relative_to(runs_folder().resolve())
    if is_ours and is_local_uri(model.artifact_location, is_tracking_or_registry_uri=False):
        stored = Path(local_file_uri_to_path(model.artifact_location))
        for file in (file for file in folder.iterdir() if file.suffix in _NEVER_EDITED):
            with suppress(OSError):  # not every file system has hard links
                os.link(file, stored / ".link")
                (stored / ".link").replace(stored / file.name)
