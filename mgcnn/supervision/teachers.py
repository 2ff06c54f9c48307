"""Larger models that can label pairs: a model folder, or a Hugging Face cross-encoder."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch

from mgcnn.data.batching import budget_batches
from mgcnn.devices import usable_device
from mgcnn.errors import InputError
from mgcnn.files.display import counted
from mgcnn.inference.decision import Calibration
from mgcnn.inference.folder import CONFIG
from mgcnn.inference.matcher import Matcher
from mgcnn.progress import progress_bar
from mgcnn.supervision.caching import cached_array
from mgcnn.task import TaskKind
from mgcnn.vocabulary.model_files import model_fingerprint
from mgcnn.vocabulary.transformer import load_pretrained, token_limit

log = logging.getLogger(__name__)

Pair = tuple[str, str]

_CACHE_VERSION = 1
_CHUNK_PAIRS = 1024


class Teacher(ABC):
    outputs: list[str]  # the names of the logits, or one name if there is a single score

    def __init__(self, name: str) -> None:
        self.name, self._fingerprint = name, model_fingerprint(name, setting="--teacher")

    def logits(self, pairs: Sequence[Pair]) -> np.ndarray:
        """[pairs, outputs]. They are computed once, and then read from the cache."""

        def compute() -> np.ndarray:
            parts = [np.empty((0, len(self.outputs)), dtype=np.float32)]
            with progress_bar("Teacher", len(pairs), "pairs") as progress:
                for start in range(0, len(pairs), _CHUNK_PAIRS):
                    parts.append(self._run(pairs[start : start + _CHUNK_PAIRS]))
                    progress.update(len(parts[-1]))
            if not np.isfinite(logits := np.concatenate(parts)).all():
                raise InputError(f"--teacher {self.name} gives scores that are not finite. Choose another.")
            return logits

        return cached_array("teacher", (_CACHE_VERSION, self._fingerprint, pairs), compute)

    def own_calibration(self, kind: TaskKind) -> Calibration | None:
        """What turns the logits into targets for a task of this kind, if the teacher knows."""
        return None

    @abstractmethod
    def _run(self, pairs: Sequence[Pair]) -> np.ndarray: ...


class ModelFolder(Teacher):
    def __init__(self, name: str, trust_code: bool, device: str) -> None:
        super().__init__(name)
        self._matcher = Matcher.load(name, device=device, trust_code=trust_code)
        task = self._matcher.task
        self.outputs = list(task.classes) if task.kind == "classes" else ["score"]

    def own_calibration(self, kind: TaskKind) -> Calibration | None:
        return self._matcher.calibration if self._matcher.task.kind == kind else None

    def _run(self, pairs: Sequence[Pair]) -> np.ndarray:
        return self._matcher.logits(pairs)


class CrossEncoder(Teacher):
    def __init__(self, name: str, device: str) -> None:
        super().__init__(name)
        self._device = usable_device(device)
        model, self._tokenizer = load_pretrained(
            name, "AutoModelForSequenceClassification", setting="--teacher"
        )
        self._model, self._limit = model.to(self._device), token_limit(model, self._tokenizer)
        names = model.config.id2label
        self.outputs = [names[index].removeprefix("LABEL_") for index in sorted(names)]

    @torch.inference_mode()
    def _run(self, pairs: Sequence[Pair]) -> np.ndarray:
        sides = (
            [text.encode(errors="replace").decode() for text in side] for side in zip(*pairs, strict=True)
        )
        encoded = self._tokenizer(*sides, truncation=True, max_length=self._limit)
        lengths = np.array([len(ids) for ids in encoded["input_ids"]])
        if cut := int(np.count_nonzero(lengths == self._limit)):
            log.warning("The teacher reads only %d tokens of %s.", self._limit, counted(cut, "pair"))
        logits = np.empty((len(pairs), len(self.outputs)), dtype=np.float32)
        for rows in budget_batches(lengths):
            chosen = {key: [values[row] for row in rows] for key, values in encoded.items()}
            batch = self._tokenizer.pad(chosen, return_tensors="pt").to(self._device)
            logits[rows] = self._model(**batch).logits.float().cpu().numpy()
        return logits


def load_teacher(name: str, trust_code: bool = False, device: str = "cpu") -> Teacher:
    config = Path(name).expanduser() / CONFIG
    is_ours = config.is_file() and b'"mgcnn_version"' in config.read_bytes()
    return ModelFolder(name, trust_code, device) if is_ours else CrossEncoder(name, device)
