"""From trained weights to a calibrated model folder and its metrics."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mgcnn.data.pairs import Pairs
from mgcnn.datamodules import PairDataModule
from mgcnn.evaluation.baselines import baselines, unbeaten
from mgcnn.evaluation.calibration import calibrate
from mgcnn.evaluation.metrics import evaluate, measure
from mgcnn.evaluation.uncertainty import headline_interval
from mgcnn.inference.folder import save_model
from mgcnn.inference.matcher import Matcher
from mgcnn.inference.stored import TorchModel
from mgcnn.tracking.logger import RunLogger
from mgcnn.tracking.pyfunc import write_mlflow_model
from mgcnn.tracking.store import runs_folder
from mgcnn.training.callbacks.best import KeepBest
from mgcnn.training.config import FitConfig
from mgcnn.training.cross_validation import Folds
from mgcnn.training.pretraining.nearest import nearest_words

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    run_id: str
    folder: Path
    metrics: dict[str, float]
    headline: str


def publish(
    config: FitConfig, best: KeepBest, metrics: dict[str, float], folds: Folds | None, logger: RunLogger
) -> Outcome:
    """The model is on disk before anything that it doesn't need is tried."""
    module: Any = config.model
    run_id = logger.run_id or ""
    folder = Path(config.output).expanduser() if config.output else runs_folder() / "models" / run_id
    if best.weights is None:
        log.warning("Nothing was validated, so the model has the last weights.")
    else:
        module.network.load_state_dict(best.weights)
        metrics["best_epoch"] = best.epoch
    model = TorchModel(module.network.float().cpu().eval(), module.tokenizer, module.task, metrics=metrics)
    if isinstance(config.data, PairDataModule):
        splits = config.data.splits
        if folds:
            logits = module.out_of_fold[: best.epoch + 1][-1].numpy()
        else:
            logits = Matcher(model).logits(zip(splits["val"].text_a, splits["val"].text_b, strict=True))
        model.calibration = calibrate(module.task, logits, module.task.targets(splits["val"]))
        save_model(model, folder)
        metrics |= _measure(folder, splits, logits, folds)
        save_model(model, folder, _optional("MLflow's model files")(write_mlflow_model))
        logger.log_reports(module.task, model.calibration, logits, splits["val"])
    else:
        save_model(model, folder)
        words = nearest_words(module.network.embedding, module.tokenizer, module.nce.log_q.cpu())
        logger.attempt(
            "nearest words", lambda: logger.experiment.log_text(run_id, words, "nearest_words.txt")
        )
    logger.log_model(folder, metrics)
    return Outcome(run_id, folder, metrics, best.headline)


def _measure(
    folder: Path, splits: dict[str, Pairs], logits: np.ndarray, folds: Folds | None
) -> dict[str, float]:
    """The saved folder, read as `mgcnn evaluate` reads it, and its baselines. `logits` are validation's."""
    matcher = Matcher.load(folder, trust_code=True)  # its classes are the ones that were just trained
    task, val = matcher.task, splits["val"]
    metrics: dict[str, float] = {}
    measured = {"val": measure(task, matcher.calibration, logits, task.targets(val), val.group_ids())}
    measured["val"] |= ({"threshold": matcher.threshold} if task.kind == "binary" else {}) | {
        "pairs": len(val)
    }
    if "test" in splits:
        measured["test"] = evaluate(matcher, splits["test"])
    for split, own in measured.items():
        own |= headline_interval(task, splits[split], own)
        metrics |= {f"{split}_{name}": value for name, value in own.items()}
    with _optional("The baselines"):
        if folds:  # like the model, they are validated fold by fold, and learn from all pairs for the test
            by_fold = [baselines(task, part.splits) for part in folds.parts]
            metrics |= {name: float(np.mean([fold[name] for fold in by_fold])) for name in by_fold[0]}
            splits = {name: pairs for name, pairs in splits.items() if name != "val"}
        metrics |= baselines(task, splits)
        for warning in unbeaten(task, metrics):
            log.warning(warning)
    return metrics


@contextmanager
def _optional(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.warning(
            "%s could not be made (%s: %s). The model is not affected.", what, type(error).__name__, error
        )
