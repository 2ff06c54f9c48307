"""What matching and pretraining share: the text encoder's origin, the optimiser, and the checkpoint."""

import math
from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, Any, ClassVar, Literal, TypeVar

import numpy as np
import torch
from lightning.pytorch import LightningModule
from torch import Tensor, distributed

from mgcnn.errors import InputError
from mgcnn.inference.assembly import new_text_encoder
from mgcnn.inference.folder import SavedModel, load_model
from mgcnn.nn import Encoder
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.training import checkpoints
from mgcnn.training.averaging import WeightAverage
from mgcnn.training.checkpoints import Checkpoint
from mgcnn.training.interrupts import Diverged
from mgcnn.training.transfer import text_encoder_of
from mgcnn.vocabulary.building import Vocabulary, build_vocabulary
from mgcnn.vocabulary.tokenizer import Tokenizer

if TYPE_CHECKING:
    from mgcnn.datamodules import TextDataModule

T = TypeVar("T")

_WARM_UP = 0.05  # of all steps, in the linear schedule


class TextModule(LightningModule, ABC):
    """Trains a plain network, which is built once the data is known.

    Args:
        encoder: Turns the word vectors of a text into phrase vectors.
        dim: The width of word and phrase vectors.
        vocab_size: The most pieces that the tokenizer learns from the training text.
        borrow_vocabulary: Whether the tokenizer also takes the words that `vectors` knows.
        max_tokens: Longer texts are cut.
        dropout: Applied to the word vectors.
        lr: AdamW's learning rate.
        embedding_lr: The word vectors' learning rate. Null means `lr`, and 0 keeps them fixed.
        weight_decay: AdamW's weight decay, for matrices only.
        schedule: `linear` warms up over 5% of the steps, then falls to 0.
        average: Validate and save a moving average of the weights over this many epochs. 0 is off.
        vectors: Starting word vectors: a file, or the name of a Hugging Face model.
        init: A model folder whose tokenizer and weights to start from. `vectors` is then not used.
        trust_code: Let that folder name classes from outside mgcnn.
    """

    unit: ClassVar[str]  # what `count` counts
    network: Network | TextEncoder
    tokenizer: Tokenizer
    figures: dict[str, float]  # of the latest validation or test, the same on every rank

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
        weight_decay: float = 0.01,
        schedule: Literal["constant", "linear"] = "constant",
        average: float = 0.0,
        vectors: str | None = None,
        init: str | None = None,
        trust_code: bool = False,
    ) -> None:
        super().__init__()
        at_least(1, dim=dim, vocab_size=vocab_size, max_tokens=max_tokens)
        at_least(0, lr=lr, embedding_lr=embedding_lr or 0, weight_decay=weight_decay, average=average)
        if not 0 <= dropout < 1:
            raise InputError(f"--model.dropout must be at least 0 and below 1, not {dropout}.")
        # In a dict, or torch would register the encoder here as well as in the network.
        self._text_settings: dict[str, Any] = {"encoder": encoder, "dim": dim, "dropout": dropout}
        self.dim = dim
        self.vocab_size = vocab_size
        self.borrow_vocabulary = borrow_vocabulary
        self.max_tokens = max_tokens
        self.lr = lr
        self.embedding_lr = embedding_lr
        self.weight_decay = weight_decay
        self.schedule = schedule
        self.average = average
        self.vectors = vectors
        self.init = init
        self.trust_code = trust_code
        self.coverage: float | None = None
        self._seed = torch.initial_seed()
        self._average: WeightAverage | None = None
        self._saved_average: dict | None = None
        self._position = (0, 0)
        self._outputs: list[tuple[Tensor, Tensor]] = []

    @property
    @abstractmethod
    def headline(self) -> str:
        """The figure, without its prefix, that stands for this task."""

    @property
    def default_monitor(self) -> str:
        return "val_loss"

    def monitors(self) -> list[str]:
        """The figures that can pick the best epoch."""
        return ["val_loss"]

    @abstractmethod
    def read(self, data: "TextDataModule") -> None:
        """Check that `data` is of the right kind, and keep what is needed of it."""

    @abstractmethod
    def build(self, text: TextEncoder, counts: np.ndarray) -> None:
        """Set `network` around `text`. `counts` are those of the tokens in the training text."""

    @abstractmethod
    def start_from(self, start: SavedModel, data: "TextDataModule") -> None:
        """Take the weights of `start` into the network that was built."""

    @abstractmethod
    def adopt_init(self, data: "TextDataModule") -> None:
        """In place of `prepare`: take the model in `init` just as it is, to measure it."""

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

    def prepare(self, data: "TextDataModule", checkpoint: Checkpoint | None = None) -> None:
        """Build the network for `data`: to take a checkpoint's weights, from `init`, or afresh."""
        self.read(data)
        start = None
        if checkpoint:
            saved = checkpoint[checkpoints.KEY]
            tokenizer = Tokenizer(saved["tokenizer"].numpy().tobytes(), self.max_tokens)
            vocabulary = _known(tokenizer, saved["tuned_rows"])
        elif self.init:
            start = self.load_init()
            tokenizer = Tokenizer(start.tokenizer.proto, self.max_tokens)
            vocabulary = _known(tokenizer, text_encoder_of(start.network).tuned_rows)
        else:
            vocabulary = build_vocabulary(
                data.training_texts,
                data.fingerprint,
                size=self.vocab_size,
                max_tokens=self.max_tokens,
                vectors=self.vectors,
                dim=self.dim,
                borrow=self.borrow_vocabulary,
            )
        self.tokenizer = data.tokenizer = vocabulary.tokenizer
        self.coverage = vocabulary.coverage
        self.build(new_text_encoder(vocabulary, **self._text_settings), vocabulary.counts)
        if start:
            self.start_from(start, data)
        if checkpoint:
            self.check_fits(checkpoint)
        if self.embedding_lr == 0:
            text_encoder_of(self.network).embedding.requires_grad_(False)

    def adopt_checkpoint(self, data: "TextDataModule", checkpoint: Checkpoint) -> None:
        """In place of `prepare`: take a checkpoint's weights as validation sees them, to measure them."""
        self.prepare(data, checkpoint)
        self.load_state_dict(checkpoint["state_dict"])
        if average := checkpoint[checkpoints.KEY]["average"]:
            self.load_state_dict(average["means"], strict=False)

    def load_init(self) -> SavedModel:
        return load_model(str(self.init), trust_code=self.trust_code)

    def check_fits(self, checkpoint: Checkpoint) -> None:
        saved, ours = (
            {name: weight.shape for name, weight in weights.items()}
            for weights in (checkpoint["state_dict"], self.state_dict())
        )
        if saved != ours:
            part = min(name for name, _ in saved.items() ^ ours.items())
            raise InputError(
                f"the checkpoint holds a different model from the one configured (see {part}). "
                "Give --ckpt_path alone to go on with its own settings."
            )

    def setup(self, stage: str) -> None:
        if not hasattr(self, "network"):
            self.prepare(self.trainer.datamodule)  # type: ignore[attr-defined]
        self._trained = {name: weight for name, weight in self.named_parameters() if weight.requires_grad}
        if stage == "fit" and self.trainer.world_size > 1:
            self._freeze_unused()

    def _freeze_unused(self) -> None:
        """DDP raises on weights that get no gradient, such as a phrase projection under a Siamese head."""
        weights = [weight for weight in self.network.parameters() if weight.requires_grad]
        ids = torch.arange(1, 25).view(2, 12) % self.tokenizer.vocab_size
        output = self.probe(Texts(ids, torch.tensor([12, 7]))).sum()
        for weight, gradient in zip(
            weights, torch.autograd.grad(output, weights, allow_unused=True), strict=True
        ):
            weight.requires_grad_(gradient is not None)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        # Under a gradient scaler, Lightning can't clip the gradients of a fused optimiser.
        clips_scaled = self.trainer.gradient_clip_val and "mixed" in self.trainer.precision
        fused = self.device.type in ("cpu", "cuda") and not clips_scaled
        return torch.optim.AdamW(self._parameter_groups(), fused=fused or None)

    def _parameter_groups(self) -> list[dict[str, Any]]:
        delta = text_encoder_of(self.network).embedding.delta
        words = [weight for weight in self._trained.values() if weight is delta]
        matrices = [weight for weight in self._trained.values() if weight is not delta and weight.ndim > 1]
        rest = [weight for weight in self._trained.values() if weight.ndim <= 1]
        embedding_lr = self.lr if self.embedding_lr is None else self.embedding_lr
        return [
            {"params": words, "lr": embedding_lr, "weight_decay": self.weight_decay},
            {"params": matrices, "lr": self.lr, "weight_decay": self.weight_decay},
            {"params": rest, "lr": self.lr, "weight_decay": 0.0},
        ]

    def on_train_start(self) -> None:
        trainer = self.trainer
        trainer.train_dataloader.seek(*self._position)  # type: ignore[union-attr]
        # Set again, because a checkpoint has brought back the old ones and the command line must win.
        settings = self._parameter_groups()
        for group, wanted in zip(trainer.optimizers[0].param_groups, settings, strict=True):
            group.update(lr=wanted["lr"], peak_lr=wanted["lr"], weight_decay=wanted["weight_decay"])
        self._total_steps = trainer.estimated_stepping_batches
        if self.schedule == "linear" and not 0 < self._total_steps < math.inf:
            raise InputError("the linear schedule needs an end: set --trainer.max_epochs or max_steps.")
        if self.average:
            steps = self.average * trainer.num_training_batches / trainer.accumulate_grad_batches
            self._average = WeightAverage(self._trained, decay=1 - 1 / max(1, steps))
            if self._saved_average:
                self._average.load_state_dict(self._saved_average)

    def on_train_batch_start(self, batch: Any, batch_idx: int) -> None:
        # With randomness a function of the step, a resumed run repeats it and no two ranks share it.
        seed = hash((self._seed, self.current_epoch, batch_idx, self.global_rank)) % 2**63
        if self.device.type == "cpu":
            torch.default_generator.manual_seed(seed)
        else:
            torch.get_device_module(self.device).manual_seed(seed)

    def optimizer_step(
        self, epoch: int, batch_idx: int, optimizer: Any, optimizer_closure: Any = None
    ) -> None:
        if self.schedule == "linear":
            factor = linear_schedule(self.global_step, int(self._total_steps))
            for group in optimizer.param_groups:
                group["lr"] = factor * group["peak_lr"]
        optimizer.step(closure=optimizer_closure)
        if self._average:
            self._average.update()

    def on_validation_epoch_start(self) -> None:
        self._swap_average()

    def validation_step(self, batch: Any) -> None:
        self._outputs.append((batch.rows, self.evaluate_batch(batch)))

    def on_validation_epoch_end(self) -> None:
        self._swap_average()
        self._report("val")

    def test_step(self, batch: Any) -> None:
        self.validation_step(batch)

    def on_test_epoch_end(self) -> None:
        self._report("test")

    def _report(self, split: str) -> None:
        ours = [torch.cat(column).cpu() for column in zip(*self._outputs, strict=True)]
        self._outputs = []
        rows, values = map(torch.cat, zip(*gather(ours), strict=True))
        order = rows.argsort()[int((rows < 0).sum()) :]  # without the fillers of idle ranks
        if not values[order].isfinite().all():
            raise Diverged(f"the model's outputs on the {split} data are not finite")
        figures = self.measure(split, rows[order], values[order])
        self.figures = {f"{split}_{name}": value for name, value in figures.items()}
        self.log_dict(self.figures, logger=False)  # for the user's own callbacks

    def _swap_average(self) -> None:
        if self._average:
            self._average.swap()

    def snapshot(self) -> dict[str, Tensor]:
        """A copy of the network's weights as validation sees them."""
        self._swap_average()
        weights = {name: weight.to("cpu", copy=True) for name, weight in self.network.state_dict().items()}
        self._swap_average()
        return weights

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoint.setdefault(checkpoints.KEY, {}).update(
            format_version=checkpoints.FORMAT_VERSION,
            tokenizer=torch.frombuffer(bytearray(self.tokenizer.proto), dtype=torch.uint8),
            tuned_rows=text_encoder_of(self.network).tuned_rows,
            position=checkpoints.position(self.trainer),
            average=self._average.state_dict() if self._average else None,
        )

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        if self.trainer.state.fn == "fit":
            self._check_same_weights_trained(checkpoint)
            self._saved_average = checkpoint[checkpoints.KEY]["average"]
            batches = len(self.trainer.datamodule.train_dataloader())  # type: ignore[attr-defined]
            self._position = checkpoints.rewind(checkpoint, batches)

    def _check_same_weights_trained(self, checkpoint: Checkpoint) -> None:
        saved = checkpoint["optimizer_states"][0]["param_groups"]
        if [len(group["params"]) for group in saved] != [
            len(group["params"]) for group in self._parameter_groups()
        ]:
            raise InputError(
                "a resumed run can't freeze or unfreeze weights. Start from its model with --init."
            )


def linear_schedule(step: int, total: int) -> float:
    """The share of the learning rate that step `step`, counted from 0, uses."""
    warm_up = math.ceil(_WARM_UP * total)
    return min((step + 1) / warm_up, (total - step) / max(1, total - warm_up))


def gather(value: T) -> list[T]:
    """Every rank's value, on every rank."""
    if not (distributed.is_available() and distributed.is_initialized()):
        return [value]
    values = [value] * distributed.get_world_size()
    with torch.inference_mode(False):  # collectives write to their buffers from another thread
        distributed.all_gather_object(values, value)
    return values


def at_least(least: float, **settings: float) -> None:
    for name, value in settings.items():
        if not least <= value < math.inf:
            raise InputError(f"--model.{name} must be at least {least}, not {value}.")


def _known(tokenizer: Tokenizer, tuned_rows: int) -> Vocabulary:
    """The vocabulary of a network whose weights will be loaded."""
    counts = np.zeros(tokenizer.vocab_size, dtype=np.int64)
    return Vocabulary(tokenizer, table=None, learned=tuned_rows, counts=counts, coverage=None)
