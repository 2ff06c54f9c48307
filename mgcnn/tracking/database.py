"""Makes a SQLite store whole or not at all."""

import logging
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from mlflow import MlflowClient
from sqlalchemy import URL


def sqlite_uri(path: Path) -> str:
    return URL.create("sqlite", database=path.as_posix()).render_as_string()


def ensure_database(path: Path, *, mend: bool) -> None:
    """With `mend`, a schema that was cut short is made again. It can't hold anything yet."""
    with closing(sqlite3.connect(path, timeout=60)) as database:
        tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
        # MLflow's last step in making a store is to add the default experiment.
        telling = [name for name in tables if name.endswith(("experiments", "runs"))]
        if tables and (not mend or any(_has_rows(database, name) for name in telling)):
            return
        # MLflow builds its schema in many transactions, and SQLite's backup copies it in one.
        with tempfile.TemporaryDirectory(prefix="mgcnn-", ignore_cleanup_errors=True) as folder:
            _build(Path(folder, "mlflow.db"))
            with closing(sqlite3.connect(Path(folder, "mlflow.db"))) as draft:
                draft.backup(database)


def _has_rows(database: sqlite3.Connection, table: str) -> bool:
    return database.execute(f'SELECT 1 FROM "{table}" LIMIT 1').fetchone() is not None


def _build(path: Path) -> None:
    chatter = logging.getLogger("mlflow.store.db.utils")
    level = chatter.level
    chatter.setLevel(logging.WARNING)
    try:
        MlflowClient(sqlite_uri(path))
    finally:
        chatter.setLevel(level)
