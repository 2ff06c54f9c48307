"""Makes a model folder an MLflow model too. MLflow loads it through this module, so nothing is pickled."""

import json
import logging
from pathlib import Path
from typing import Any

import pandas as pd
from mlflow import pyfunc
from mlflow.models import Model, ModelSignature
from mlflow.types import ColSpec, Schema

from mgcnn.errors import InputError
from mgcnn.inference import decision
from mgcnn.inference.folder import CONFIG
from mgcnn.inference.matcher import Matcher
from mgcnn.task import Task
from mgcnn.tracking.environment import CONDA_ENV, PYTHON_ENV, write_environment

logger = logging.getLogger(__name__)

_TEXTS = ["text_a", "text_b"]


def write_mlflow_model(folder: Path) -> None:
    """Adds MLflow's files to a model folder. A pretrained encoder scores nothing, so it gets none."""
    task = json.loads((folder / CONFIG).read_bytes())["task"]
    if task is None:
        return
    model = Model(signature=_signature(Task.from_dict(task)))
    pyfunc.add_to_model(model, loader_module=__name__, conda_env=CONDA_ENV, python_env=PYTHON_ENV)
    model.save(str(folder / "MLmodel"))
    write_environment(folder)


class _FrameScorer:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        task, calibration = self._matcher.task, self._matcher.calibration
        texts = frame[_TEXTS]
        if missing := int(texts.isna().to_numpy().sum()):
            logger.warning(
                "%d texts are missing and were scored as empty. pandas reads NA and null in a CSV as "
                "missing, unless it is given keep_default_na=False; send JSON to a server.",
                missing,
            )
        rows = texts.fillna("").to_numpy().tolist()
        if odd := [type(cell).__name__ for row in rows for cell in row if not isinstance(cell, str)]:
            raise InputError(f"text_a and text_b must hold strings, not {odd[0]}. Decode or convert them.")
        logits = self._matcher.logits(rows)
        result = pd.DataFrame({"score": decision.scores(task, calibration, logits)}, index=frame.index)
        if labels := task.labels:
            result["label"] = [labels[index] for index in decision.class_indices(task, calibration, logits)]
        return result

    def get_raw_model(self) -> Matcher:
        return self._matcher


def _load_pyfunc(folder: str) -> _FrameScorer:
    """MLflow calls this by name."""
    return _FrameScorer(Matcher.load(folder))


def _signature(task: Task) -> ModelSignature:
    outputs = [ColSpec("double", "score")]
    if task.labels:
        outputs.append(ColSpec("long" if isinstance(task.labels[0], int) else "string", "label"))
    return ModelSignature(Schema([ColSpec("string", name) for name in _TEXTS]), Schema([*outputs]))
