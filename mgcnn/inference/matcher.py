"""Scoring text with a trained model."""

import logging
import os
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import torch

from mgcnn.errors import InputError
from mgcnn.inference import decision
from mgcnn.inference.folder import SavedModel, load_model
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network

logger = logging.getLogger(__name__)

_CHUNK_PAIRS = 4096


class Ranked(NamedTuple):
    index: int  # type: ignore[assignment]  # the candidate's place in the input
    text: str
    score: float


class Matcher:
    """A trained model that takes plain strings."""

    def __init__(self, model: SavedModel, device: str | torch.device = "cpu") -> None:
        if not isinstance(model.network, Network) or model.task is None:
            raise InputError("this is a pretrained encoder, which scores nothing. Train from it with --init.")
        self.task, self.calibration = model.task, model.calibration
        self.texts_cut = 0
        self._device = torch.device(device)
        self._network = model.network.to(self._device).eval()
        self._tokenizer = model.tokenizer

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], *, device: str | torch.device = "cpu", trust_code: bool = False
    ) -> Self:
        return cls(load_model(folder, trust_code=trust_code), device)

    def score(self, pairs: Iterable[tuple[str, str]]) -> np.ndarray:
        return decision.scores(self.task, self.calibration, self.logits(pairs))

    def predict(self, pairs: Iterable[tuple[str, str]]) -> list[str | int]:
        indices = decision.class_indices(self.task, self.calibration, self.logits(pairs))
        return [self.task.label(index) for index in indices.tolist()]

    def rank(self, query: str, candidates: Iterable[str]) -> list[Ranked]:
        texts = list(candidates)
        scores = self.score([(query, text) for text in texts])
        return [Ranked(i, texts[i], float(scores[i])) for i in np.argsort(-scores, kind="stable").tolist()]

    @torch.inference_mode()
    def logits(self, pairs: Iterable[tuple[str, str]]) -> np.ndarray:
        pairs = list(pairs)
        a, b = (self._tokenizer.encode([pair[side] for pair in pairs]) for side in (0, 1))
        if a.cut + b.cut:
            self.texts_cut += a.cut + b.cut
            logger.warning("%d texts were cut at %d tokens.", a.cut + b.cut, self._tokenizer.max_tokens)
        result = np.empty((len(pairs), self.task.outputs), np.float32)
        order = np.lexsort((b.lengths, a.lengths // 6))
        for start in range(0, len(order), 64):
            rows = order[start : start + 64]
            sides = (Texts.gather(side.ids, side.offsets, rows).to(self._device) for side in (a, b))
            result[rows] = self._network(*sides).cpu().numpy()
        return result
