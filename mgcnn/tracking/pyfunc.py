"""Makes a model folder an MLflow model too. Stored models name this module, so it can't move."""

import json
import logging
from pathlib import Path
from typing import IO, Any

import pandas as pd
from mlflow import MlflowException, pyfunc
from mlflow.models import Model, ModelSignature
from mlflow.pyfunc import scoring_server
from mlflow.pyfunc.scoring_server import parse_csv_input
from mlflow.types import ColSpec, Schema

from mgcnn.errors import InputError
from mgcnn.inference import decision
from mgcnn.inference.folder import CONFIG
from mgcnn.inference.matcher import Matcher
from mgcnn.task import Task
from mgcnn.tracking.environment import CODE, CONDA_ENV, LOADERS, PYTHON_ENV, write_environment

log = logging.getLogger(__name__)

_INPUTS = Schema([ColSpec("string", "text_a"), ColSpec("string", "text_b")])


def write_mlflow_model(folder: Path) -> None:
    """Adds MLflow's files to a model folder. A pretrained encoder scores nothing, so it gets none."""
    task = json.loads((folder / CONFIG).read_bytes())["task"]
    if task is None:
        return
    outputs = {"score": "double"}
    if labels := Task.from_dict(task).labels:
        outputs["label"] = "long" if isinstance(labels[0], int) else "string"
    write_flavour(folder, __name__, _INPUTS, outputs)


def write_flavour(folder: Path, module: str, inputs: Schema | None, outputs: dict[str, str]) -> None:
    """`module` has the `_load_pyfunc` that opens the folder. `outputs` gives each column's type."""
    model = Model(
        signature=ModelSignature(inputs, Schema([ColSpec(kind, name) for name, kind in outputs.items()]))
    )
    pyfunc.add_to_model(model, LOADERS[module], code=CODE, conda_env=CONDA_ENV, python_env=PYTHON_ENV)
    model.save(str(folder / "MLmodel"))
    write_environment(folder, module)


class _FrameScorer:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher = matcher

    def predict(self, frame: pd.DataFrame, params: dict[str, Any] | None = None) -> pd.DataFrame:
        task, calibration = self._matcher.task, self._matcher.calibration
        texts = frame[_INPUTS.input_names()]
        if missing := int(texts.isna().to_numpy().sum()):
            log.warning("%d texts are missing (None or NaN), and were scored as empty.", missing)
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
    scoring_server.parse_csv_input = _parse_csv
    return _FrameScorer(Matcher.load(folder))


def _parse_csv(csv_input: str | IO[str], schema: Any = None) -> pd.DataFrame:
    """Reads a CSV request. MLflow's reader takes NA, null and None for missing, and has no option for it."""
    if schema != _INPUTS:  # another model in this process
        return parse_csv_input(csv_input, schema)
    try:
        # The header is read as a row, since pandas would shift the cells of rows that are longer than it.
        rows = pd.read_csv(csv_input, header=None, dtype=str, na_filter=False)
    except ValueError as error:
        raise MlflowException.invalid_parameter_value(f"The request is not valid CSV: {error}") from error
    return pd.DataFrame(rows.to_numpy()[1:], columns=rows.iloc[0].tolist())
