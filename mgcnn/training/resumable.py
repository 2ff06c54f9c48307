"""What surrounds the training steps, and what of it a checkpoint must hold for a run to resume exactly."""

from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor

from mgcnn.training import compat, optimiser
from mgcnn.training.averaging import WeightAverage
from mgcnn.training.checkpoints import KEY, Checkpoint


class ResumableModule(LightningModule):
    """Schedules the rates, seeds each step, averages the weights and logs the training loss."""

    hparams: Any
    _trained: dict[str, Any]  # the weights that get gradients, by name

    def __init__(self) -> None:
        super().__init__()
        self._seed = torch.initial_seed()
        self._average: WeightAverage | None = None
        self._position = (0, 0)  # the epoch and batch at which the next fit starts

    def __setattr__(self, name: str, value: Any) -> None:
        # Lightning notes each hook's name here, and PyTorch's checks of those take 5% of a short step.
        if name in vars(self) and (value is None or isinstance(value, str)):
            super(torch.nn.Module, self).__setattr__(name, value)
        else:
            super().__setattr__(name, value)

    def configure_optimizers(self) -> Any:
        return optimiser.adamw(self._parameter_groups(), self.hparams.schedule)

    def _parameter_groups(self) -> list[optimiser.Group]:
        return optimiser.parameter_groups(self._trained, self.hparams, self.trainer)

    def on_train_start(self) -> None:
        # Only now are the rates settled: a finder may have changed `lr`, or the length of an epoch.
        optimiser.restart_schedule(self.trainer, self._parameter_groups())
        self.on_train_epoch_start()  # Lightning doesn't start a resumed epoch again
        self.trainer.train_dataloader.sampler.seek(*self._position)  # type: ignore[union-attr]
        self._position = (0, 0)
        self._losses: dict[str, tuple[Tensor | float, int]] = {}  # the sum and count since each was logged
        if self.hparams.average:
            self._average = self._average or WeightAverage(self._trained)
        self._use_average(False)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # With randomness a function of the step, a resumed run repeats it and no two ranks share it.
        seed = hash((self._seed, self.current_epoch, batch_idx, self.global_rank)) % 2**63
        on_cpu = self.device.type == "cpu"
        (torch.default_generator if on_cpu else torch.get_device_module(self.device)).manual_seed(seed)

    def optimizer_step(self, *args: Any, **kwargs: Any) -> None:
        super().optimizer_step(*args, **kwargs)
        if self._average:
            steps = self.hparams.average * self.trainer.num_training_batches
            self._average.update(horizon=steps / self.trainer.accumulate_grad_batches)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        trainer: Any = self.trainer
        for name in ("train_loss", "train_loss_step"):
            total, count = self._losses.get(name, (0.0, 0))
            self._losses[name] = total + outputs["loss"], count + 1
        has_stepped = (batch_idx + 1) % trainer.accumulate_grad_batches == 0 or trainer.is_last_batch
        if has_stepped and trainer.global_step % (trainer.log_every_n_steps or 50) == 0:
            self._log_loss("train_loss_step")

    def on_validation_epoch_end(self) -> None:
        if self.trainer.state.fn == "fit" and not self.trainer.sanity_checking:
            self._log_loss("train_loss")
            self._use_average(False)

    def on_train_epoch_end(self) -> None:
        self._log_loss("train_loss")

    def on_train_end(self) -> None:
        self._use_average(True)

    def _log_loss(self, name: str) -> None:
        if name in self._losses:
            total, count = self._losses.pop(name)
            # Lightning has divided each batch's loss by the number that it accumulates.
            self.log(name, total / count * self.trainer.accumulate_grad_batches, sync_dist=True, batch_size=1)

    def _use_average(self, applied: bool) -> None:
        if self._average:
            self._average.apply(applied)

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        average = self._average
        checkpoint.setdefault(KEY, {}).update(
            position=compat.position(self.trainer),
            average=average and {"trained": average.weights(averaged=False), "updates": average.updates},
        )
        if average:  # the weights that were validated go where every reader looks
            checkpoint["state_dict"].update(average.weights(averaged=True))

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        self._average = None
        if (trainer := compat.attached_trainer(self)) and trainer.state.fn == "fit":
            optimiser.override_saved(checkpoint, self._parameter_groups())
            self._position = compat.rewind(checkpoint, checkpoint[KEY]["position"], trainer)
            if (saved := checkpoint[KEY]["average"]) and self.hparams.average:
                self._average = WeightAverage(self._trained)
                self._average.restore(**saved)
            elif saved:
                checkpoint["state_dict"].update(saved["trained"])
