import numpy as np
import pytest
from scipy.sparse import csr_array

from mgcnn.search.blocks import Block, TiledBlock
from mgcnn.search.similarity import Vectors


def vectors(count, width, seed, common=True):
    """Every third text is the one before it again, and the first is empty."""
    rng = np.random.default_rng(seed)
    embeddings = rng.integers(-127, 128, (count, width)).astype(np.float32)
    scales = np.sqrt(0.5 / np.maximum((embeddings**2).sum(axis=1), 1))
    chances = 1 / np.arange(1, 601) if common else np.full(600, 0.005)
    ngrams = 0.3 * rng.random((count, 600), np.float32) * (rng.random((count, 600)) < chances)
    scales[0] = ngrams[0] = 0
    rows = np.arange(count) - (np.arange(count) % 3 == 2)
    return Vectors(embeddings[rows], scales[rows], csr_array(ngrams[rows]))


def in_order(entries, scores):
    order = np.argsort(entries)
    return np.take_along_axis(entries, order, 1), np.take_along_axis(scores, order, 1)


@pytest.mark.parametrize("top", [1, 2, 5, 40, 400])
@pytest.mark.parametrize("width", [0, 7, 384])
@pytest.mark.parametrize(
    ("entries", "queries", "common"), [(1, 1, True), (32, 2, True), (333, 131, True), (300, 9, False)]
)
def test_the_kernel_finds_what_the_definition_does(entries, queries, common, width, top):
    listed, asked = vectors(entries, width, 0, common), vectors(queries, width, 1, common)
    found, scores = in_order(*TiledBlock(listed).best(asked, top))
    expected, expected_scores = in_order(*Block(listed).best(asked, top))
    np.testing.assert_array_equal(found, expected)
    np.testing.assert_allclose(scores, expected_scores, atol=1e-6)


def test_the_largest_embeddings_do_not_overflow():
    embeddings = np.repeat(np.float32([[127], [-127]]), 4096, axis=1)
    texts = Vectors(embeddings, np.full(2, 1 / (127 * 64), np.float32), csr_array((2, 9), dtype=np.float32))
    np.testing.assert_allclose(in_order(*TiledBlock(texts).best(texts, 2))[1], [[1, -1], [-1, 1]], atol=1e-6)
