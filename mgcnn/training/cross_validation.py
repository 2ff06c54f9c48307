"""With few labels, a held-out tenth is too small to choose by, and too much to lose.

So every pair is first scored by a model that didn't train on it. Those scores choose the number of epochs,
and are the validation of the fit itself, which trains on all the pairs.
"""

import copy
import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import LambdaCallback, Timer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor

from mgcnn.data.holdout import folds
from mgcnn.data.pairs import Pairs
from mgcnn.datamodules import PairDataModule
from mgcnn.errors import InputError
from mgcnn.evaluation.calibration import calibrate
from mgcnn.logs import errors_only
from mgcnn.training.callbacks.best import KeepBest, cost
from mgcnn.training.callbacks.checkpointing import FINDERS
from mgcnn.training.config import FitConfig
from mgcnn.training.losses import split_losses
from mgcnn.training.matching import MatchingModule

log = logging.getLogger(__name__)

FOLDS = 5


@dataclass
class Folds:
    whole: PairDataModule  # all the labelled pairs, as both "train" and "val"
    parts: list[PairDataModule]
    rows: np.ndarray  # in `whole`, of the parts' validation pairs one after another


def make_folds(config: FitConfig) -> Folds | None:
    """None where the labels aren't few, or the held-out pairs must do."""
    data = config.data
    if not isinstance(data, PairDataModule) or data.teacher or not _can_repeat(config.trainer):
        return None
    if (pairs := data.divided_pairs) is None or len(pairs) >= config.model.hparams.few_labels:
        return None
    fold_of = folds(pairs, data.task, FOLDS, data.split_seed)
    masks = [fold_of == fold for fold in range(FOLDS)]
    if not all(map(any, masks)):
        return None
    with errors_only():  # reading it has said all there is to say about this data
        try:
            splits = (map(pairs.select, map(np.flatnonzero, (~mask, mask))) for mask in masks)
            parts = [data.with_splits({"train": train, "val": val}) for train, val in splits]
        except InputError:  # some fold has nothing to rank
            return None
        whole = data.with_splits(data.splits | {"train": pairs, "val": pairs})
    return Folds(whole, parts, np.argsort(fold_of, kind="stable"))


def cross_validate(config: FitConfig, folds: Folds, best: KeepBest) -> int:
    """The number of epochs to train for. The module stays untrained, and gets the out-of-fold logits."""
    module, pairs = config.model, folds.whole.splits["val"]
    assert isinstance(module, MatchingModule)
    log.info("The labels are few, so all %d pairs are cross-validated in %d folds.", len(pairs), FOLDS)
    with errors_only():
        histories = [_train_fold(config, part, best.monitor) for part in folds.parts]
    by_epoch = [  # a fold that stopped early keeps its last logits
        torch.cat([history[min(epoch, len(history) - 1)] for history in histories])[np.argsort(folds.rows)]
        for epoch in range(max(map(len, histories)))
    ]
    if best.from_start:
        epochs = _earliest_as_good([_calibrated_losses(module, logits, pairs) for logits in by_epoch])
    else:
        measured = (module.measure(pairs, logits) for logits in by_epoch[1:])
        costs = [cost({f"val_{name}": epoch[name] for name in epoch}, best.monitor) for epoch in measured]
        epochs = 1 + costs.index(min(costs))
    log.info("They chose epoch %d. The model now trains on all of them, with the folds' metrics.", epochs)
    module.out_of_fold = by_epoch
    config.trainer.val_check_interval, config.trainer.check_val_every_n_epoch = 1.0, 1  # as in the folds
    return epochs


def _can_repeat(trainer: Any) -> bool:
    """The folds train on one device, for whole epochs, and with the settings as they were given."""
    shares = trainer.limit_train_batches, trainer.limit_val_batches
    is_whole = all(isinstance(share, float) and share == 1 for share in shares)
    is_limited = trainer.max_steps != -1 or trainer.min_epochs or trainer.min_steps or trainer.overfit_batches
    is_steered = any(isinstance(callback, (Timer, *FINDERS)) for callback in trainer.callbacks)
    return is_whole and not (is_limited or is_steered or trainer.world_size > 1)


def _train_fold(config: FitConfig, data: PairDataModule, monitor: str) -> list[Tensor]:
    """The validation logits before training, and after each epoch."""
    like, device, logits = config.trainer, config.trainer.strategy.root_device, []
    record = LambdaCallback(on_validation_end=lambda _, module: logits.append(module.outputs))
    Trainer(
        accelerator=device.type,
        devices=1 if device.index is None else [device.index],
        precision=like.precision,
        max_epochs=like.max_epochs,
        gradient_clip_val=like.gradient_clip_val,
        gradient_clip_algorithm=like.gradient_clip_algorithm,
        accumulate_grad_batches=like.accumulate_grad_batches,
        callbacks=[record, KeepBest(monitor, config.patience)],
        plugins=[LightningEnvironment()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=-1,
    ).fit(copy.deepcopy(config.model), datamodule=data)
    return logits


def _calibrated_losses(module: MatchingModule, logits: Tensor, pairs: Pairs) -> Tensor:
    """Each pair's or group's loss after calibration, which mends for free what early epochs get wrong."""
    fitted = calibrate(module.task, logits.numpy(), module.task.targets(pairs))
    return split_losses(fitted.scale * logits + fitted.shift, pairs, module.task, module.hparams.ranking_loss)


def _earliest_as_good(losses: list[Tensor]) -> int:
    """The first epoch within one standard error of the best, so that the prior is left only on evidence."""
    best = min(losses, key=lambda epoch: float(epoch.mean()))
    gaps = (epoch - best for epoch in losses)
    return next(epoch for epoch, gap in enumerate(gaps) if gap.mean() <= gap.std() / len(gap) ** 0.5)
