"""What matching and pretraining share: their settings, their network's start, and measuring it."""

import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Literal, Self

import torch
from lightning.pytorch import LightningModule
from lightning.pytorch.utilities.parsing import collect_init_args
from torch import Tensor

from mgcnn.datamodules import PairDataModule, TextDataModule
from mgcnn.datamodules.batching.loader import Split
from mgcnn.errors import InputError
from mgcnn.inference.assembly import new_text_encoder
from mgcnn.nn import Encoder
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.task import Task
from mgcnn.training import checkpoints, compat
from mgcnn.training.checkpoints import KEY, Checkpoint
from mgcnn.training.interrupts import Diverged
from mgcnn.training.ranks import freeze_unused, gather, in_row_order
from mgcnn.training.resumable import ResumableModule
from mgcnn.training.settings import as_part, at_least, described
from mgcnn.training.start import Start, prepare_start
from mgcnn.training.transfer import text_encoder_of


class TextModule(ResumableModule, ABC):
    """Trains a plain network, whose size is known once there is a tokenizer.

    Args:
        encoder: Turns the word vectors of a text into phrase vectors.
        dim: The width of word and phrase vectors.
        vocab_size: The most pieces that the tokenizer learns from the training text.
        borrow_vocabulary: Whether the tokenizer also takes the words that `vectors` knows.
        max_tokens: Longer texts are cut.
        dropout: Applied to the word vectors.
        lr: AdamW's learning rate.
        embedding_lr: The word vectors' learning rate. Null means `lr`, and 0 keeps them fixed.
        embedding_eps: Their AdamW's epsilon. Near the size of their gradients, it keeps rare words from
            moving as fast as those with much evidence.
        encoder_lr: The encoder's learning rate. Null means `lr`.
        weight_decay: AdamW's weight decay, for matrices only.
        schedule: `linear` warms up over 5% of the steps, then falls to 0.
        average: Validate and save a moving average of the weights over this many epochs. 0 is off.
        vectors: Starting word vectors: a file, or the name of a Hugging Face model.
        init: A model folder whose tokenizer and weights to start from. `vectors` is then not used.
        trust_code: Let that folder name classes from outside mgcnn.
    """

    takes_pairs: ClassVar[bool]  # or else plain text
    network: Network | TextEncoder
    task: Task | None = None
    metrics: dict[str, float]  # of the latest validation or test, the same on every rank
    outputs: Tensor  # what they were measured from, in row order

    def __init__(
        self,
        *,
        encoder: Encoder,
        dim: int = 50,
        vocab_size: int = 8000,
        borrow_vocabulary: bool = True,
        max_tokens: int = 512,
        dropout: float = 0.0,
        lr: float = 1e-3,
        embedding_lr: float | None = None,
        embedding_eps: float = 1e-8,
        encoder_lr: float | None = None,
        weight_decay: float = 0.01,
        schedule: Literal["constant", "linear"] = "constant",
        average: float = 0.0,
        vectors: str | None = None,
        init: str | None = None,
        trust_code: bool = False,
    ) -> None:
        super().__init__()
        # Lightning would keep the parts themselves, and a checkpoint would then need pickle.
        calls = collect_init_args(inspect.currentframe(), [], classes=(LightningModule,))  # type: ignore[arg-type]
        self.save_hyperparameters(described({name: value for call in calls for name, value in call.items()}))
        at_least(1, dim=dim, vocab_size=vocab_size, max_tokens=max_tokens)
        at_least(0, lr=lr, embedding_lr=embedding_lr or 0, weight_decay=weight_decay, average=average)
        at_least(0, encoder_lr=encoder_lr or 0)
        at_least(1e-30, embedding_eps=embedding_eps)
        if not 0 <= dropout < 1:
            raise InputError(f"`model.dropout` must be at least 0 and below 1, not {dropout}.")
        self.parts = {"encoder": as_part(encoder)}  # in a dict, so that only the network registers them

    @abstractmethod
    def build(self, start: Start) -> None:
        """Set `network`, around `text_encoder(start)`."""

    @abstractmethod
    def evaluate_batch(self, batch: Any) -> Tensor:
        """[rows, values]"""

    @abstractmethod
    def measure(self, pairs: Any, values: Tensor) -> dict[str, float]:
        """Metrics, `loss` among them, from the values of all ranks in row order."""

    def text_encoder(self, start: Start) -> TextEncoder:
        self.tokenizer, self.task, self._built_in = start.vocabulary.tokenizer, start.task, start.built_in
        settings = self.hparams
        text = new_text_encoder(
            start.vocabulary, dim=settings.dim, encoder=self.parts["encoder"], dropout=settings.dropout
        )
        text.embedding.requires_grad_(settings.embedding_lr != 0)  # a transformer starts frozen
        return text

    def check_data(self, data: object) -> None:
        if not isinstance(data, TextDataModule) or isinstance(data, PairDataModule) != self.takes_pairs:
            wanted = "PairFiles or another PairDataModule" if self.takes_pairs else "PlainText"
            raise InputError(
                f"{type(self).__name__} takes its data from {wanted}, not {type(data).__name__}."
            )

    def prepare(self, data: TextDataModule) -> None:
        """Under a user's own trainer: build the network if there is none, and give `data` its tokenizer."""
        self.check_data(data)
        data.setup()
        if not hasattr(self, "network"):
            self.build(prepare_start(self.hparams, data))
        data.tokenizer = self.tokenizer

    def setup(self, stage: str) -> None:
        if (data := self.trainer.datamodule) is not None:  # type: ignore[attr-defined]
            self.prepare(data)
            checkpoints.check_task(self.task, data, fitting=stage == "fit")
        elif not hasattr(self, "network"):
            raise InputError(
                "the module has no network yet. Give the trainer a PairDataModule as `datamodule=data`, "
                "or first call `module.prepare(data)`."
            )
        if stage == "fit":
            self._trained = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
            if self.trainer.world_size > 1:
                freeze_unused(self.network, self.tokenizer.vocab_size)

    def configure_model(self) -> None:
        """For callbacks, such as `WeightAveraging`, that need the network before `setup` has run."""
        if not hasattr(self, "network") and compat.attached_trainer(self):
            self.setup("fit")

    def on_train_epoch_start(self) -> None:
        loader: Any = self.trainer.train_dataloader  # the trainer may have asked for a new one
        self._split_of(loader)
        loader.sampler.repeat_first_epoch = bool(self.trainer.overfit_batches)  # type: ignore[attr-defined]

    def on_validation_epoch_start(self) -> None:
        self._batches: list[tuple[Tensor, Tensor]] = []
        self._use_average(True)

    def validation_step(self, batch: Any) -> None:
        self._batches.append((batch.rows, self.evaluate_batch(batch)))

    def on_validation_epoch_end(self) -> None:
        super().on_validation_epoch_end()
        self._log_metrics("val", self.trainer.val_dataloaders)

    on_test_epoch_start, test_step = on_validation_epoch_start, validation_step

    def on_test_epoch_end(self) -> None:
        self._log_metrics("test", self.trainer.test_dataloaders)

    def _log_metrics(self, prefix: str, loader: Any) -> None:
        rows, self.outputs = in_row_order(gather(self.trainer, in_row_order(self._batches)))
        if not self.outputs.isfinite().all():
            raise Diverged(f"the model's outputs on the {prefix} data are no longer finite")
        pairs = self._split_of(loader).pairs
        metrics = self.measure(pairs and pairs.select(rows.tolist()), self.outputs)  # a trainer may skip some
        self.metrics = {f"{prefix}_{name}": value for name, value in metrics.items()}
        for name, value in self.metrics.items():
            self.log(name, float(value), prog_bar=name == f"{prefix}_loss", sync_dist=True)

    def on_predict_epoch_start(self) -> None:
        loaders = self.trainer.predict_dataloaders
        for loader in loaders if isinstance(loaders, list | tuple) else [loaders]:
            self._split_of(loader)
        self._use_average(True)

    def _split_of(self, loader: Any) -> Split:
        if isinstance(loader, list | tuple) and len(loader) == 1:
            (loader,) = loader
        if not isinstance(split := getattr(loader, "dataset", None), Split):
            raise InputError(f"{type(self).__name__} takes one loader, from a PairDataModule or PlainText.")
        if split.tokenizer.proto != self.tokenizer.proto:
            raise InputError(
                "the loader's texts were cut up by another module's tokenizer. Give the trainer "
                "`datamodule=data`, or call `module.prepare(data)` before you ask for the loader."
            )
        return split

    def snapshot(self) -> dict[str, Tensor]:
        """The network's weights as validation sees them. Fixed word vectors are shared, not copied."""
        means = self._average.weights(averaged=True) if self._average else {}
        weights = {}
        for name, weight in self.network.state_dict(keep_vars=True).items():
            fixed = "embedding." in name and not weight.requires_grad
            seen = means.get(f"network.{name}", weight).detach()
            weights[name] = seen if fixed else seen.to("cpu", copy=True)
        return weights

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        super().on_save_checkpoint(checkpoint)
        text = text_encoder_of(self.network)
        checkpoint[KEY].update(
            format_version=checkpoints.FORMAT_VERSION,
            tokenizer=torch.frombuffer(bytearray(self.tokenizer.proto), dtype=torch.uint8),
            tuned_rows=text.tuned_rows,
            transformer=text.transformer,
        )
        if self.task:
            checkpoint[KEY].update(task=self.task.to_dict(), built_in=self._built_in)

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoints.upgrade(checkpoint)
        trainer, start = compat.attached_trainer(self), checkpoints.start_of(checkpoint, self.hparams)
        built = hasattr(self, "network") and (self.tokenizer.proto, self.task, self._built_in)
        if built != (start.vocabulary.tokenizer.proto, start.task, start.built_in):
            self.build(start)
            if trainer:
                self.setup("fit" if trainer.state.fn == "fit" else "validate")
        checkpoints.check_shapes(checkpoint, self.state_dict())
        super().on_load_checkpoint(checkpoint)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """The path alone is enough. The module has the weights that validation saw."""
        saved = checkpoints.read_checkpoint(checkpoint_path)
        if (matches := "task" in saved[KEY]) != cls.takes_pairs:
            raise InputError(f"load {checkpoint_path} with {'Matching' if matches else 'Pretraining'}Module.")
        if cls.CHECKPOINT_HYPER_PARAMS_KEY not in saved:  # format 1 has its settings only in a fit's config
            kwargs = saved[KEY].get("config", {}).get("model", {}).get("init_args", {}) | kwargs
        return super().load_from_checkpoint(checkpoint_path, *args, **kwargs)
