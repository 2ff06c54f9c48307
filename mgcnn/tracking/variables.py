"""Settings that travel in environment variables, as some of MLflow's must."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

TAGS_VARIABLE = "MGCNN_RUN_TAGS"  # JSON; a sweep nests its runs with it


@contextmanager
def defaults(**variables: str) -> Iterator[None]:
    """Sets those that the user has not set, and takes them back afterwards. Telemetry is always off."""
    variables = {"MLFLOW_DISABLE_TELEMETRY": "true", **variables}
    added = {name: value for name, value in variables.items() if name not in os.environ}
    os.environ.update(added)
    try:
        yield
    finally:
        for name in added:
            os.environ.pop(name, None)
