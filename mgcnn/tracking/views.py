"""The saved view of an experiment's runs, which the UI lists in its Views menu."""

import json

from mlflow import MlflowClient
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from mgcnn.tracking.settings import VERSION_PARAM, main_metrics

VIEW = "mgcnn"


def save_view(client: MlflowClient, experiment_id: str) -> bool:
    """Stores it as the UI's "Save view" does. False if the experiment has no fit of ours."""
    runs = client.search_runs([experiment_id], f"params.`{VERSION_PARAM}` != ''", max_results=100)
    if not runs:
        return False
    logged = {name for run in runs for name in run.data.metrics}
    metrics = []
    for name in main_metrics(logged):
        baselines = {name.replace("_", f"_{baseline}_", 1) for baseline in ("overlap", "unigram")}
        metrics += [f"metrics.`{metric}`" for metric in (name, *baselines & logged)]
    # A narrow window has room for only two columns, and a run's name already has its seed and encoder.
    columns = [*metrics[:2], "params.`part.encoder`", "params.`seed_everything`", *metrics[2:]]
    widths = {"attributes.`Run Name`": 240} | {column: 6 * len(column) for column in columns}
    state: dict[str, object] = {"selectedColumns": columns, "columnOrder": [*widths], "columnWidths": widths}
    if any(MLFLOW_PARENT_RUN_ID in run.data.tags for run in runs):  # by date, a sweep is one folded row
        state |= {"orderByKey": metrics[0], "orderByAsc": "val_loss" in metrics[0]}
    view = {"name": "Results", "createdAt": runs[0].info.start_time, "state": json.dumps(state)}
    client.set_experiment_tag(experiment_id, f"mlflow.sharedViewState.{VIEW}", json.dumps(view))
    return True
