"""Starts MLflow's server on the store."""

import logging
import os

from mlflow.cli import server

from mgcnn.errors import InputError
from mgcnn.tracking.store import artifacts_uri, open_existing_client, tracking_uri

logger = logging.getLogger(__name__)

_FIRST_PAGE = "#/experiments?workflowType=machine_learning"
_SERVER_DEFAULTS = {
    # Background jobs and the price list of language models serve only MLflow's tracing features.
    "MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false",
    "MLFLOW_MODEL_CATALOG_URI": "",
}


def serve_ui(host: str, port: int) -> None:
    """Returns when Ctrl-C or SIGTERM has stopped the server."""
    if tracking_uri().startswith(("http://", "https://")):
        raise InputError(
            "MLFLOW_TRACKING_URI names a server, which has a UI of its own. Open that address, "
            "or unset the variable to see this folder's runs."
        )
    open_existing_client()
    for name, value in _SERVER_DEFAULTS.items():
        os.environ.setdefault(name, value)
    logger.info("Starting the MLflow UI on http://%s:%d/%s (Ctrl-C stops it)", host, port, _FIRST_PAGE)
    options = [
        f"--backend-store-uri={tracking_uri()}",
        f"--default-artifact-root={artifacts_uri()}",
        "--no-serve-artifacts",
        f"--host={host}",
        f"--port={port}",
        "--workers=1",
        # The lifespan tidies up after MLflow's assistant, through Docker, and makes Ctrl-C a traceback.
        "--uvicorn-opts=--no-access-log --lifespan=off",
    ]
    server.main(options, standalone_mode=False)
