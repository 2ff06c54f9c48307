"""From trained weights to a model folder and its figures."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.baselines import baselines, unbeaten
from mgcnn.evaluation.calibration import calibrate
from mgcnn.evaluation.metrics import evaluate, measure
from mgcnn.evaluation.uncertainty import headline_interval
from mgcnn.inference.folder import SavedModel, save_model
from mgcnn.inference.matcher import Matcher
from mgcnn.task import Task
from mgcnn.tracking.logger import RunLogger
from mgcnn.tracking.pyfunc import write_mlflow_model
from mgcnn.training.cross_validation import CrossValidated

log = logging.getLogger(__name__)


def publish_matcher(
    model: SavedModel,
    splits: dict[str, Pairs],
    folder: Path,
    logger: RunLogger,
    crossed: CrossValidated | None,
) -> dict[str, float]:
    """Calibrate, save and measure. The model is on disk before anything that it doesn't need is tried."""
    task, val = model.task, crossed.pairs if crossed else splits["val"]
    assert task is not None
    logits = crossed.logits if crossed else Matcher(model).logits(zip(val.text_a, val.text_b, strict=True))
    model = replace(model, calibration=calibrate(task, logits, task.targets(val)))
    save_model(model, folder)

    figures = dict(model.metrics)
    # The saved folder, read as `mgcnn evaluate` reads it. Its classes are the ones that were just trained.
    matcher = Matcher.load(folder, trust_code=True)
    for split, pairs in (splits | {"val": val}).items():
        if split != "train":
            held_out = crossed and split == "val"
            measured = _measure(model, logits, val) if held_out else evaluate(matcher, pairs)
            measured |= headline_interval(task, pairs, measured)
            figures |= {f"{split}_{name}": value for name, value in measured.items()}
    with _optional("The baselines"):
        figures |= _crossed_baselines(task, splits, crossed) if crossed else baselines(task, splits)
        for warning in unbeaten(task, figures):
            log.warning(warning)
    save_model(replace(model, metrics=figures), folder, _add_mlflow_files)

    logger.log_reports(task, model.calibration, logits, val)
    return figures


def _measure(model: SavedModel, logits: np.ndarray, pairs: Pairs) -> dict[str, float]:
    assert model.task is not None
    figures = measure(model.task, model.calibration, logits, model.task.targets(pairs), pairs.group_ids())
    return figures | {"pairs": len(pairs)}


def _crossed_baselines(task: Task, splits: dict[str, Pairs], crossed: CrossValidated) -> dict[str, float]:
    """Like the model, they are validated fold by fold, and learn from all the pairs for the test."""
    by_fold = [baselines(task, fold) for fold in crossed.splits]
    means = {name: float(np.mean([figures[name] for figures in by_fold])) for name in by_fold[0]}
    tested = {name: pairs for name, pairs in splits.items() if name == "test"}
    return means | baselines(task, {"train": crossed.pairs, **tested})


def _add_mlflow_files(draft: Path) -> None:
    with _optional("MLflow's model files"):
        write_mlflow_model(draft)


@contextmanager
def _optional(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning(
            "%s could not be made (%s: %s). The model is not affected.", what, type(error).__name__, error
        )
