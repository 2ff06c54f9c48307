"""Runs, sweeps and models in MLflow."""

import os

# MLflow reads this as it is imported.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
