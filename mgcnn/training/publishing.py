"""From trained weights to a model folder and its figures."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from mgcnn.data.pairs import Pairs
from mgcnn.evaluation.baselines import baselines, unbeaten
from mgcnn.evaluation.calibration import calibrate
from mgcnn.evaluation.metrics import evaluate
from mgcnn.inference.folder import SavedModel, save_model
from mgcnn.inference.matcher import Matcher
from mgcnn.tracking.logger import RunLogger
from mgcnn.tracking.pyfunc import write_mlflow_model

log = logging.getLogger(__name__)


def publish_matcher(
    model: SavedModel, splits: dict[str, Pairs], folder: Path, logger: RunLogger
) -> dict[str, float]:
    """Calibrate, save and measure. The model is on disk before anything that it doesn't need is tried."""
    task, val = model.task, splits["val"]
    assert task is not None
    logits = Matcher(model).logits(zip(val.text_a, val.text_b, strict=True))
    model = replace(model, calibration=calibrate(task, logits, task.targets(val)))
    save_model(model, folder)

    figures = dict(model.metrics)
    # The saved folder, read as `mgcnn evaluate` reads it. Its classes are the ones that were just trained.
    matcher = Matcher.load(folder, trust_code=True)
    for split in ("val", "test"):
        if split in splits:
            figures |= {f"{split}_{name}": value for name, value in evaluate(matcher, splits[split]).items()}
    with _optional("The baselines"):
        figures |= baselines(task, splits)
        for warning in unbeaten(task, figures):
            log.warning(warning)
    save_model(replace(model, metrics=figures), folder, _add_mlflow_files)

    logger.log_reports(task, model.calibration, logits, val)
    return figures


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
