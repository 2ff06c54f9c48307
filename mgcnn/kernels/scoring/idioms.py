"""`Idioms` as more rows of the token tables, so that the models' kernels need not know of them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from mgcnn.kernels.constants import LONGEST_IDIOM
from mgcnn.kernels.scoring.model import PackedModel
from mgcnn.kernels.scoring.weights import Weights, network_settings, require


def pack_idioms(
    family: Callable[..., PackedModel], description: dict[str, Any], weights: Weights
) -> PackedModel:
    """A model of `family`, in which each token of each idiom has a row after those of the vocabulary."""
    network = dict(description)
    require(type(idioms := network.pop("idioms")) is int and idioms > 0)
    text = network_settings(network)["text"]
    size = text["vocab_size"]
    tokens = weights.take("text.idioms.tokens", idioms, LONGEST_IDIOM).astype(np.int64)
    require(tokens.min() >= 0 and tokens[:, 1:].all() and tokens.max() < size)
    added = weights.take("text.idioms.vectors", idioms, text["dim"]).repeat(LONGEST_IDIOM, axis=0)
    weights.copy_tokens(text, tokens.ravel(), added)
    model = family(network | {"text": text | {"vocab_size": size + tokens.size}}, weights)
    keys = tokens @ size ** np.arange(LONGEST_IDIOM)[::-1]
    can_end = np.bincount(tokens[:, -1], minlength=size).clip(0, 1)
    model.idioms = keys, can_end
    return model
