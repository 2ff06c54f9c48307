"""Starts MLflow's server on the store."""

import http.client
import json
import socket
import threading
from collections.abc import Callable
from contextlib import closing, suppress

from mlflow import MlflowClient, MlflowException
from mlflow.cli import server
from mlflow.entities import Run as StoredRun
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from mgcnn.errors import InputError
from mgcnn.tracking.settings import main_metrics
from mgcnn.tracking.store import artifacts_uri, open_existing_client, store_errors, tracking_uri
from mgcnn.tracking.variables import defaults

_HOST = "127.0.0.1"
_NAME_COLUMN = "attributes.`Run Name`"


def serve_ui(port: int, on_ready: Callable[[str], object]) -> None:
    """`on_ready` gets the address once it answers. Returns when Ctrl-C or SIGTERM has stopped the server."""
    if tracking_uri().startswith(("http://", "https://")):
        raise InputError(
            "MLFLOW_TRACKING_URI names a server, which has a UI of its own. Open that address, "
            "or unset the variable to see this folder's runs."
        )
    try:
        socket.create_server((_HOST, port or -1)).close()
    except (OSError, OverflowError) as error:
        raise InputError(
            f"port {port} is taken or not allowed. If `mgcnn ui` is already running, open "
            f"http://{_HOST}:{port}. Otherwise choose another with --port, up to 65535."
        ) from error
    address = f"http://{_HOST}:{port}/{_first_page(open_existing_client())}"
    options = [
        f"--backend-store-uri={tracking_uri()}",
        f"--registry-store-uri={tracking_uri()}",
        f"--default-artifact-root={artifacts_uri()}",
        "--no-serve-artifacts",
        f"--host={_HOST}",
        f"--port={port}",
        "--workers=1",
        # The lifespan tidies up after MLflow's assistant, through Docker, and makes Ctrl-C a traceback.
        "--uvicorn-opts=--no-access-log --lifespan=off --log-level=warning",
    ]
    ended = threading.Event()

    def announce() -> None:
        while not ended.wait(0.2):
            if _answers(port):
                on_ready(address)
                return

    threading.Thread(target=announce, daemon=True).start()
    try:
        # Background jobs and the price list of language models serve only MLflow's tracing features.
        with defaults(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", MLFLOW_MODEL_CATALOG_URI=""):
            server.main(options, standalone_mode=False)
    finally:
        ended.set()


def _first_page(client: MlflowClient) -> str:
    """The runs of the experiment that was last used. Without the workflow, the UI shows its tracing pages."""
    with store_errors():
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        runs = client.search_runs(experiments, order_by=["start_time DESC"], max_results=50)
    if not runs:
        return "#/experiments?workflowType=machine_learning"
    experiment = runs[0].info.experiment_id
    page = f"#/experiments/{experiment}/runs?workflowType=machine_learning"
    view = _view([run for run in runs if run.info.experiment_id == experiment])
    try:
        client.set_experiment_tag(experiment, "mlflow.sharedViewState.mgcnn", json.dumps(view))
    except MlflowException:  # a store that can only be read
        return page
    return f"{page}&viewStateShareKey=mgcnn"


def _view(runs: list[StoredRun]) -> dict[str, object]:
    """What the UI's Share button would store: whole names, the main figures, and 20 runs in the charts."""
    logged = {name for run in runs for name in run.data.metrics}
    figures = [f"metrics.`{name}`" for name in main_metrics(logged)]
    columns = [
        *figures,
        "params.`part.encoder`",
        *(f"attributes.`{name}`" for name in ("Models", "Dataset", "Source")),
    ]
    view: dict[str, object] = {
        "selectedColumns": columns,
        "columnOrder": [_NAME_COLUMN, *columns],
        "columnWidths": {_NAME_COLUMN: 340},
        "runsHiddenMode": "FIRST_20_RUNS",
    }
    if any(
        MLFLOW_PARENT_RUN_ID in run.data.tags for run in runs
    ):  # sorted by date, a sweep is one folded row
        view |= {"orderByKey": figures[0], "orderByAsc": "val_loss" in figures[0]}
    return view


def _answers(port: int) -> bool:
    with suppress(OSError), closing(http.client.HTTPConnection(_HOST, port, timeout=60)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False
