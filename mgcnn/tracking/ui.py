"""Starts MLflow's server on the store."""

import socket
import threading
from collections.abc import Callable
from contextlib import suppress

from mlflow import MlflowClient, MlflowException
from mlflow.cli import server

from mgcnn.errors import InputError
from mgcnn.tracking.store import artifacts_uri, open_existing_client, store_errors, tracking_uri
from mgcnn.tracking.variables import defaults
from mgcnn.tracking.views import VIEW, save_view

_HOST = "127.0.0.1"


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
    address = f"http://{_HOST}:{port}/{_prepare_pages(open_existing_client())}"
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
            with suppress(OSError), socket.create_connection((_HOST, port)):
                on_ready(address)
                return

    threading.Thread(target=announce, daemon=True).start()
    try:
        # Background jobs and the price list of language models serve only MLflow's tracing features.
        with defaults(MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false", MLFLOW_MODEL_CATALOG_URI=""):
            server.main(options, standalone_mode=False)
    finally:
        ended.set()


def _prepare_pages(client: MlflowClient) -> str:
    """Saves a view for each experiment, and returns the page of the one that was last used."""
    with store_errors():
        experiments = [experiment.experiment_id for experiment in client.search_experiments()]
        latest = client.search_runs(experiments, max_results=1)
    query = "workflowType=machine_learning"  # otherwise the UI shows its pages for tracing
    if not latest:
        return f"#/experiments?{query}"
    first = latest[0].info.experiment_id
    with suppress(MlflowException):  # a store that can only be read
        if first in [experiment for experiment in experiments if save_view(client, experiment)]:
            query += f"&viewStateShareKey={VIEW}"
    return f"#/experiments/{first}/runs?{query}"
