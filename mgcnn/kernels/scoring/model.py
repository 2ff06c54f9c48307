"""What the packed models share."""

from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np

from mgcnn.kernels import native
from mgcnn.kernels.layouts import PackedTexts


class PackedModel(ABC):
    def __init__(self, kernel: str, weights: tuple, outputs: int) -> None:
        self._kernel, self._weights, self._outputs = kernel, weights, outputs
        self.idioms: tuple | None = None

    @abstractmethod
    def memory(self, pairs: int, texts: int, longest: int) -> tuple: ...

    def bind(self, texts: PackedTexts, pairs: np.ndarray, longest: int) -> Callable[[], np.ndarray]:
        """A call that gives the logits [pairs, outputs] of `pairs` [pairs, 2] of the texts' numbers."""
        steps, logits = [], np.empty((len(pairs), self._outputs), np.float32)
        if self.idioms:
            marked = PackedTexts(np.empty_like(texts.ids), texts.spans)
            steps, texts = [native.bind("scoring.whole.mark_idioms", marked.ids, self.idioms, texts)], marked
        memory = self.memory(len(pairs), len(texts.spans), longest)
        steps.append(native.bind(self._kernel, logits, self._weights, texts, pairs, memory))

        def run() -> np.ndarray:
            for step in steps:
                step()
            return logits.copy()

        return run
