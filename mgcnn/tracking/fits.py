"""The MLflow run of one fit, from its start to its end."""

import json
import logging
import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any

import mlflow
import torch
import yaml
from lightning.pytorch import Trainer
from mlflow.entities import Param, Run
from mlflow.tracking.context.registry import resolve_tags
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from mgcnn import __version__
from mgcnn.errors import InputError
from mgcnn.tracking import settings, store
from mgcnn.tracking.logger import RunLogger
from mgcnn.tracking.variables import TAGS_VARIABLE
from mgcnn.tracking.views import save_view

log = logging.getLogger(__name__)

_LIBRARIES = ("torch", "lightning", "torchmetrics", "mlflow", "datasets", "sentencepiece", "numpy")


@contextmanager
def track_fit(
    trainer: Trainer,
    config: dict[str, Any],
    *,
    choices: Iterable[tuple[str, object]] = (),
    data: Mapping[str, Any],
    parameters: int,
    resumed_from: str | None = None,
    killed_by: tuple[type[BaseException], ...] = (),
) -> Iterator[RunLogger]:
    """Every rank enters it, and only the first writes.

    `config` is the resolved config, `choices` the settings that the user gave, and `data` the data's summary.
    """
    active = mlflow.active_run()
    client = store.open_client(mlflow.get_tracking_uri() if active else None)
    if not trainer.is_global_zero:
        yield RunLogger(client, None)
        return
    with store.store_errors():
        given = active.info.run_id if active else os.environ.get("MLFLOW_RUN_ID")
        run = _open(client, config, settings.run_name(config, choices), given, resumed_from)
    run_id, logger, status = run.info.run_id, RunLogger(client, run), "FAILED"
    try:
        values = settings.flatten({**config, "dataset": data, "parameters": parameters})
        values |= settings.part_names(config) | _environment(trainer)
        params = [Param(store.valid_name(name), str(value)) for name, value in values.items()]
        params = [param for param in params if param.key not in run.data.params]  # MLflow refuses a change
        logger.attempt("parameters", lambda: client.log_batch(run_id, params=params))
        logger.attempt("datasets", lambda: client.log_inputs(run_id, settings.datasets(config, data)))
        text = yaml.safe_dump(config, sort_keys=False, allow_unicode=True)
        logger.attempt("config.yaml", lambda: client.log_text(run_id, text, "config.yaml"))
        yield logger
        status = "FINISHED"
    except BaseException as error:
        status = "KILLED" if isinstance(error, (KeyboardInterrupt, SystemExit, *killed_by)) else "FAILED"
        raise
    finally:
        _close(logger, run, None if active and given == run_id else status)


def _open(
    client: mlflow.MlflowClient, config: dict[str, Any], name: str, given: str | None, resumed: str | None
) -> Run:
    """The caller's own run, if one is given. Should that hold a fit already, a new run under it."""
    if given:
        run = client.get_run(given)
        if settings.VERSION_PARAM not in run.data.params or given == resumed:
            client.update_run(given, status="RUNNING", name=config["run_name"])
            return run
    experiment = run.info.experiment_id if given else store.experiment_id(client, config["experiment"])
    tags = {MLFLOW_PARENT_RUN_ID: given or resumed} if given or resumed else {}
    tags = resolve_tags(
        tags | json.loads(os.environ.get(TAGS_VARIABLE, "{}"))
    )  # adds the user and the commit
    return client.create_run(experiment, tags=tags, run_name=config["run_name"] or name)


def _close(logger: RunLogger, run: Run, status: str | None) -> None:
    """Without a status, the run is left open for the caller who started it."""
    client, run_id = logger.experiment, run.info.run_id
    logger.finalize()
    with suppress(InputError), store.store_errors():  # a user may log runs, and yet not edit the experiment
        save_view(client, run.info.experiment_id)
    if logger.failures:
        logger.attempt("tags", lambda: client.set_tag(run_id, "mgcnn.missing", ", ".join(logger.failures)))
    if status:
        logger.attempt("status", lambda: client.set_terminated(run_id, status))
    if logger.failures:
        lacking, reason = ", ".join(logger.failures), next(iter(logger.failures.values()))
        log.warning("The MLflow run lacks its %s (%s). The model folder is not affected.", lacking, reason)


def _environment(trainer: Trainer) -> dict[str, object]:
    device = trainer.strategy.root_device
    return {
        "world_size": trainer.world_size,
        "devices": trainer.num_devices,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "precision": trainer.precision,
        "threads": torch.get_num_threads(),
        settings.VERSION_PARAM: __version__,
        "version.python": platform.python_version(),
        **{f"version.{name}": version(name) for name in _LIBRARIES},
    }
