"""One fit: a tracked run that ends in a model folder, or in a checkpoint to resume from."""

import logging
from dataclasses import dataclass
from pathlib import Path

from lightning.pytorch import Callback
from lightning.pytorch.callbacks import BatchSizeFinder, Checkpoint, LearningRateFinder

from mgcnn.datamodules import PairDataModule
from mgcnn.errors import InputError
from mgcnn.inference.folder import SavedModel, check_output, save_model
from mgcnn.tracking.fits import track_fit
from mgcnn.tracking.logger import RunLogger
from mgcnn.tracking.store import runs_folder
from mgcnn.training import checkpoints
from mgcnn.training.callbacks.best import KeepBest
from mgcnn.training.callbacks.checkpointing import Checkpointer
from mgcnn.training.callbacks.found import RecordFound
from mgcnn.training.callbacks.progress import EpochReport
from mgcnn.training.callbacks.throughput import Throughput
from mgcnn.training.config.parsing import TrainerConfig
from mgcnn.training.cross_validation import cross_validate
from mgcnn.training.interrupts import Interrupted, Interrupts
from mgcnn.training.matching import MatchingModule
from mgcnn.training.publishing import publish_matcher

log = logging.getLogger(__name__)

_FINDERS = (BatchSizeFinder, LearningRateFinder)


@dataclass
class Outcome:
    run_id: str
    folder: Path
    figures: dict[str, float]
    headline: str


class Fit:
    """What both `mgcnn fit` and `mgcnn.fit` run. Every rank calls `run`."""

    def __init__(self, parsed: TrainerConfig) -> None:
        self._trainer, self._module, self._data = parsed.trainer, parsed.model, parsed.datamodule
        self._config, self._arguments = parsed.resolved(), parsed.argv
        self._interrupts = Interrupts()
        self._throughput = Throughput()
        self._checkpoint_path: Path | None = None

    @property
    def latest_checkpoint(self) -> Path | None:
        """Where a run that ended early can go on from."""
        if self._checkpoint_path and self._checkpoint_path.exists():
            return self._checkpoint_path
        return Path(self._config["ckpt_path"]) if self._config["ckpt_path"] else None

    def run(self) -> Outcome | None:
        """Returns None after a trial run, and on all ranks but the first."""
        trainer = self._trainer
        with self._interrupts.handled(trainer):
            resumed_from = self._prepare()
            if trainer.fast_dev_run:  # type: ignore[attr-defined]
                self._train([])
                log.warning("This was a trial run (--trainer.fast_dev_run), so nothing was saved or tracked.")
                return None
            with track_fit(
                trainer,
                self._config | {"monitor": self._best.monitor},
                arguments=self._arguments,
                data=self._data.summary(),
                parameters=sum(weight.numel() for weight in self._module.network.parameters()),
                resumed_from=resumed_from,
                killed_by=(Interrupted,),
            ) as logger:
                run_id = logger.run_id or ""  # only the first rank writes
                trainer.loggers = [logger, *trainer.loggers]
                self._train([self._throughput, self._checkpointer(run_id)])
                return self._publish(logger, run_id) if trainer.is_global_zero else None

    def _prepare(self) -> str | None:
        """Read and check all inputs before the run opens or other ranks start. Returns the run it resumes."""
        config, module, data = self._config, self._module, self._data
        if config["output"] and self._trainer.is_global_zero:
            check_output(Path(config["output"]).expanduser())
        checkpoint = checkpoints.read_checkpoint(config["ckpt_path"]) if config["ckpt_path"] else None
        module.prepare(data, checkpoint)
        if config["monitor"] and config["monitor"] not in (names := module.monitors()):
            raise InputError(
                f"--monitor {config['monitor']} is not measured. Choose from: {', '.join(names)}."
            )
        self._best = KeepBest(
            config["monitor"] or module.default_monitor,
            config["patience"],
            data.summary().get("val_fingerprint"),
        )
        if not checkpoint:
            return None
        saved = checkpoint[checkpoints.KEY]
        if "optimizer_states" not in checkpoint:
            raise InputError(
                f"{config['ckpt_path']} holds only weights, so it can be measured but not resumed."
            )
        epoch = saved["position"]["epoch"] if saved["position"] else 0
        if -1 < (self._trainer.max_epochs or -1) < epoch:
            raise InputError(f"the checkpoint has {epoch} epochs behind it: raise --trainer.max_epochs.")
        if saved.get("fingerprint", data.fingerprint) != data.fingerprint:
            log.warning("The training data has changed since the checkpoint, whose tokenizer is kept.")
        log.info("Resuming in epoch %d, after step %s.", epoch + 1, f"{checkpoint['global_step']:,}")
        return saved.get("run_id")

    def _checkpointer(self, run_id: str) -> Checkpointer:
        self._checkpoint_path = runs_folder() / "checkpoints" / run_id / "last.ckpt"
        config = self._config
        record = {
            "run_id": run_id,
            "config": config | {"ckpt_path": None},
            "fingerprint": self._data.fingerprint,
        }
        return Checkpointer(
            self._checkpoint_path, config["checkpoint_every_n_steps"], record, self._interrupts
        )

    def _train(self, more: list[Callback]) -> None:
        trainer, ckpt_path = self._trainer, self._config["ckpt_path"]
        callbacks = [*trainer.callbacks, self._best, EpochReport(self._best), *more]  # type: ignore[attr-defined]
        if ckpt_path:  # a finder would undo the resuming, and what it found is in the checkpoint's config
            callbacks = [callback for callback in callbacks if not isinstance(callback, _FINDERS)]
        elif any(isinstance(callback, _FINDERS) for callback in callbacks):
            callbacks.append(RecordFound(self._config))
        # As Lightning orders them, so that a checkpoint has the others' latest state.
        trainer.callbacks = sorted(callbacks, key=lambda callback: isinstance(callback, Checkpoint))  # type: ignore[attr-defined]
        trainer.strategy.checkpoint_io = checkpoints.AtomicCheckpointIO()
        trainer.fit(self._module, datamodule=self._data, ckpt_path=ckpt_path, weights_only=True)

    def _publish(self, logger: RunLogger, run_id: str) -> Outcome:
        module, best, output = self._module, self._best, self._config["output"]
        folder = Path(output).expanduser() if output else runs_folder() / "models" / run_id
        figures = {**best.figures, **self._throughput.figures}
        if best.weights is None:
            log.warning("Nothing was validated, so the model has the last weights.")
        else:
            figures["best_epoch"] = best.epoch
            module.network.load_state_dict(best.weights)
        if module.coverage is not None:
            figures["vector_coverage"] = module.coverage
        crossed = None
        if isinstance(module, MatchingModule) and isinstance(self._data, PairDataModule) and best.weights:
            crossed = cross_validate(self._trainer, module, self._data, best.monitor, best.patience)
        if crossed:
            module.network, module.tokenizer = crossed.network, crossed.tokenizer
            figures |= crossed.figures
        model = SavedModel(module.network.float().cpu().eval(), module.tokenizer, metrics=figures)
        if isinstance(module, MatchingModule):
            model.task = module.task
            figures = publish_matcher(model, module.splits, folder, logger, crossed)
        else:
            save_model(model, folder)
        logger.log_model(folder, figures)
        return Outcome(run_id, folder, figures, module.headline)
