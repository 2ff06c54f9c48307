"""`Idioms` as more rows of the token tables, so that no kernel needs to know of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mgcnn.kernels.layouts import PackedTexts
from mgcnn.kernels.scoring.weights import Weights, network_settings, require
from mgcnn.vocabulary.idioms import LONGEST_IDIOM, IdiomFinder


class IdiomModel:
    """A model of `family`, in which each token of each idiom has a row after those of the vocabulary."""

    def __init__(self, family: Callable[..., Any], description: dict[str, Any], weights: Weights) -> None:
        network = dict(description)
        require(type(idioms := network.pop("idioms")) is int and idioms > 0)
        text = network_settings(network)["text"]
        size = text["vocab_size"]
        tokens = weights.take("text.idioms.tokens", idioms, LONGEST_IDIOM).astype(np.int64)
        require(tokens.min() >= 0 and tokens[:, 1:].all() and tokens.max() < size)
        added = weights.take("text.idioms.vectors", idioms, text["dim"]).repeat(LONGEST_IDIOM, axis=0)
        weights.copy_tokens(text, tokens.ravel(), added)
        self._model = family(network | {"text": text | {"vocab_size": size + tokens.size}}, weights)
        self._finder = IdiomFinder(tokens, size)

    def logits(self, texts: PackedTexts, pairs: np.ndarray) -> np.ndarray:
        return self._model.logits(texts._replace(ids=self._finder.mark(*texts)), pairs)
