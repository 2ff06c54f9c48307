"""Which of a transformer's two similarities the prior starts from."""

import numpy as np
import torch
from torch.nn import functional as F

from mgcnn.data.batching import budget_batches
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import TextEncoder
from mgcnn.vocabulary.tokenizer import Tokenizer

_SAMPLE_PAIRS = 500


@torch.no_grad()
def choose_prior(
    text: TextEncoder, tokenizer: Tokenizer, pairs: list[tuple[str, str]], targets: np.ndarray, device: str
) -> None:
    """Keep the transformer's own embeddings, unless the labels clearly follow the encoder's vectors better.

    The former know what a text is about, and the latter, which mix in earlier layers, how it is worded.
    """
    if not (text.transformer and text.embedding.pooling):
        return
    rows = np.random.default_rng(0).permutation(len(pairs))[:_SAMPLE_PAIRS]
    sides = [tokenizer.encode([pairs[row][side] for row in rows]) for side in (0, 1)]
    cosines, was_training = np.empty((2, len(rows))), text.training
    text.to(device).eval()
    for batch in budget_batches(np.stack([side.lengths for side in sides], axis=1)):
        a, b = (text(text.embedding.read(Texts.gather(s.ids, s.offsets, batch).to(device))) for s in sides)
        both = torch.stack([a.embedding, a.chunk]), torch.stack([b.embedding, b.chunk])
        cosines[:, batch] = F.cosine_similarity(*both, dim=2).cpu().numpy()
    text.cpu().train(was_training)
    own, mixed, target = ((x - x.mean()) / (x.std() + 1e-9) for x in (*cosines, targets[rows]))
    gains = (mixed - own) * target  # their mean is the gain in correlation
    if gains.mean() > gains.std() / len(gains) ** 0.5:
        text.embedding.pooling = text.transformer["pooling"] = None
