"""One fit: a tracked run that ends in a model folder, or in a checkpoint to resume from."""

import logging
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import yaml
from lightning.pytorch import Trainer

from mgcnn.errors import InputError
from mgcnn.inference.folder import SavedModel, check_output, save_model
from mgcnn.tracking.run import Run
from mgcnn.tracking.store import runs_folder
from mgcnn.training import checkpoints
from mgcnn.training.base import TextModule
from mgcnn.training.callbacks.best import KeepBest
from mgcnn.training.callbacks.checkpointing import Checkpointer
from mgcnn.training.callbacks.progress import EpochReport
from mgcnn.training.callbacks.throughput import Throughput
from mgcnn.training.interrupts import Interrupted, Interrupts
from mgcnn.training.matching import MatchingModule
from mgcnn.training.publishing import publish_matcher
from mgcnn.training.record import RunLogger, environment, flatten

if TYPE_CHECKING:
    from mgcnn.datamodules import TextDataModule

log = logging.getLogger(__name__)


@dataclass
class Outcome:
    run_id: str
    folder: Path
    figures: dict[str, float]
    headline: str


class Fit:
    """`config` is the whole resolved config, in plain values. Every rank calls `run`."""

    def __init__(
        self, trainer: Trainer, module: TextModule, data: "TextDataModule", config: dict[str, Any]
    ) -> None:
        self._trainer, self._module, self._data, self._config = trainer, module, data, config
        self._throughput = Throughput()
        self._checkpoint_path: Path | None = None

    @property
    def latest_checkpoint(self) -> Path | None:
        """Where a run that ended early can go on from."""
        if self._checkpoint_path and self._checkpoint_path.exists():
            return self._checkpoint_path
        return Path(self._config["ckpt_path"]) if self._config["ckpt_path"] else None

    def run(self, interrupts: Interrupts) -> Outcome | None:
        """Returns None on all ranks but the first."""
        tags = self._prepare()
        if not self._trainer.is_global_zero:
            self._train(None, interrupts)
            return None
        run = Run.start(self._config["experiment"], self._config["run_name"], tags)
        try:
            self._record_settings(run)
            self._train(run, interrupts)
            outcome = self._publish(run)
        except BaseException as error:
            run.finish("KILLED" if isinstance(error, Interrupted) else "FAILED")
            raise
        run.finish("FINISHED")
        return outcome

    def _prepare(self) -> dict[str, str]:
        """Read and check all inputs before the run opens or other ranks start, and return its tags."""
        config, module, data = self._config, self._module, self._data
        if config["output"] and self._trainer.is_global_zero:
            check_output(Path(config["output"]).expanduser())
        checkpoint = checkpoints.read_checkpoint(config["ckpt_path"]) if config["ckpt_path"] else None
        data.setup()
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
            return {}
        saved = checkpoint[checkpoints.KEY]
        epoch = saved["position"]["epoch"]
        if -1 < (self._trainer.max_epochs or -1) < epoch:
            raise InputError(f"the checkpoint has {epoch} epochs behind it: raise --trainer.max_epochs.")
        if saved["fingerprint"] != data.fingerprint:
            log.warning("The training data has changed since the checkpoint, whose tokenizer is kept.")
        log.info("Resuming in epoch %d, after step %s.", epoch + 1, f"{checkpoint['global_step']:,}")
        return {"mlflow.parentRunId": saved["run_id"], "resumed_from": saved["run_id"]}

    def _record_settings(self, run: Run) -> None:
        run.log_params(
            flatten(self._config | {"monitor": self._best.monitor})
            | flatten(self._data.summary(), "dataset")
            | environment(self._trainer)
            | {"parameters": sum(weight.numel() for weight in self._module.network.parameters())}
        )
        run.log_text(yaml.safe_dump(self._config, sort_keys=False, allow_unicode=True), "config.yaml")

    def _train(self, run: Run | None, interrupts: Interrupts) -> None:
        trainer, config = self._trainer, self._config
        run_id = run.id if run else ""  # only the first rank writes
        self._checkpoint_path = runs_folder() / "checkpoints" / run_id / "last.ckpt"
        record = {
            "run_id": run_id,
            "config": config | {"ckpt_path": None},
            "fingerprint": self._data.fingerprint,
        }
        checkpointer = Checkpointer(
            self._checkpoint_path, config["checkpoint_every_n_steps"], record, interrupts
        )
        trainer.callbacks += [
            self._throughput,
            self._best,
            EpochReport(checkpointer, self._best),
            checkpointer,
        ]  # type: ignore[attr-defined]
        trainer.loggers = [RunLogger(run), *trainer.loggers]
        trainer.strategy.checkpoint_io = checkpoints.AtomicCheckpointIO()
        trainer.fit(self._module, datamodule=self._data, ckpt_path=config["ckpt_path"], weights_only=True)

    def _publish(self, run: Run) -> Outcome:
        module, best, output = self._module, self._best, self._config["output"]
        folder = Path(output).expanduser() if output else runs_folder() / "models" / run.id
        figures = {**best.figures, **self._throughput.figures}
        if best.weights is None:
            log.warning("Nothing was validated, so the model has the last weights.")
        else:
            figures["best_epoch"] = best.epoch
        if module.coverage is not None:
            figures["vector_coverage"] = module.coverage
        module.network.load_state_dict(best.weights or module.snapshot())
        model = SavedModel(module.network.float().cpu().eval(), module.tokenizer, metrics=figures)
        if isinstance(module, MatchingModule):
            model.task = module.task
            figures = publish_matcher(model, module.splits, folder, run)
        else:
            save_model(model, folder)
        # One step on, so that each curve ends at the saved model's figure, which MLflow's tables show.
        run.log_metrics(figures, self._trainer.global_step + 1)
        run.log_folder(folder, "model")
        run.set_tags({"model_folder": folder.resolve()})
        return Outcome(run.id, folder, figures, module.headline)
