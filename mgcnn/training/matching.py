"""Training a matcher on labelled pairs."""

import copy
import logging
from typing import Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.datamodules import PairDataModule, TextDataModule
from mgcnn.errors import InputError
from mgcnn.evaluation import metrics
from mgcnn.evaluation.calibration import calibrate
from mgcnn.inference.decision import Calibration, scores
from mgcnn.inference.folder import SavedModel
from mgcnn.inference.matcher import Matcher
from mgcnn.nn import Association, Channel, Head, MatchFeatures, Pooling
from mgcnn.nn.batch import PairBatch, Texts
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.task import Task
from mgcnn.training import checkpoints, knowledge
from mgcnn.training.base import TextModule
from mgcnn.training.checkpoints import Checkpoint
from mgcnn.training.losses import RankingLoss, best_candidates, in_batch_losses, pair_losses, split_losses
from mgcnn.training.settings import as_part, at_least
from mgcnn.training.transfer import copy_weights, text_encoder_of
from mgcnn.vocabulary.building import Vocabulary
from mgcnn.vocabulary.transformer import DEFAULT_ENCODER
from mgcnn.vocabulary.vectors.sources import may_be_transformer

log = logging.getLogger(__name__)


class MatchingModule(TextModule):
    """Classifies, ranks or scores pairs of texts, as the data's task asks.

    Args:
        head: Turns the pooled matches and the channels into logits.
        match: Compares every phrase of one text with every phrase of the other.
        pooling: Brings those comparisons to a fixed size.
        channels: Further features for the head.
        symmetric: Whether swapping the texts leaves the score as it is.
        freeze_encoder: Keep the word vectors and the encoder as they start.
        ranking_loss: Over each group, when the task is ranking.
        in_batch_negatives: In ranking, `Association` also learns from the answers of a batch's other groups.
        transformer: Take the word vectors, in context, from the Hugging Face model that `vectors` names.
            `embedding_lr` is then its learning rate, and `dim` is its width.
        few_labels: With fewer labelled pairs than this, start from the fitted table and the prior, and have
            `mgcnn fit` cross-validate in place of holding pairs out.
        fit_vectors: Start from the table of the transformer in `vectors`, fitted to the training text.
            Null does so with few labels, or with unlabelled text.
        prior: The weight in the logit of the two whole texts' cosine. Null is 8 with a transformer, or with
            few labels and the fitted table, and otherwise 0.
        copies_match: No pair scores as high as two texts with the same tokens.
    """

    unit = "pairs"
    network: Network
    task: Task

    def __init__(
        self,
        *,
        head: Head,
        match: MatchFeatures | None = None,
        pooling: Pooling | None = None,
        channels: list[Channel] | None = None,
        symmetric: bool = False,
        freeze_encoder: bool = False,
        ranking_loss: RankingLoss = "softmax",
        in_batch_negatives: bool = True,
        transformer: bool = False,
        few_labels: int = 0,
        fit_vectors: bool | None = None,
        prior: float | None = None,
        copies_match: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._parts: dict[str, Any] = {
            "match": as_part(match),
            "pooling": as_part(pooling),
            "channels": [as_part(channel) for channel in channels or []],
            "head": as_part(head),
        }
        self.symmetric = symmetric
        self.freeze_encoder = freeze_encoder
        self.ranking_loss = ranking_loss
        self.in_batch_negatives = in_batch_negatives
        at_least(0, few_labels=few_labels, prior=prior or 0)
        self.transformer = transformer
        self.few_labels = few_labels
        self.fit_vectors = fit_vectors
        self.prior = prior
        self.copies_match = copies_match
        self._built_in: dict[str, Any] = {}  # the network's `prior` and `copies_match`, as the data allows
        self._calibration = Calibration()

    @property
    def headline(self) -> str:
        return metrics.headline(self.task)

    @property
    def default_monitor(self) -> str:
        # Accuracy on a small split is too coarse to choose by, but an order can improve as its loss rises.
        return f"val_{self.headline}" if self.task.kind in ("ranking", "similarity") else "val_loss"

    def monitors(self) -> list[str]:
        rows = len(self.splits["val"])
        figures = self.measure("val", torch.arange(rows), torch.zeros(rows, self.task.outputs))
        return [f"val_{name}" for name in figures]

    def read(self, data: TextDataModule) -> None:
        if not isinstance(data, PairDataModule):
            raise InputError(
                f"{type(data).__name__} is no PairDataModule, so it has no labelled pairs. For plain text, "
                "use --config pretrain."
            )
        if not hasattr(self, "network"):
            self.task = data.task
        elif data.task.kind != self.task.kind:
            raise InputError(f"this is a {self.task.kind} model, but the data's task is {data.task.kind}.")
        self.splits = data.splits

    def on_fit_start(self) -> None:
        data = self.trainer.datamodule  # type: ignore[attr-defined]
        if data is not None:
            self._check_task(self.task, data.task)

    def _build_anew(self, data: TextDataModule) -> None:
        assert isinstance(data, PairDataModule)
        self._alike_match = knowledge.likeness_is_positive(data)
        self._built_in = {"prior": self.prior or 0.0, "copies_match": self.copies_match and self._alike_match}
        super()._build_anew(data)

    def _build_around(self, vocabulary: Vocabulary) -> None:
        super()._build_around(vocabulary)
        if vocabulary.fitted and self.network.prior:
            knowledge.add_alignment_to_prior(self.network)

    def _build_for(self, checkpoint: Checkpoint) -> None:
        self._built_in = checkpoint[checkpoints.KEY].get("built_in", {})
        super()._build_for(checkpoint)

    def new_vocabulary(self, data: TextDataModule, fitted: bool = False) -> Vocabulary:
        assert isinstance(data, PairDataModule)
        few = knowledge.count_labels(data) < self.few_labels
        if self.transformer:
            vocabulary = knowledge.transformer_vocabulary(self.vectors or DEFAULT_ENCODER, self.max_tokens)
        else:
            vocabulary = self._table_vocabulary(data, pays=few or data.unlabelled is not None)
        if self.prior is None and self._alike_match and (self.transformer or (few and vocabulary.fitted)):
            self._built_in["prior"] = knowledge.PRIOR
        return vocabulary

    def _table_vocabulary(self, data: PairDataModule, pays: bool) -> Vocabulary:
        can_fit = may_be_transformer(self.vectors) and self.dim > 1
        if self.fit_vectors and not can_fit:
            raise InputError("--model.fit_vectors needs a Hugging Face transformer in --vectors.")
        if self.fit_vectors is not None or not (can_fit and pays):
            return super().new_vocabulary(data, fitted=bool(self.fit_vectors))
        try:
            return super().new_vocabulary(data, fitted=True)
        except InputError as error:  # a static model has a token table, but nothing to fit it to
            vocabulary = super().new_vocabulary(data)
            log.warning("The starting vectors are not fitted to the texts: %s", error)
            return vocabulary

    def build(self, text: TextEncoder, counts: np.ndarray) -> None:
        text.requires_grad_(not self.freeze_encoder)
        self.network = Network(
            text=text, outputs=self.task.outputs, symmetric=self.symmetric, **self._parts, **self._built_in
        )

    def start_from(self, start: SavedModel, data: TextDataModule) -> None:
        if bool(text_encoder_of(start.network).transformer) != self.transformer:
            cure = "Leave out" if self.transformer else "Add"
            raise InputError(
                f"--init {self.init} differs in its encoder. {cure} --config encoder-transformer."
            )
        if self.prior is None and self._alike_match:
            self.network.prior = self._built_in["prior"] = getattr(start.network, "prior", 0.0)
        same_task = start.task is not None and (start.task.kind, start.task.classes) == (
            self.task.kind,
            self.task.classes,
        )
        copy_weights(start.network, self.network, str(self.init), same_task)

    def check_fits(self, checkpoint: Checkpoint) -> None:
        if saved := checkpoint[checkpoints.KEY].get("task"):
            self._check_task(Task.from_dict(saved), self.task)
        super().check_fits(checkpoint)

    @staticmethod
    def _check_task(trained: Task, wanted: Task) -> None:
        if trained != wanted:
            raise InputError(
                f"the checkpoint was trained for {trained}, but the data is {wanted}. "
                "To adapt a model to other data, start from its folder with --init."
            )

    def adopt_init(self, data: TextDataModule) -> None:
        self.read(data)
        saved = self.load_init()
        if not isinstance(saved.network, Network) or saved.task is None:
            raise InputError(
                f"{self.init} is a pretrained encoder. Train a matcher from it with `mgcnn fit --init`."
            )
        if saved.task.kind != self.task.kind:
            raise InputError(
                f"{self.init} is a {saved.task.kind} model, but the data's task is {self.task.kind}."
            )
        divided = getattr(data, "divided_pairs", None)
        if divided is not None and saved.metrics.get("val_pairs") == len(divided):
            log.warning(
                "%s was cross-validated and then trained on all these pairs, so their held-out part flatters "
                "it. Its metrics.json has fair figures. For new ones, give --data.val.",
                self.init,
            )
        self.network, self.task, self._calibration = saved.network, saved.task, saved.calibration
        self.tokenizer = data.tokenizer = saved.tokenizer

    def count(self, batch: PairBatch) -> int:
        return batch.rows.shape[0]

    def probe(self, texts: Texts) -> Tensor:
        return self.network(texts, texts)

    def forward(self, batch: PairBatch) -> Tensor:
        """Logits, [pairs, outputs]."""
        return self.network(batch.a, batch.b, batch.a_index)

    def predict_step(self, batch: PairBatch, batch_idx: int = 0, dataloader_idx: int = 0) -> Tensor:
        """One score a pair, as `to_matcher().score` gives it."""
        return torch.from_numpy(scores(self.task, self._calibration, self(batch).detach().cpu().numpy()))

    def to_matcher(self, calibrate_on: PairDataModule | None = None) -> Matcher:
        """A copy on the CPU that scores plain strings, with the weights that validation sees.

        Its scores are uncalibrated, unless `calibrate_on` has validation pairs to fit them to.
        """
        if not hasattr(self, "network"):
            raise InputError("the module has no network yet. Train it, or load it from a checkpoint.")
        network = copy.deepcopy(self.network).float().cpu()
        network.load_state_dict(self.snapshot())
        model = SavedModel(network.eval(), self.tokenizer, self.task, self._calibration)
        if calibrate_on is not None:
            calibrate_on.setup()
            val = calibrate_on.splits["val"]
            logits = Matcher(model).logits(zip(val.text_a, val.text_b, strict=True))
            model.calibration = calibrate(self.task, logits, self.task.targets(val))
        return Matcher(model)

    def training_step(self, batch: PairBatch) -> Tensor:
        first, second = self.network.encode(batch.a, batch.b, batch.a_index)
        logits = self.network.compare(first, second)
        losses = pair_losses(logits, batch.targets, batch.groups, self.task.kind, self.ranking_loss)
        for channel in self.network.channels:
            if isinstance(channel, Association) and batch.groups is not None and self.in_batch_negatives:
                best = best_candidates(batch.targets, batch.groups)
                losses = losses + in_batch_losses(
                    channel.all_cosines(first.select(best), second.select(best))
                )
        return losses.mean()

    def evaluate_batch(self, batch: PairBatch) -> Tensor:
        return self(batch)

    def measure(self, split: str, rows: Tensor, values: Tensor) -> dict[str, float]:
        pairs = self.splits[split]
        targets = self.task.targets(pairs)[rows.numpy()]
        group_ids = pairs.group_ids()[rows.numpy()] if self.task.kind == "ranking" else None
        figures = metrics.measure(self.task, self._calibration, values.numpy(), targets, group_ids)
        losses = split_losses(values, targets, group_ids, self.task.kind, self.ranking_loss)
        return {"loss": float(losses.mean()), **figures}

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint[checkpoints.KEY].update(task=self.task.to_dict(), built_in=self._built_in)

    def on_load_checkpoint(self, checkpoint: Checkpoint) -> None:
        if not hasattr(self, "task"):
            self.task = Task.from_dict(checkpoint[checkpoints.KEY]["task"])
        super().on_load_checkpoint(checkpoint)
