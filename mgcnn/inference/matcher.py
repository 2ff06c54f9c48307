"""Using a trained model on plain strings."""

from __future__ import annotations

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self, cast

import numpy as np

from mgcnn.errors import InputError
from mgcnn.inference import decision
from mgcnn.inference.folder import read_folder, write_folder
from mgcnn.inference.scorer import Scorer
from mgcnn.inference.stored import StoredModel, TorchModel, require_torch

if TYPE_CHECKING:
    import torch

    from mgcnn.inference.explanation import Explanation
    from mgcnn.nn.network import Network


class Ranked(NamedTuple):
    """A candidate, with its place in the input."""

    index: int  # type: ignore[assignment]  # hides tuple.index, which nobody would call here
    text: str
    score: float


class Matcher:
    """A trained model. Make one with `Matcher.load`. Several threads may share it."""

    def __init__(
        self, model: TorchModel | StoredModel, device: str | torch.device = "cpu", *, trust_code: bool = False
    ) -> None:
        network = cast("Network", model.network) if isinstance(model, TorchModel) else None
        stored = model.stored() if isinstance(model, TorchModel) else model
        if "head" not in stored.description or stored.task is None:
            raise InputError("this is a pretrained encoder, which scores nothing. Train from it with --init.")
        self.task, self.calibration = stored.task, stored.calibration
        self.metrics = dict(stored.metrics)  # of the run that trained it
        self._tokenizer = stored.tokenizer
        self._scorer = Scorer(stored, network, str(device), trust_code)

    @classmethod
    def load(
        cls, folder: str | os.PathLike[str], *, device: str | torch.device = "cpu", trust_code: bool = False
    ) -> Self:
        """Open a model folder. With `trust_code`, parts from outside mgcnn that it names are imported."""
        return cls(read_folder(folder), device, trust_code=trust_code)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Write a model folder, whole or not at all, with the present threshold."""
        model = replace(self._scorer.model, calibration=self.calibration, metrics=self.metrics)
        write_folder(model, Path(folder))

    @property
    def threshold(self) -> float:
        """The least score for which a model of two classes predicts the positive one. It can be set."""
        return self.calibration.threshold

    @threshold.setter
    def threshold(self, value: float) -> None:
        self.calibration = decision.with_threshold(self.task, self.calibration, value)

    def score(self, pairs: Iterable[tuple[str, str]]) -> np.ndarray:
        """One number a pair.

        The positive class's probability; with more classes, the predicted one's; or else the ranking score,
        or the similarity on the training file's scale.
        """
        return decision.scores(self.task, self.calibration, self.logits(pairs))

    def predict(self, pairs: Iterable[tuple[str, str]], *, threshold: float | None = None) -> list[str | int]:
        """A classifier's labels, spelled as in its training file. `threshold` holds for this call alone."""
        if not self.task.labels:
            raise InputError(f"a {self.task.kind} model has no labels to predict. Use score or rank.")
        calibration = decision.with_threshold(self.task, self.calibration, threshold)
        return self._labels(calibration, self.logits(pairs))

    def rank(self, query: str, candidates: Iterable[str]) -> list[Ranked]:
        """The candidates, best first. Equal scores keep their order."""
        if self.task.kind == "classes":
            raise InputError("a model of more than two classes has no score to rank by. Use predict.")
        if isinstance(candidates, str):
            raise InputError("the candidates are one string. Pass a list of strings.")
        texts = list(candidates)
        scores = self.score((query, text) for text in texts)
        order, values = np.argsort(-scores, kind="stable").tolist(), scores.tolist()
        return [Ranked(i, texts[i], values[i]) for i in order]

    def explain(self, text_a: str, text_b: str) -> Explanation:
        """Which phrases of one text matched which of the other, and which words were left over."""
        require_torch("explaining a score")
        from mgcnn.inference.explanation import explain

        logits = self.logits([(text_a, text_b)])
        score = float(decision.scores(self.task, self.calibration, logits)[0])
        label = self._labels(self.calibration, logits)[0] if self.task.labels else None
        return explain(self._scorer.network, self._tokenizer, text_a, text_b, score=score, label=label)

    def logits(self, pairs: Iterable[tuple[str, str]]) -> np.ndarray:
        """The network's uncalibrated outputs, [pairs, outputs]."""
        logits = self._scorer(pairs)
        if not np.isfinite(logits).all():
            raise InputError("the model is damaged: its scores are not finite. Train it again.")
        return logits

    def familiarity(self, words: Sequence[str]) -> float:
        """The share of `words` that are tokens whose vectors were trained."""
        text, tokens = self._scorer.model.description["text"], self._tokenizer.encode(words)
        trained = text["vocab_size"] if text.get("transformer") else text["tuned_rows"]
        whole = tokens.ids[tokens.offsets[:-1][tokens.lengths == 1]]
        return int(np.count_nonzero(whole < trained)) / max(len(words), 1)

    def _labels(self, calibration: decision.Calibration, logits: np.ndarray) -> list[str | int]:
        labels = self.task.labels
        return [labels[index] for index in decision.class_indices(self.task, calibration, logits)]
