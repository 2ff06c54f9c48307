"""The CPU's fast way to score: whole models as Numba kernels, tested against their PyTorch definitions."""

from collections.abc import Callable

import numpy as np
import torch

from mgcnn.kernels.scoring import alignment, paper
from mgcnn.nn.network import Network
from mgcnn.vocabulary.tokenizer import Tokens


def compile_network(network: Network) -> Callable[[Tokens, np.ndarray], np.ndarray] | None:
    """From tokens and [pairs, 2] numbers of texts to logits; None for parts that have no kernel."""
    family = next((family for family in (alignment, paper) if family.covers(network)), None)
    if family is None:
        return None
    with torch.no_grad(), torch.autocast("cpu", enabled=False):
        weights = family.pack(network)

    def logits(tokens: Tokens, pairs: np.ndarray) -> np.ndarray:
        out = np.empty((len(pairs), network.outputs), np.float32)
        family.logits(weights, tokens.ids, tokens.offsets, pairs, out)
        return out

    return logits
