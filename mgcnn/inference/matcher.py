"""Using a trained model on plain strings."""

import logging
import os
from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
import torch

from mgcnn.errors import InputError
from mgcnn.files.display import counted
from mgcnn.inference import decision
from mgcnn.inference.explanation import Explanation, explain
from mgcnn.inference.folder import SavedModel, load_model
from mgcnn.inference.scorer import Scorer
from mgcnn.nn.network import Network

logger = logging.getLogger(__name__)


class Ranked(NamedTuple):
    """A candidate, with its place in the input."""

    index: int  # type: ignore[assignment]  # hides tuple.index, which nobody would call here
    text: str
    score: float


class Matcher:
    """A trained model. Make one with `Matcher.load`. Several threads may share it."""

    def __init__(self, model: SavedModel, device: str | torch.device = "cpu") -> None:
        if not isinstance(model.network, Network) or model.task is None:
            raise InputError("this is a pretrained encoder, which scores nothing. Train from it with --init.")
        self.task, self.calibration = model.task, model.calibration
        self.texts_cut = 0  # at the token limit, over all calls
        self._device = _usable(device)
        self._network = model.network.to(self._device).eval()
        self._tokenizer = model.tokenizer
        self._scorer = Scorer(self._network, self._tokenizer, self._device)

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], *, device: str | torch.device = "cpu", trust_code: bool = False
    ) -> Self:
        """Open a model folder. With `trust_code`, parts from outside mgcnn that it names are imported."""
        return cls(load_model(folder, trust_code=trust_code), device)

    def score(self, pairs: Iterable[tuple[str, str]]) -> np.ndarray:
        """One number a pair.

        The positive class's probability; with more classes, the predicted one's; or else the ranking score,
        or the similarity on the training file's scale.
        """
        return decision.scores(self.task, self.calibration, self.logits(pairs))

    def predict(self, pairs: Iterable[tuple[str, str]]) -> list[str | int]:
        """A classifier's labels, spelled as in its training file."""
        if not self.task.labels:
            raise InputError(f"a {self.task.kind} model has no labels to predict. Use score or rank.")
        return self._labels(self.logits(pairs))

    def rank(self, query: str, candidates: Iterable[str]) -> list[Ranked]:
        """The candidates, best first. Equal scores keep their order."""
        if self.task.kind == "classes":
            raise InputError("a model of more than two classes has no score to rank by. Use predict.")
        if isinstance(candidates, str):
            raise InputError("the candidates are one string. Pass a list of strings.")
        texts = list(candidates)
        scores = self.score((query, text) for text in texts)
        return [Ranked(i, texts[i], float(scores[i])) for i in np.argsort(-scores, kind="stable").tolist()]

    def explain(self, text_a: str, text_b: str) -> Explanation:
        """Which phrases of one text matched which of the other, and which words were left over."""
        logits = self.logits([(text_a, text_b)])
        score = float(decision.scores(self.task, self.calibration, logits)[0])
        label = self._labels(logits)[0] if self.task.labels else None
        return explain(self._network, self._tokenizer, text_a, text_b, score=score, label=label)

    def logits(self, pairs: Iterable[tuple[str, str]]) -> np.ndarray:
        """The network's uncalibrated outputs, [pairs, outputs]."""
        logits, cut = self._scorer(pairs)
        if cut:
            self.texts_cut += cut
            logger.warning("Cut %s at %d tokens.", counted(cut, "text"), self._tokenizer.max_tokens)
        return logits

    def _labels(self, logits: np.ndarray) -> list[str | int]:
        labels = self.task.labels
        return [labels[index] for index in decision.class_indices(self.task, self.calibration, logits)]


def _usable(device: str | torch.device) -> torch.device:
    try:
        return torch.empty(0, device=device).device
    except (RuntimeError, AssertionError, ImportError) as error:
        reason = str(error).partition("\n")[0][:100]
        raise InputError(f"cannot use the device {str(device)!r} ({reason}). Try cpu or cuda.") from error
