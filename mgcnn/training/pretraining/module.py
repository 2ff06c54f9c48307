"""Pretraining the text encoder on plain text."""

import math
from typing import TYPE_CHECKING, Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from mgcnn.errors import InputError
from mgcnn.inference.folder import SavedModel
from mgcnn.nn.batch import TextBatch, Texts
from mgcnn.nn.network import TextEncoder
from mgcnn.training.base import TextModule, at_least
from mgcnn.training.pretraining.nce import NoiseContrast
from mgcnn.training.transfer import copy_weights
from mgcnn.vocabulary.building import count_tokens

if TYPE_CHECKING:
    from mgcnn.datamodules import TextDataModule

_NEIGHBOURS = 3  # on each side of a target


class PretrainingModule(TextModule):
    """Predicts words by NCE, each from the mean of its text's chunk vector and its six neighbours.

    Args:
        noise_words: Drawn from the unigram distribution for each true word.
        target_fraction: The share of a text's words that one pass of the encoder predicts.
        hide_target: Blank those words in the encoder's input, so that the chunk vector can't just copy them.
    """

    unit = "tokens"
    headline = "loss"
    network: TextEncoder

    def __init__(
        self,
        *,
        noise_words: int = 10,
        target_fraction: float = 0.25,
        hide_target: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        at_least(1, noise_words=noise_words)
        if not 0 < target_fraction <= 1 or (hide_target and target_fraction == 1):
            raise InputError(
                "--model.target_fraction must be above 0 and at most 1, or below 1 with hide_target, "
                f"not {target_fraction}."
            )
        self.noise_words = noise_words
        self.target_fraction = target_fraction
        self.hide_target = hide_target

    def read(self, data: "TextDataModule") -> None:
        if hasattr(data, "splits"):
            raise InputError(f"pretraining needs plain text, and {type(data).__name__} holds pairs.")

    def build(self, text: TextEncoder, counts: np.ndarray) -> None:
        self.network = text
        self.nce = NoiseContrast(counts, text.dim)

    def start_from(self, start: SavedModel, data: "TextDataModule") -> None:
        copy_weights(start.network, self.network, str(self.init), same_task=False)
        self.nce = NoiseContrast(count_tokens(self.tokenizer, data.training_texts()), self.dim)

    def adopt_init(self, data: "TextDataModule") -> None:
        raise InputError(
            "a model folder lacks NCE's output table, so it has no loss. Use --ckpt_path instead."
        )

    def count(self, batch: TextBatch) -> Tensor:
        return batch.texts.lengths.sum()

    def probe(self, texts: Texts) -> Tensor:
        return self.network(texts).chunk

    def training_step(self, batch: TextBatch) -> Tensor:
        draws = torch.randint(2**62, (*batch.texts.ids.shape, 1 + self.noise_words), device=self.device)
        context, words, weights = self.examples(batch.texts, draws)
        return (self.nce(context, words) * weights).sum(1).mean()

    def evaluate_batch(self, batch: TextBatch) -> Tensor:
        # A text's row alone decides its targets and noise, so the loss compares across epochs and runs.
        shape = (batch.texts.ids.shape[1], 1 + self.noise_words)
        draws = np.stack(
            [np.random.default_rng(row + 1).integers(2**62, size=shape) for row in batch.rows.tolist()]
        )
        context, words, weights = self.examples(batch.texts, torch.from_numpy(draws).to(self.device))
        losses = torch.stack([self.nce(context, words), self.nce.unigram_loss(words)], dim=2)
        return (losses * weights[..., None]).sum(1)

    def measure(self, split: str, rows: Tensor, values: Tensor) -> dict[str, float]:
        loss, unigram_loss = values.double().mean(0).tolist()
        return {"loss": loss, "unigram_loss": unigram_loss}

    def examples(self, texts: Texts, draws: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Pick targets and noise with `draws`, random integers [texts, tokens, 1 + noise_words].

        Returns each target's context [texts, targets, dim], its true and noise words [texts, targets,
        1 + noise_words], and its weight [texts, targets]. A text's weights sum to 1, and are 0 at padding.
        """
        ids, lengths = texts.ids, texts.lengths[:, None]
        steps = torch.arange(ids.shape[1], device=ids.device)
        slots = min(ids.shape[1], math.ceil(self.target_fraction * ids.shape[1]) + 1)  # 1 for rounding
        shuffled = draws[..., 0].masked_fill(steps >= lengths, 2**62).argsort(dim=1, stable=True)
        positions = shuffled[:, :slots]
        real = steps[:slots] < self.target_fraction * lengths

        seen = ids.scatter(1, positions, ids.gather(1, positions) * ~real) if self.hide_target else ids
        chunk = self.network(Texts(seen, texts.lengths)).chunk
        windows = F.pad(ids, (_NEIGHBOURS, _NEIGHBOURS)).unfold(1, 2 * _NEIGHBOURS + 1, 1)
        windows = windows.gather(1, positions[..., None].expand(-1, -1, windows.shape[2]))
        left, target, right = windows.split([_NEIGHBOURS, 1, _NEIGHBOURS], dim=2)
        neighbours = self.network.embedding(torch.cat([left, right], dim=2))  # zero beyond the text's ends
        context = (chunk[:, None] + neighbours.sum(2)) / (2 * _NEIGHBOURS + 1)

        words = torch.cat([target, self.nce.noise(draws[:, :slots, 1:])], dim=2)
        return context, words, real / real.sum(1, keepdim=True).clamp(min=1)
