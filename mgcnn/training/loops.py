"""What a module does in a trainer's loops: seeding, averaging, logging, measuring and predicting."""

from abc import ABC, abstractmethod
from typing import Any

import torch
from torch import Tensor

from mgcnn import acceleration
from mgcnn.datamodules.base import TextDataModule
from mgcnn.datamodules.batching.loader import Split, TrainingBatches
from mgcnn.errors import InputError
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.training import compat
from mgcnn.training.averaging import WeightAverage
from mgcnn.training.interrupts import Diverged
from mgcnn.training.ranks import freeze_unused, gather, in_row_order
from mgcnn.training.running_loss import RunningLoss
from mgcnn.vocabulary.tokenizer import Tokenizer


class LoopModule(compat.LeanModule, ABC):
    """Logs `train_loss` and `val_*` at each validation, and `train_loss_step` every `log_every_n_steps`."""

    average: float
    network: Network | TextEncoder
    tokenizer: Tokenizer
    figures: dict[str, float]  # of the latest validation or test, the same on every rank
    outputs: Tensor  # what they were measured from, in row order

    def __init__(self) -> None:
        super().__init__()
        self.running_loss = RunningLoss()
        self.seed = torch.initial_seed()
        self._average: WeightAverage | None = None
        self._position = (0, 0)  # the epoch and batch at which the next fit starts
        self._outputs: list[tuple[Tensor, Tensor]] = []
        self._predicted_rows: dict[int, list[Tensor]] = {}

    @property
    @abstractmethod
    def headline(self) -> str:
        """The figure, without its prefix, that stands for this task."""

    @abstractmethod
    def read(self, data: TextDataModule) -> None:
        """Check that `data` is of the right kind, and keep what is needed of it."""

    @abstractmethod
    def count(self, batch: Any) -> Tensor | int:
        """The size of a batch, without waiting for the device."""

    @abstractmethod
    def probe(self, texts: Texts) -> Tensor:
        """An output that depends on the same weights of the network as the loss does."""

    @abstractmethod
    def evaluate_batch(self, batch: Any) -> Tensor:
        """[rows, values]"""

    @abstractmethod
    def measure(self, split: str, rows: Tensor, values: Tensor) -> dict[str, float]:
        """Figures, `loss` among them, from the values of all ranks in row order."""

    def choose_trained(self) -> None:
        self._trained = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        if self.trainer.world_size > 1:
            ids = torch.arange(1, 25).view(2, 12) % self.tokenizer.vocab_size
            with acceleration.disabled():  # a kernel may give zeros where a GPU would give no gradient
                freeze_unused(self.network, self.probe(Texts(ids, torch.tensor([12, 7]))))

    def snapshot(self) -> dict[str, Tensor]:
        """The network's weights as validation sees them. Fixed word vectors are shared, not copied."""
        means = self._average.means if self._average else {}
        weights = {}
        for name, weight in self.network.state_dict(keep_vars=True).items():
            fixed = "embedding." in name and not weight.requires_grad
            seen = means.get(f"network.{name}", weight).detach()
            weights[name] = seen if fixed else seen.to("cpu", copy=True)
        return weights

    def on_train_start(self) -> None:
        trainer = self.trainer
        self._training_batches().seek(*self._position)
        self._position = (0, 0)
        self._stepped = trainer.global_step
        self.running_loss.reset()
        if self.average and not self._average:
            self._average = WeightAverage(self._trained)
        if self._average:
            self._average.apply(False)
            self._horizon = self.average * trainer.num_training_batches / trainer.accumulate_grad_batches

    def on_train_epoch_start(self) -> None:
        self._training_batches()  # the trainer may have asked for a new loader

    def _training_batches(self) -> TrainingBatches:
        loader: Any = self.trainer.train_dataloader
        self._split_of(loader)
        loader.sampler.repeat_first_epoch = bool(self.trainer.overfit_batches)  # type: ignore[attr-defined]
        return loader.sampler

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # With randomness a function of the step, a resumed run repeats it and no two ranks share it.
        seed = hash((self.seed, self.current_epoch, batch_idx, self.global_rank)) % 2**63
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        else:
            torch.get_device_module(self.device).manual_seed(seed)

    def optimizer_step(
        self, epoch: int, batch_idx: int, optimizer: Any, optimizer_closure: Any = None
    ) -> None:
        optimizer.step(closure=optimizer_closure)
        if self._average:
            self._average.update(self._horizon)

    def on_train_batch_end(self, outputs: Any, batch: Any, batch_idx: int) -> None:
        # `self.log` at every step is costly beside a small model's step.
        self.running_loss.add(outputs["loss"])
        step = self.trainer.global_step
        if step != self._stepped and step % (self.trainer.log_every_n_steps or 50) == 0:  # type: ignore[attr-defined]
            self._log_loss("train_loss_step", self.running_loss.take_recent_mean())
        self._stepped = step

    def on_train_epoch_end(self) -> None:
        self._log_train_loss()

    def on_train_end(self) -> None:
        if self._average:
            self._average.apply()

    def _log_train_loss(self) -> None:
        if self.running_loss.steps:
            self._log_loss("train_loss", self.running_loss.mean())
            self.running_loss.reset()

    def _log_loss(self, name: str, loss: Tensor) -> None:
        # Lightning has divided each batch's loss by the number that it accumulates.
        self._log(name, loss * self.trainer.accumulate_grad_batches)

    def _log(self, name: str, value: Tensor | float, shown: bool = False) -> None:
        if not self.trainer.barebones:
            self.log(name, value, prog_bar=shown, sync_dist=True, batch_size=1)

    def on_validation_epoch_start(self) -> None:
        self._outputs = []
        if self._average:
            self._average.apply()

    def validation_step(self, batch: Any) -> None:
        self._outputs.append((batch.rows, self.evaluate_batch(batch)))

    def on_validation_epoch_end(self) -> None:
        if self.trainer.state.fn == "fit":
            self._log_train_loss()
            if self._average:
                self._average.apply(False)
        self._report("val", self.trainer.val_dataloaders)

    def on_test_epoch_start(self) -> None:
        self.on_validation_epoch_start()

    def test_step(self, batch: Any) -> None:
        self.validation_step(batch)

    def on_test_epoch_end(self) -> None:
        self._report("test", self.trainer.test_dataloaders)

    def _report(self, prefix: str, loader: Any) -> None:
        split = self._split_of(loader)
        self.read(split.data)
        rows, values = in_row_order(gather(self.trainer, in_row_order(self._outputs)))
        self._outputs = []
        if not values.isfinite().all():
            raise Diverged(f"the model's outputs on the {prefix} data are not finite")
        self.outputs, figures = values, self.measure(split.name or prefix, rows, values)
        self.figures = {f"{prefix}_{name}": value for name, value in figures.items()}
        for name, value in figures.items():
            self._log(f"{prefix}_{name}", float(value), shown=name in ("loss", self.headline))

    def on_predict_epoch_start(self) -> None:
        self._predicted_rows = {}
        loaders = self.trainer.predict_dataloaders
        for loader in loaders if isinstance(loaders, list | tuple) else [loaders]:
            if isinstance(getattr(loader, "dataset", None), Split):
                self._split_of(loader)
        if self._average:
            self._average.apply()

    def predict_step(self, batch: Any, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        return self(batch)

    def on_predict_batch_end(self, outputs: Any, batch: Any, batch_idx: int, dataloader_idx: int = 0) -> None:
        self._predicted_rows.setdefault(dataloader_idx, []).append(batch.rows.cpu())

    def on_predict_epoch_end(self) -> None:
        """A ranking group is batched whole, though its rows may lie apart in the file."""
        for index, rows in self._predicted_rows.items():
            batches = compat.predictions(self.trainer)[index]
            if batches and all(isinstance(batch, Tensor) for batch in batches):
                _, values = in_row_order(list(zip(rows, batches, strict=True)))
                batches[:] = values.split([int((part >= 0).sum()) for part in rows])

    def _split_of(self, loader: Any) -> Split:
        if isinstance(loader, list | tuple) and len(loader) == 1:
            (loader,) = loader
        split = getattr(loader, "dataset", None)
        if not isinstance(split, Split):
            raise InputError(
                f"{type(self).__name__} takes one loader, from a PairDataModule or from PlainText."
            )
        if split.tokenizer is not self.tokenizer and split.tokenizer.proto != self.tokenizer.proto:  # type: ignore[union-attr]
            raise InputError(
                "the loader's texts were cut up by another module's tokenizer. Give the trainer "
                "`datamodule=data`, or call `module.prepare(data)` before you ask for the loader."
            )
        return split
