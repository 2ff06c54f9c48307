"""What the packed models share."""

import threading
from abc import ABC, abstractmethod

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.layouts import PackedTexts

_SHORT = 128  # tokens


class PackedModel(ABC):
    def __init__(self, kernel: str, weights: tuple, outputs: int) -> None:
        self._kernel, self._weights, self._outputs = kernel, native.Shared(weights), outputs
        self._thread = threading.local()
        self.idioms: native.Shared | None = None

    @abstractmethod
    def memory(self, pairs: int, texts: int, longest: int) -> tuple: ...

    def logits(self, texts: PackedTexts, pairs: np.ndarray) -> np.ndarray:
        """[pairs, outputs], for `pairs` [pairs, 2] of the texts' numbers."""
        if self.idioms:
            native.call("scoring.whole.mark_idioms", marked := texts.ids.copy(), self.idioms, texts)
            texts = PackedTexts(marked, texts.spans)
        if len(pairs) == 1 and max([end - start for start, end in texts.spans.tolist()]) <= _SHORT:
            kept = vars(self._thread)  # a server asks for one pair after another
            memory = kept.get("memory") or kept.setdefault("memory", native.Shared(self.memory(1, 2, _SHORT)))
        else:
            memory = self.memory(len(pairs), len(texts.spans), texts.longest())
        logits = np.empty((len(pairs), self._outputs), np.float32)
        native.call(self._kernel, logits, self._weights, texts, pairs, memory)
        return logits
