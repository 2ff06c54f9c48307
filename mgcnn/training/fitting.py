"""A fit from top to bottom: config, pairs, tokenizer and vectors, network, `Trainer`, model folder."""

import logging
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback

from mgcnn.errors import InputError
from mgcnn.evaluation.metrics import headline
from mgcnn.inference.folder import check_output
from mgcnn.tracking.fits import track_fit
from mgcnn.training import checkpoints
from mgcnn.training.callbacks.best import KeepBest
from mgcnn.training.callbacks.checkpointing import FINDERS, Checkpointer
from mgcnn.training.callbacks.throughput import Throughput
from mgcnn.training.checkpoints import KEY, Checkpoint
from mgcnn.training.config import FitConfig
from mgcnn.training.cross_validation import cross_validate, make_folds
from mgcnn.training.interrupts import Interrupted, Interrupts
from mgcnn.training.publishing import Outcome, publish
from mgcnn.training.start import has_few_labels, prepare_start

log = logging.getLogger(__name__)


def fit(config: FitConfig) -> Outcome | None:
    """Every rank calls it. It returns None on all but the first, and after a trial run."""
    module, trainer = config.model, config.trainer
    with Interrupts(config.ckpt_path).handled(trainer) as interrupts:
        # All inputs are read and checked before the run opens or other ranks start.
        if config.output and trainer.is_global_zero:
            check_output(Path(config.output).expanduser())
        checkpoint = checkpoints.read_checkpoint(config.ckpt_path) if config.ckpt_path else None
        config.read_data(config.teacher)
        folds = make_folds(config)

        if checkpoint and not folds:  # the folds need the untrained network, even in a resumed fit
            start = checkpoints.start_of(checkpoint, module.hparams)
        else:
            start = prepare_start(module.hparams, config.data)
        module.build(start)
        config.data = data = folds.whole if folds else config.data
        data.tokenizer = start.vocabulary.tokenizer

        if checkpoint:
            _prepare_to_resume(config, checkpoint, cross_validating=bool(folds))
        best, throughput = _keep_best(config), Throughput()
        if trainer.fast_dev_run:  # type: ignore[attr-defined]
            _train(config, [best], [])
            log.warning("This was a trial run (`trainer.fast_dev_run`), so nothing was saved or tracked.")
            return None

        with track_fit(
            trainer,
            config.resolved | {"monitor": best.monitor},
            choices=config.choices,
            data=data.summary(),
            parameters=sum(weight.numel() for weight in module.network.parameters()),
            resumed_from=checkpoint[KEY].get("run_id") if checkpoint else None,
            killed_by=(Interrupted,),
        ) as logger:
            if folds:
                best.chosen_epoch = cross_validate(config, folds, best)
            saver = Checkpointer(config, logger.run_id or "", bool(folds), interrupts)
            trainer.loggers = [logger, *trainer.loggers]
            _train(config, [best, throughput], [saver])

            metrics = throughput.metrics | best.metrics
            if start.vocabulary.coverage is not None:
                metrics["vector_coverage"] = start.vocabulary.coverage
            return publish(config, best, metrics, folds, logger) if trainer.is_global_zero else None


def _keep_best(config: FitConfig) -> KeepBest:
    module: Any = config.model
    data: Any = config.data
    main, default, measured, from_start = "loss", "val_loss", ["loss"], False
    if task := module.task:
        main, val = headline(task), data.splits["val"]
        measured = module.measure(val, torch.zeros(len(val), task.outputs))
        module.calibration = None  # each epoch is then measured as it would be if it were saved
        from_start = bool(module.network.prior) and has_few_labels(module.hparams, data)
        # Accuracy on a small split is too coarse to choose by, but an order can improve as its loss rises.
        if task.kind in ("ranking", "similarity"):
            default = f"val_{main}"
        elif from_start:  # the plain loss would reward training for a bias, which calibration gives for free
            default = "val_log_loss"
    if (monitor := config.monitor or default) not in (names := [f"val_{name}" for name in measured]):
        raise InputError(f"`monitor` {monitor} is not measured. Choose from: {', '.join(names)}.")
    from_start &= monitor in (default, "val_loss")
    return KeepBest(monitor, config.patience, data.summary().get("val_fingerprint"), main, from_start)


def _prepare_to_resume(config: FitConfig, checkpoint: Checkpoint, cross_validating: bool) -> None:
    saved = checkpoint[KEY]
    if cross_validating and not saved.get("cross_validated"):
        log.info("The checkpoint didn't train on all the pairs, so training starts again.")
        config.ckpt_path = None
        return
    checkpoints.check_task(config.model.task, config.data, fitting=True)
    if "optimizer_states" not in checkpoint:
        raise InputError(f"{config.ckpt_path} holds only weights, so it can be measured but not resumed.")
    epoch = saved["position"]["epoch"] if saved["position"] else 0
    if -1 < (config.trainer.max_epochs or -1) < epoch:
        raise InputError(f"the checkpoint has {epoch} epochs behind it: raise `trainer.max_epochs`.")
    if saved.get("fingerprint", config.data.fingerprint) != config.data.fingerprint:
        log.warning("The training data has changed since the checkpoint, whose tokenizer is kept.")
    log.info("Resuming in epoch %d, after step %s.", epoch + 1, f"{checkpoint['global_step']:,}")


def _train(config: FitConfig, first: list[Callback], last: list[Callback]) -> None:
    """The user's callbacks go between ours, so that each checkpoint has the others' latest state."""
    trainer: Any = config.trainer
    dropped = FINDERS if config.ckpt_path else ()  # they would undo the resuming, and have done their work
    trainer.callbacks = [*first, *(own for own in trainer.callbacks if not isinstance(own, dropped)), *last]
    trainer.strategy.checkpoint_io = checkpoints.AtomicCheckpointIO()
    trainer.fit(config.model, datamodule=config.data, ckpt_path=config.ckpt_path, weights_only=True)
