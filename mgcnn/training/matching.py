"""Training a matcher on labelled pairs."""

from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor

from mgcnn.errors import InputError
from mgcnn.evaluation import metrics
from mgcnn.inference.decision import Calibration
from mgcnn.inference.folder import SavedModel
from mgcnn.nn import Association, Channel, Head, MatchFeatures, Pooling
from mgcnn.nn.batch import PairBatch, Texts
from mgcnn.nn.network import Network, TextEncoder
from mgcnn.task import Task
from mgcnn.training import checkpoints
from mgcnn.training.base import TextModule
from mgcnn.training.checkpoints import Checkpoint
from mgcnn.training.losses import RankingLoss, best_candidates, group_blocks, in_batch_losses, pair_losses
from mgcnn.training.transfer import copy_weights

if TYPE_CHECKING:
    from mgcnn.datamodules import TextDataModule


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
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self._parts: dict[str, Any] = {
            "match": match,
            "pooling": pooling,
            "channels": channels or [],
            "head": head,
        }
        self.symmetric = symmetric
        self.freeze_encoder = freeze_encoder
        self.ranking_loss = ranking_loss
        self.in_batch_negatives = in_batch_negatives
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

    def read(self, data: "TextDataModule") -> None:
        if not hasattr(data, "splits"):
            raise InputError(
                f"{type(data).__name__} has no labelled pairs. For plain text, use --config pretrain."
            )
        self.task, self.splits = data.task, data.splits  # type: ignore[attr-defined]

    def build(self, text: TextEncoder, counts: np.ndarray) -> None:
        text.requires_grad_(not self.freeze_encoder)
        self.network = Network(text=text, outputs=self.task.outputs, symmetric=self.symmetric, **self._parts)

    def start_from(self, start: SavedModel, data: "TextDataModule") -> None:
        same_task = start.task is not None and (start.task.kind, start.task.classes) == (
            self.task.kind,
            self.task.classes,
        )
        copy_weights(start.network, self.network, str(self.init), same_task)

    def check_fits(self, checkpoint: Checkpoint) -> None:
        saved = checkpoint[checkpoints.KEY].get("task")
        if saved and Task.from_dict(saved) != self.task:
            raise InputError(
                f"the checkpoint was trained for {Task.from_dict(saved)}, but the data is {self.task}. "
                "To adapt a model to other data, start from its folder with --init."
            )
        super().check_fits(checkpoint)

    def adopt_init(self, data: "TextDataModule") -> None:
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
        self.network, self.task, self._calibration = saved.network, saved.task, saved.calibration
        self.tokenizer = data.tokenizer = saved.tokenizer

    def count(self, batch: PairBatch) -> int:
        return batch.rows.shape[0]

    def probe(self, texts: Texts) -> Tensor:
        return self.network(texts, texts)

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
        return self.network(batch.a, batch.b, batch.a_index)

    def measure(self, split: str, rows: Tensor, values: Tensor) -> dict[str, float]:
        pairs = self.splits[split]
        targets = self.task.targets(pairs)[rows.numpy()]
        group_ids = pairs.group_ids()[rows.numpy()] if self.task.kind == "ranking" else None
        blocks = [None] if group_ids is None else group_blocks(torch.from_numpy(group_ids))
        losses = [
            pair_losses(values, torch.from_numpy(targets), groups, self.task.kind, self.ranking_loss)
            for groups in blocks
        ]
        figures = metrics.measure(self.task, self._calibration, values.numpy(), targets, group_ids)
        return {"loss": float(torch.cat(losses).mean()), **figures}

    def on_save_checkpoint(self, checkpoint: Checkpoint) -> None:
        super().on_save_checkpoint(checkpoint)
        checkpoint[checkpoints.KEY]["task"] = self.task.to_dict()
