"""Scoring by the PyTorch definition: on any device, and with any parts."""

import numpy as np
import torch

from mgcnn.data.batching import budget_batches
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import Network
from mgcnn.vocabulary.tokenizer import Tokens


@torch.inference_mode()
def logits(network: Network, tokens: Tokens, pairs: np.ndarray) -> np.ndarray:
    """[pairs, outputs], for `pairs` [pairs, 2] of the texts' numbers."""
    device, batches = network.text.embedding.kinds.device, budget_batches(tokens.lengths[pairs])
    parts = []
    for rows in batches:
        # A text that recurs on one side is encoded once.
        (firsts, a_index), (seconds, b_index) = (
            np.unique(side, return_inverse=True) for side in pairs[rows].T
        )
        texts = (Texts.gather(tokens.ids, tokens.offsets, side).to(device) for side in (firsts, seconds))
        a, b = network.encode(next(texts), next(texts), torch.from_numpy(a_index).to(device))
        parts.append(network.compare(a, b.select(torch.from_numpy(b_index).to(device))))
    return torch.cat(parts).cpu().numpy()[np.argsort(np.concatenate(batches))]
