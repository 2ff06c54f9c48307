"""The MLflow run of one fit, from its start to its end."""

import itertools
import json
import os
import platform
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

import mlflow
import torch
import yaml
from lightning.pytorch import Trainer
from matplotlib import colormaps
from matplotlib.colors import to_hex
from mlflow.entities import Run as StoredRun
from mlflow.tracking.context.registry import resolve_tags
from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NAME, MLFLOW_SOURCE_NAME

from mgcnn import __version__
from mgcnn.tracking import settings, store
from mgcnn.tracking.logger import RunLogger
from mgcnn.tracking.run import TAGS_VARIABLE, Run, Status

_LIBRARIES = ("torch", "lightning", "torchmetrics", "mlflow", "datasets", "sentencepiece", "numpy")
_COLOUR_TAG = "mlflow.runColor"
_PALETTE = [to_hex(colormaps["tab20"](index)) for index in (*range(0, 20, 2), *range(1, 20, 2))]


@contextmanager
def track_fit(
    trainer: Trainer,
    config: dict[str, Any],
    *,
    arguments: Sequence[str],
    data: Mapping[str, Any],
    parameters: int,
    resumed_from: str | None = None,
    killed_by: tuple[type[BaseException], ...] = (),
) -> Iterator[RunLogger]:
    """Every rank enters it, and only the first writes.

    `config` is the resolved config, `arguments` what the user typed, and `data` the data module's summary.
    """
    if not trainer.is_global_zero:
        yield RunLogger(None)
        return
    active = mlflow.active_run()
    run = _open(config, arguments, resumed_from, active.info.run_id if active else None)
    status: Status = "FAILED"
    try:
        run.log_params(
            settings.flatten(config)
            | settings.part_names(config)
            | settings.flatten(data, "dataset")
            | _environment(trainer)
            | {"parameters": parameters}
        )
        datasets = settings.datasets(config, data)
        run.send(lambda client, run_id: client.log_inputs(run_id, list(datasets.values())))
        run.log_text(yaml.safe_dump(config, sort_keys=False, allow_unicode=True), "config.yaml")
        yield RunLogger(run, datasets)
        status = "FINISHED"
    except BaseException as error:
        if isinstance(error, (KeyboardInterrupt, SystemExit, *killed_by)):
            status = "KILLED"
        raise
    finally:
        run.finish(status, leave_open=active is not None and active.info.run_id == run.id)


def _open(
    config: dict[str, Any], arguments: Sequence[str], resumed_from: str | None, active: str | None
) -> Run:
    """The caller's own run, if there is one. Should that hold a fit already, a new run under it."""
    client = store.open_client(mlflow.get_tracking_uri() if active else None)
    experiment, name = config["experiment"], config["run_name"]
    tags = {"resumed_from": resumed_from} if resumed_from else {}
    with store.store_errors():
        if given := active or os.environ.get("MLFLOW_RUN_ID"):
            stored = client.get_run(given)
            experiment_id = stored.info.experiment_id
            if "version.mgcnn" not in stored.data.params or given == resumed_from:
                client.update_run(given, status="RUNNING", name=name)
                run = Run(client, stored, experiment)
                run.set_tags(tags)
                return run
        else:
            experiment_id = store.experiment_id(client, experiment)
        if parent := given or resumed_from:
            tags[MLFLOW_PARENT_RUN_ID] = parent
        tags |= json.loads(os.environ.get(TAGS_VARIABLE, "{}"))
        recent = client.search_runs([experiment_id], order_by=["start_time DESC"], max_results=50)
        tags[_COLOUR_TAG] = _free_colour(recent)
        name = name or tags.get(MLFLOW_RUN_NAME) or _free_name(settings.run_name(config, arguments), recent)
        return Run(client, client.create_run(experiment_id, tags=_source() | tags, run_name=name), experiment)


def _free_name(name: str, recent: list[StoredRun]) -> str:
    used = {run.info.run_name for run in recent}
    names = itertools.chain([name], (f"{name} #{number}" for number in itertools.count(2)))
    return next(name for name in names if name not in used)


def _free_colour(recent: list[StoredRun]) -> str:
    """The UI draws colours at random, so even a few curves share one."""
    used = {run.data.tags.get(_COLOUR_TAG) for run in recent[: len(_PALETTE) - 1]}
    return next(colour for colour in _PALETTE if colour not in used)


def _source() -> dict[str, str]:
    """The user, the script or notebook, and its commit."""
    is_command = "mgcnn" in (Path(sys.argv[0]).stem, Path(sys.argv[0].removesuffix("__main__.py")).name)
    return resolve_tags({MLFLOW_SOURCE_NAME: "mgcnn fit"} if is_command else {})


def _environment(trainer: Trainer) -> dict[str, object]:
    device = trainer.strategy.root_device
    return {
        "world_size": trainer.world_size,
        "devices": trainer.num_devices,
        "device": torch.cuda.get_device_name(device) if device.type == "cuda" else device.type,
        "precision": trainer.precision,
        "threads": torch.get_num_threads(),
        "version.mgcnn": __version__,
        "version.python": platform.python_version(),
        **{f"version.{name}": version(name) for name in _LIBRARIES},
    }
