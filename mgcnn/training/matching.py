"""Training a matcher on labelled pairs."""

import copy
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from mgcnn.data.pairs import Pairs
from mgcnn.datamodules import PairDataModule, TextDataModule
from mgcnn.errors import InputError
from mgcnn.evaluation import metrics
from mgcnn.evaluation.calibration import calibrate
from mgcnn.inference.decision import Calibration, scores
from mgcnn.inference.matcher import Matcher
from mgcnn.inference.stored import TorchModel
from mgcnn.nn import Association, Channel, Head, MatchFeatures, Pooling
from mgcnn.nn.batch import PairBatch
from mgcnn.nn.granularities import Granularities
from mgcnn.nn.network import Network
from mgcnn.task import Task
from mgcnn.training.base import TextModule
from mgcnn.training.compat import attached_trainer
from mgcnn.training.losses import RankingLoss, best_candidates, in_batch_losses, pair_losses, split_losses
from mgcnn.training.settings import as_part, at_least
from mgcnn.training.start import Start, rewordings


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
        phrase_pull: The weight of a loss that pulls together the spans that true pairs often leave over.
        idioms: The phrases among those spans get vectors of their own, which are pulled in place of words.
        granularities: Compare `all` with all, each with the `same` in the other text, or only `words`.
    """

    takes_pairs = True
    network: Network
    task: Task
    calibration: Calibration | None = Calibration()  # None fits one to each validation, as a saved model's is
    # After cross-validation, the validation pairs are trained on. Their logits after N epochs are then here.
    out_of_fold: Sequence[Tensor] = ()
    _rewordings: Tensor | None  # ids, [rewordings, 2, tokens]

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
        phrase_pull: float = 0.0,
        idioms: bool = False,
        granularities: Granularities = "all",
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        at_least(0, few_labels=few_labels, prior=prior or 0, phrase_pull=phrase_pull)
        self.parts |= {"match": as_part(match), "pooling": as_part(pooling), "head": as_part(head)}
        self.parts["channels"] = [as_part(channel) for channel in channels or []]
        self.register_buffer("_rewordings", None, persistent=False)

    def build(self, start: Start) -> None:
        text = self.text_encoder(start)
        if self.hparams.freeze_encoder:
            text.requires_grad_(False)
        self.network = Network(
            text=text,
            **{name: part for name, part in self.parts.items() if name != "encoder"},
            outputs=self.task.outputs,
            symmetric=self.hparams.symmetric,
            granularities=self.hparams.granularities,
            **start.built_in,
        )
        start.initialise(self.network, self.hparams.init)

    def prepare(self, data: TextDataModule) -> None:
        super().prepare(data)
        if self.hparams.phrase_pull and isinstance(data, PairDataModule):
            spans = rewordings(self.hparams, data, self.tokenizer).padded()
            self._rewordings = torch.as_tensor(spans, device=self.device) if len(spans) else None

    def forward(self, batch: PairBatch) -> Tensor:
        """Logits, [pairs, outputs]."""
        return self.network(batch.a, batch.b, batch.a_index)

    def training_step(self, batch: PairBatch) -> Tensor:
        settings = self.hparams
        if batch.groups is None:
            logits = self.network(batch.a, batch.b, batch.a_index)
            losses = pair_losses(logits, batch.targets, None, self.task.kind, settings.ranking_loss)
        else:
            losses = self._group_losses(batch, batch.groups)
        if self._rewordings is not None:
            losses = losses + settings.phrase_pull * self.network.text.pull_loss(self._rewordings)
        return losses.mean()

    def _group_losses(self, batch: PairBatch, groups: Tensor) -> Tensor:
        """In-batch negatives need the encoded texts, as well as the logits."""
        first, second = self.network.encode(batch.a, batch.b, batch.a_index)
        logits = self.network.compare(first, second)
        losses = pair_losses(logits, batch.targets, groups, self.task.kind, self.hparams.ranking_loss)
        for channel in self.network.channels:
            if isinstance(channel, Association) and self.hparams.in_batch_negatives:
                best = best_candidates(batch.targets, groups)
                losses = losses + in_batch_losses(
                    channel.all_cosines(first.select(best), second.select(best))
                )
        return losses

    def evaluate_batch(self, batch: PairBatch) -> Tensor:
        if self.out_of_fold:
            epochs = 0 if self.trainer.sanity_checking else self.current_epoch + 1
            return self.out_of_fold[: epochs + 1][-1][batch.rows.cpu()]
        return self(batch)

    def measure(self, pairs: Pairs, values: Tensor) -> dict[str, float]:
        task, logits, targets = self.task, values.numpy(), self.task.targets(pairs)
        on_its_own = (trainer := attached_trainer(self)) and trainer.state.fn in ("validate", "test")
        if on_its_own and self.tokenizer.encode([*pairs.text_a, *pairs.text_b]).cut:
            matcher = self.to_matcher()  # it reads long texts whole, where a batch has them cut
            matcher.calibration = self.calibration or Calibration()
            logits[:] = matcher.logits(zip(pairs.text_a, pairs.text_b, strict=True))
        loss = split_losses(values, pairs, task, self.hparams.ranking_loss).mean()
        calibration = self.calibration or calibrate(task, logits, targets)
        return {"loss": float(loss), **metrics.measure(task, calibration, logits, targets, pairs.group_ids())}

    def predict_step(self, batch: PairBatch) -> Tensor:
        """One score a pair, as `to_matcher().score` gives it. An idle rank's filler gets none."""
        logits = self(batch)[batch.rows >= 0].detach().cpu().numpy()
        return torch.from_numpy(scores(self.task, self.calibration or Calibration(), logits))

    def to_matcher(self, calibrate_on: PairDataModule | None = None) -> Matcher:
        """A copy on the CPU that scores plain strings, with the weights that validation sees.

        Its scores are uncalibrated, unless `calibrate_on` has validation pairs to fit them to.
        """
        if not hasattr(self, "network"):
            raise InputError("the module has no network yet. Train it, or load it from a checkpoint.")
        network = copy.deepcopy(self.network).float().cpu()
        network.load_state_dict(self.snapshot())
        matcher = Matcher(TorchModel(network.eval(), self.tokenizer, self.task))
        if calibrate_on is not None:
            calibrate_on.setup()
            val = calibrate_on.splits["val"]
            logits = matcher.logits(zip(val.text_a, val.text_b, strict=True))
            matcher.calibration = calibrate(self.task, logits, self.task.targets(val))
        return matcher
