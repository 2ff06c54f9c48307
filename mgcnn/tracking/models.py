"""A run's model folder, as one of MLflow's logged models."""

import re
from pathlib import Path

from mlflow import MlflowClient, MlflowException
from mlflow.entities import LoggedModelOutput, Metric


def add_logged_model(client: MlflowClient, run_id: str, folder: Path, metrics: list[Metric]) -> None:
    """It takes the run's name, settings and source."""
    run = client.get_run(run_id)
    name = re.sub(r"""[/:.%"']""", "_", run.info.run_name)  # MLflow refuses these characters
    source = {key: tag for key, tag in run.data.tags.items() if re.match(r"mlflow\.(source|user)", key)}
    try:
        model = client.create_logged_model(run.info.experiment_id, name, run_id, source, run.data.params)
    except MlflowException as error:
        if error.error_code == "ENDPOINT_NOT_FOUND":  # MLflow 2 and Azure ML keep only the run's files
            return
        raise
    client.log_outputs(run_id, [LoggedModelOutput(model.model_id, step=0)])
    client.log_batch(run_id, [Metric(m.key, m.value, m.timestamp, m.step, model.model_id) for m in metrics])
    client.log_model_artifacts(model.model_id, str(folder))
    client.finalize_logged_model(model.model_id, "READY")
