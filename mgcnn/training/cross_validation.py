"""With few labels, a held-out tenth is too small to choose by, and too much to lose.

So every pair is scored by a model that didn't train on it. Those scores choose the number of epochs and the
calibration, and the final model trains on all the pairs.
"""

import copy
import logging
from dataclasses import dataclass
from typing import Any, cast

import numpy as np
import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment

from mgcnn.data.holdout import folds
from mgcnn.data.pairs import Pairs
from mgcnn.datamodules import PairDataModule
from mgcnn.errors import InputError
from mgcnn.evaluation.calibration import calibrate
from mgcnn.logs import errors_only
from mgcnn.nn.network import Network
from mgcnn.training.callbacks import has_users_callbacks
from mgcnn.training.callbacks.best import KeepBest, cost
from mgcnn.training.losses import split_losses
from mgcnn.training.matching import MatchingModule
from mgcnn.vocabulary.tokenizer import Tokenizer

log = logging.getLogger(__name__)

FOLDS = 5


@dataclass
class CrossValidated:
    network: Network  # trained on all of `pairs`
    tokenizer: Tokenizer
    pairs: Pairs
    logits: np.ndarray  # of each pair, by the model that didn't train on it
    splits: list[dict[str, Pairs]]  # each fold's "train" and "val"
    figures: dict[str, float]  # `val_loss` and `best_epoch`


def cross_validate(
    trainer: Trainer, module: MatchingModule, data: PairDataModule, monitor: str, patience: int | None
) -> CrossValidated | None:
    """Follows the fit of `module`. None where its held-out pairs must do, or the labels aren't few."""
    pairs = data.divided_pairs
    if pairs is None or len(pairs) >= module.few_labels or data.teacher or not _can_repeat(trainer):
        return None
    fold_of = folds(pairs, module.task, FOLDS, data.split_seed)
    held = [np.flatnonzero(fold_of == fold) for fold in range(FOLDS)]
    if not all(map(len, held)):
        return None
    splits = [
        {"train": pairs.select(np.setdiff1d(np.arange(len(pairs)), rows)), "val": pairs.select(rows)}
        for rows in held
    ]
    log.info("The labels are few, so all %d pairs are cross-validated in %d folds.", len(pairs), FOLDS)
    with errors_only():  # the first fit has said all there is to say about this data
        try:
            by_fold = [data.with_splits(split) for split in splits]
        except InputError:  # some fold has nothing to rank
            return None
        torch.manual_seed(module.seed)  # so that a resumed fit ends like an unbroken one
        untrained = type(module)(**module.hparams)
        untrained.prepare(data)
        histories = [_ValidationLogits() for _ in by_fold]
        for fold, history in zip(by_fold, histories, strict=True):
            _train(trainer, untrained, fold, [history, KeepBest(monitor, patience, None)])

        untrained.splits = {"val": pairs}
        by_epoch = _pooled([history.logits for history in histories], held)
        measured = [untrained.measure("val", torch.arange(len(pairs)), logits) for logits in by_epoch]
        figures = [{f"val_{name}": value for name, value in epoch.items()} for epoch in measured]
        best = min(range(len(figures)), key=lambda epoch: cost(figures[epoch], monitor))
        if untrained.network.prior and monitor == module.default_monitor:
            best = _earliest_as_good([_losses(module, logits, pairs) for logits in by_epoch])
        everything = data.with_splits({"train": pairs})
        final = _train(trainer, untrained, everything, [_StopAfter(best + 1)], limit_val_batches=0)
    log.info("The model was trained again on all of them, for %d epochs.", best + 1)
    kept = {"val_loss": figures[best]["val_loss"], "best_epoch": best + 1}
    return CrossValidated(final.network, final.tokenizer, pairs, by_epoch[best].numpy(), splits, kept)


def _can_repeat(trainer: Trainer) -> bool:
    """The folds train on one device, for whole epochs, and without the user's callbacks."""
    share = trainer.limit_train_batches
    is_limited = (
        trainer.max_steps != -1 or trainer.min_epochs or not (isinstance(share, float) and share == 1)
    )
    is_trial = is_limited or trainer.overfit_batches  # type: ignore[attr-defined]
    return not (has_users_callbacks(trainer) or is_trial or trainer.world_size > 1)


def _pooled(histories: list[list[torch.Tensor]], held: list[np.ndarray]) -> list[torch.Tensor]:
    """Each epoch's logits of all pairs, in their order. A fold that stopped early keeps its last."""
    order = np.argsort(np.concatenate(held))
    return [
        torch.cat([history[min(epoch, len(history) - 1)] for history in histories])[order]
        for epoch in range(max(map(len, histories)))
    ]


def _losses(module: MatchingModule, logits: torch.Tensor, pairs: Pairs) -> torch.Tensor:
    """Each pair's or group's loss after calibration, which mends for free what early epochs get wrong."""
    task, targets = module.task, module.task.targets(pairs)
    group_ids = pairs.group_ids() if task.kind == "ranking" else None
    fitted = calibrate(task, logits.numpy(), targets)
    return split_losses(
        fitted.scale * logits + fitted.shift, targets, group_ids, task.kind, module.ranking_loss
    )


def _earliest_as_good(losses: list[torch.Tensor]) -> int:
    """The first epoch within one standard error of the best, so that the prior is left only on evidence."""
    best = min(losses, key=lambda epoch: float(epoch.mean()))
    gaps = (epoch - best for epoch in losses)
    return next(epoch for epoch, gap in enumerate(gaps) if gap.mean() <= gap.std() / len(gap) ** 0.5)


def _train(
    like: Trainer, untrained: MatchingModule, data: PairDataModule, callbacks: list[Callback], **more: Any
) -> MatchingModule:
    module, device = copy.deepcopy(untrained), like.strategy.root_device
    Trainer(
        accelerator=device.type,
        devices=1 if device.index is None else [device.index],
        precision=like.precision,
        max_epochs=like.max_epochs,
        gradient_clip_val=like.gradient_clip_val,
        gradient_clip_algorithm=like.gradient_clip_algorithm,
        accumulate_grad_batches=like.accumulate_grad_batches,
        callbacks=callbacks,
        plugins=[LightningEnvironment()],
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        num_sanity_val_steps=0,
        **more,
    ).fit(module, datamodule=data)
    return module


class _ValidationLogits(Callback):
    def __init__(self) -> None:
        self.logits: list[torch.Tensor] = []

    def on_validation_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        self.logits.append(cast(MatchingModule, pl_module).outputs)


class _StopAfter(Callback):
    """Unlike `max_epochs`, it leaves the learning rate's schedule as the folds had it."""

    def __init__(self, epochs: int) -> None:
        self._epochs = epochs

    def on_train_epoch_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        trainer.should_stop = trainer.current_epoch + 1 >= self._epochs
