"""Pretraining the text encoder on plain text."""

import logging
from typing import Any, Literal

import numpy as np
import torch
from torch import Tensor

from mgcnn.errors import InputError
from mgcnn.nn.batch import TextBatch
from mgcnn.nn.network import TextEncoder
from mgcnn.training.base import TextModule
from mgcnn.training.pretraining.cooccurrence import Cooccurrence
from mgcnn.training.pretraining.window import WindowPrediction
from mgcnn.training.settings import at_least
from mgcnn.training.start import Start

log = logging.getLogger(__name__)

_TARGET_FRACTION = 0.25
_RANDOM_START = 0.3  # of the usual length, since random vectors hold nothing worth keeping


class PretrainingModule(TextModule):
    """Predicts the words of plain text by noise-contrastive estimation.

    Args:
        context: `window` is the paper's: the mean of the chunk vector and six neighbours predicts a word.
            With `sentence`, the words and phrases of each half of a sentence predict the other half's words.
        noise_words: Drawn from the unigram distribution for each true word.
        target_fraction: With `window`, the share of a text's words that one pass of the encoder predicts.
        hide_target: With `window`, blank those words in the encoder's input, so that it can't copy them.
        shrinkage: The saved vector of a word seen n times keeps n / (n + shrinkage) of what it learned.
        directions: If above 0, what it keeps lies in only so many directions, where words moved most.
    """

    takes_pairs = False
    network: TextEncoder
    nce: WindowPrediction | Cooccurrence
    trust: Tensor

    def __init__(
        self,
        *,
        context: Literal["window", "sentence"] = "window",
        noise_words: int = 10,
        target_fraction: float = _TARGET_FRACTION,
        hide_target: bool = False,
        shrinkage: float = 0.0,
        directions: int = 0,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        at_least(1, noise_words=noise_words)
        at_least(0, shrinkage=shrinkage, directions=directions)
        if context not in ("window", "sentence"):
            raise InputError(f"`model.context` must be window or sentence, not {context!r}.")
        if not 0 < target_fraction <= 1 or (hide_target and target_fraction == 1):
            raise InputError(
                "`model.target_fraction` must be above 0 and at most 1, or below 1 with hide_target, "
                f"not {target_fraction}."
            )
        if context == "sentence" and (hide_target or target_fraction != _TARGET_FRACTION):
            log.warning(
                "With the sentence as context, every word is a hidden target. target_fraction and "
                "hide_target apply to the config pretrain-paper."
            )

    def build(self, start: Start) -> None:
        settings, counts = self.hparams, start.vocabulary.counts
        self.network = self.text_encoder(start)
        if settings.context == "window":
            self.nce = WindowPrediction(
                counts, settings.dim, settings.noise_words, settings.target_fraction, settings.hide_target
            )
        else:
            self.nce = Cooccurrence(counts, settings.noise_words)
            if not settings.vectors and settings.embedding_lr != 0:
                self.network.embedding.start *= _RANDOM_START
        start.initialise(self.network, settings.init)
        if settings.shrinkage:
            seen = torch.tensor(counts[: self.network.tuned_rows, None], dtype=torch.float32)
            self.register_buffer("trust", seen / (seen + settings.shrinkage))

    def snapshot(self) -> dict[str, Tensor]:
        """Rare words learn their sentences by heart, and a matcher that trains on those would rely on it."""
        weights, settings = super().snapshot(), self.hparams
        if settings.vectors:  # random vectors are nothing to fall back on
            change = weights["embedding.delta"].cpu() * (self.trust.cpu() if settings.shrinkage else 1)
            if settings.directions:
                axes = torch.linalg.svd(change, full_matrices=False).Vh[: settings.directions]
                change = (change.double() @ axes.double().T @ axes.double()).float()
            weights["embedding.delta"] = change
        return weights

    def forward(self, batch: TextBatch) -> Tensor:
        """Each text's chunk vector, [texts, dim]."""
        return self.network(batch.texts).chunk

    def predict_step(self, batch: TextBatch) -> Tensor:
        return self(batch)[batch.rows >= 0]  # without an idle rank's filler

    def training_step(self, batch: TextBatch) -> Tensor:
        count, tokens = batch.texts.ids.shape
        draws = torch.randint(2**62, (count, *self.nce.draws_shape(tokens)), device=self.device)
        return self.nce.training_loss(self.network, batch.texts, draws)

    def evaluate_batch(self, batch: TextBatch) -> Tensor:
        # A text's row alone decides its targets and noise, so the loss compares across epochs and runs.
        shape = self.nce.draws_shape(batch.texts.ids.shape[1])
        draws = np.stack(
            [np.random.default_rng(row + 1).integers(2**62, size=shape) for row in batch.rows.tolist()]
        )
        return self.nce.text_losses(self.network, batch.texts, torch.from_numpy(draws).to(self.device))

    def measure(self, pairs: None, values: Tensor) -> dict[str, float]:
        loss, unigram_loss = values.double().mean(0).tolist()
        return {"loss": loss, "unigram_loss": unigram_loss}
