"""Runs and models in MLflow."""

from mgcnn.tracking.variables import defaults

with defaults():  # MLflow decides on telemetry as it is imported
    import mlflow  # noqa: F401
