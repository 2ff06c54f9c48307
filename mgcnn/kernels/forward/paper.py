"""The paper's model up to its head."""

import numpy as np

from mgcnn.kernels.forward.gpcnn import encode
from mgcnn.kernels.forward.pooling import match_and_pool
from mgcnn.kernels.forward.words import text_ids
from mgcnn.kernels.jit import routine
from mgcnn.kernels.layouts import GpcnnWeights, MatchWeights, PackedTexts
from mgcnn.kernels.linear import product


@routine
def pool_matches(
    out: np.ndarray,
    model: GpcnnWeights,
    match: MatchWeights,
    texts: PackedTexts,
    pairs: np.ndarray,
    memory: tuple,
) -> None:
    """Fill `out` with each pair's pooled raw matches. A text that stays, on either side, is encoded once."""
    encoder, matrix, sources, counts, cells = memory
    transform, stride = match.transform, model.biases.shape[1]
    rows = columns = 0
    for pair in range(len(pairs)):
        a, b = text_ids(texts, pairs[pair, 0]), text_ids(texts, pairs[pair, 1])
        if pair == 0 or pairs[pair, 0] != pairs[pair - 1, 0]:
            phrases = matrix.a if match.gaussian else matrix.transposed
            rows = encode(phrases, sources, counts, model, a, encoder)
            if not match.gaussian:
                product(matrix.a, phrases, rows, stride, transform, transform.shape, encoder.zeros, 0)
        if pair == 0 or pairs[pair, 1] != pairs[pair - 1, 1]:
            columns = encode(matrix.b, sources, counts, model, b, encoder)
        match_and_pool(out[pair], cells, match, matrix, rows, columns)
