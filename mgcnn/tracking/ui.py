"""Starts MLflow's server on the store."""

import logging
import os
import socket

from mlflow.cli import server

from mgcnn.errors import InputError
from mgcnn.tracking.store import artifacts_uri, open_existing_client, tracking_uri

logger = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_FIRST_PAGE = "#/experiments?workflowType=machine_learning"
_SERVER_DEFAULTS = {
    # Background jobs and the price list of language models serve only MLflow's tracing features.
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def serve_ui(port: int) -> None:
    """Returns when Ctrl-C or SIGTERM has stopped the server."""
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
    open_existing_client()
    for name, value in _SERVER_DEFAULTS.items():
        os.environ.setdefault(name, value)
    logger.info("Starting the MLflow UI on http://%s:%d/%s (Ctrl-C stops it)", _HOST, port, _FIRST_PAGE)
    options = [
        f"--backend-store-uri={tracking_uri()}",
        f"--default-artifact-root={artifacts_uri()}",
        "--no-serve-artifacts",
        f"--host={_HOST}",
        f"--port={port}",
        "--workers=1",
        # The lifespan tidies up after MLflow's assistant, through Docker, and makes Ctrl-C a traceback.
        "--uvicorn-opts=--no-access-log --lifespan=off",
    ]
    server.main(options, standalone_mode=False)
