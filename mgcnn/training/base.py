"""What matching and pretraining share: the settings, the network's origin, and the checkpoint."""

import inspect
from abc import abstractmethod
from typing import Any, ClassVar, Literal, Self

import numpy as np
import torch
from torch import Tensor

from mgcnn.datamodules.base import TextDataModule
from mgcnn.errors import InputError
from mgcnn.inference.assembly import new_text_encoder
from mgcnn.inference.folder import SavedModel, load_model
from mgcnn.nn import Encoder
from mgcnn.nn.network import TextEncoder
from mgcnn.training import checkpoints, compat, optimiser
from mgcnn.training.averaging import WeightAverage
from mgcnn.training.checkpoints import Checkpoint
from mgcnn.training.loops import LoopModule
from mgcnn.training.settings import as_part, at_least, described
from mgcnn.training.transfer import suited_to_texts, text_encoder_of
from mgcnn.vocabulary.building import Vocabulary, build_vocabulary
from mgcnn.vocabulary.subwords import load_tokenizer

__all__ = ["TextModule", "at_least"]


class TextModule(LoopModule):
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
        self.save_hyperparameters(described(compat.constructor_arguments(inspect.currentframe())))
        at_least(1, dim=dim, vocab_size=vocab_size, max_tokens=max_tokens)
        at_least(0, lr=lr, embedding_lr=embedding_lr or 0, weight_decay=weight_decay, average=average)
        if not 0 <= dropout < 1:
            raise InputError(f"--model.dropout must be at least 0 and below 1, not {dropout}.")
        # In a dict, or torch would register the encoder here as well as in the network.
        self._text_settings: dict[str, Any] = {"encoder": as_part(encoder), "dim": dim, "dropout": dropout}
        self.dim = dim
        self.vocab_size = vocab_size
        self.borrow_vocabulary = borrow_vocabulary
        self.max_tokens = max_tokens
        self.embedding_lr = embedding_lr
        self.weight_decay = weight_decay
        self.schedule = schedule
        self.average = average
        self.vectors = vectors
        self.init = init
        self.trust_code = trust_code
        self.coverage: float | None = None

    @property
    def lr(self) -> float:
        """Kept in `hparams`, because Lightning's recipes for its finder set it in either place."""
        return self.hparams["lr"]

    @lr.setter
    def lr(self, value: float) -> None:
        self.hparams["lr"] = value

    @property
    def default_monitor(self) -> str:
        return "val_loss"

    def monitors(self) -> list[str]:
        """The figures that can pick the best epoch."""
        return ["val_loss"]

    @abstractmethod
    def build(self, text: TextEncoder, counts: np.ndarray) -> None:
        """Set `network` around `text`. `counts` are those of the tokens in the training text."""

    @abstractmethod
    def start_from(self, start: SavedModel, data: TextDataModule) -> None:
        """Take the weights of `start` into the network that was built."""

    @abstractmethod
    def adopt_init(self, data: TextDataModule) -> None:
        """In place of `prepare`: take the model in `init` just as it is, to measure it."""

    def forward(self, batch: Any) -> Tensor:
        """Each text's chunk vector, [texts, dim]."""
        return self.network(batch.texts).chunk

    def prepare(self, data: TextDataModule, checkpoint: Checkpoint | None = None) -> None:
        """Build the network, unless that is done, and give `data` its tokenizer.

        The network is built to take a checkpoint's weights, or from `init`, or afresh for `data`.
        """
        if not isinstance(data, TextDataModule):
            raise InputError(
                f"{type(data).__name__} is not one of mgcnn's datamodules. For your own pairs, use "
                "mgcnn.datamodules.PairFiles, or subclass PairDataModule and write `read_splits`."
            )
        data.setup()
        self.read(data)
        if checkpoint:
            self._build_for(checkpoint)
            self.check_fits(checkpoint)
        elif not hasattr(self, "network"):
            self._build_anew(data)
        data.tokenizer = self.tokenizer

    def _build_anew(self, data: TextDataModule) -> None:
        if self.init:
            start = suited_to_texts(self.load_init(), data.training_texts, self.vocab_size)
            text = text_encoder_of(start.network)
            self._build_around(self._known(start.tokenizer.proto, text.tuned_rows, text.transformer))
            self.start_from(start, data)
        else:
            self._build_around(self.new_vocabulary(data))

    def new_vocabulary(self, data: TextDataModule, fitted: bool = False) -> Vocabulary:
        return build_vocabulary(
            data.training_texts,
            data.fingerprint,
            size=self.vocab_size,
            max_tokens=self.max_tokens,
            vectors=self.vectors,
            dim=self.dim,
            borrow=self.borrow_vocabulary,
            fitted=fitted,
        )

    def _build_for(self, checkpoint: Checkpoint) -> None:
        saved = checkpoint[checkpoints.KEY]
        proto = checkpoints.tokenizer(checkpoint)
        self._build_around(self._known(proto, saved["tuned_rows"], saved.get("transformer")))

    def _known(self, proto: bytes, tuned_rows: int, transformer: dict[str, Any] | None) -> Vocabulary:
        """The vocabulary of a network whose weights will be loaded."""
        limit = min(self.max_tokens, transformer["max_tokens"]) if transformer else self.max_tokens
        tokenizer = load_tokenizer(proto, limit)
        counts = np.zeros(tokenizer.vocab_size, dtype=np.int64)
        return Vocabulary(tokenizer, None, tuned_rows, counts, coverage=None, transformer=transformer)

    def _build_around(self, vocabulary: Vocabulary) -> None:
        self.tokenizer, self.coverage = vocabulary.tokenizer, vocabulary.coverage
        self.build(new_text_encoder(vocabulary, **self._text_settings), vocabulary.counts)
        if self.embedding_lr == 0:
            text_encoder_of(self.network).embedding.requires_grad_(False)

    def load_init(self) -> SavedModel:
        return load_model(str(self.init), trust_code=self.trust_code)

    def check_fits(self, checkpoint: Checkpoint) -> None:
        checkpoints.check_shapes(checkpoint, self.state_dict())

    def setup(self, stage: str) -> None:
        if (data := self.trainer.datamodule) is not None:  # type: ignore[attr-defined]
            self.prepare(data)
        elif not hasattr(self, "network"):
            raise InputError(
                "the module has no network yet. Give the trainer a PairDataModule as `datamodule=data`, "
                "or first call `module.prepare(data)`."
            )
        if stage == "fit":
            self.choose_trained()

    def configure_model(self) -> None:
        """For callbacks, such as `WeightAveraging`, that need the network before `setup` has run."""
        if not hasattr(self, "network") and compat.attached_trainer(self):
            self.setup("fit")

    def configure_optimizers(self) -> Any:
        adamw = torch.optim.AdamW(self._parameter_groups(), fused=optimiser.can_fuse(self.trainer))
        return optimiser.with_schedule(adamw, linear=self.schedule == "linear")

    def _parameter_groups(self) -> list[optimiser.Group]:
        return optimiser.parameter_groups(
            self._trained.values(),
            text_encoder_of(self.network).embedding,
            lr=self.lr,
            embedding_lr=self.lr if self.embedding_lr is None else self.embedding_lr,
            weight_decay=self.weight_decay,
            fused=optimiser.can_fuse(self.trainer),
        )

    def on_train_start(self) -> None:
        # Only now are the rates settled: a finder may have changed `lr`, or the length of an epoch.
        optimiser.aim_schedule(self.trainer, self._parameter_groups(), linear=self.schedule == "linear")
        super().on_train_start()

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        average = None
        if self._average:  # the weights that were validated go where every reader looks
            checkpoint["state_dict"].update(self._average.means)
            average = {"trained": self._average.trained, "updates": self._average.updates}
        checkpoint.setdefault(checkpoints.KEY, {}).update(
            format_version=checkpoints.FORMAT_VERSION,
            tokenizer=torch.frombuffer(bytearray(self.tokenizer.proto), dtype=torch.uint8),
            tuned_rows=text_encoder_of(self.network).tuned_rows,
            transformer=text_encoder_of(self.network).transformer,
            position=checkpoints.position(self.trainer),
            average=average,
        )

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        checkpoints.upgrade(checkpoint)
        trainer = compat.attached_trainer(self)
        fitting = trainer is not None and trainer.state.fn == "fit"
        if not hasattr(self, "network") or self.tokenizer.proto != checkpoints.tokenizer(checkpoint):
            self._build_for(checkpoint)
            if trainer:
                self.setup("fit" if fitting else "validate")
        self.check_fits(checkpoint)
        self._average = None
        if fitting:
            self._resume(checkpoint)

    def _resume(self, checkpoint: Checkpoint) -> None:
        for state in checkpoint.get("optimizer_states", []):
            optimiser.override_saved(state["param_groups"], self._parameter_groups())
        if saved := checkpoint[checkpoints.KEY]["average"]:
            if self.average:
                self._average = WeightAverage(self._trained)
                self._average.restore(**saved)
            else:
                checkpoint["state_dict"].update(saved["trained"])
        self._position = checkpoints.rewind(checkpoint, self.trainer)

    @classmethod
    def load_from_checkpoint(cls, checkpoint_path: Any, *args: Any, **kwargs: Any) -> Self:
        """The path alone is enough. The module has the weights that validation saw."""
        saved = checkpoints.read_checkpoint(checkpoint_path)
        if (matches := "task" in saved[checkpoints.KEY]) != (cls.unit == "pairs"):
            raise InputError(f"load {checkpoint_path} with {'Matching' if matches else 'Pretraining'}Module.")
        if cls.CHECKPOINT_HYPER_PARAMS_KEY not in saved:  # format 1 has its settings only in a fit's config
            kwargs = saved[checkpoints.KEY].get("config", {}).get("model", {}).get("init_args", {}) | kwargs
        return super().load_from_checkpoint(checkpoint_path, *args, **kwargs)
