"""Compiled scoring against the PyTorch definition."""

import numpy as np
import pytest
import torch

from mgcnn import Matcher, nn
from mgcnn.kernels.scoring import compile_network, gpcnn
from mgcnn.nn import fast
from support.models import random_pairs, recommended_parts, shaken, tiny_model

PAIRS = random_pairs(60, longest=12)
PAIRS += [(PAIRS[9][0], b) for _, b in PAIRS[:9]]

MODELS = {
    "paper": {"dim": 50, "pooling": nn.PhrasePooling(20), "head": nn.MFCNN()},
    "grid": {"kind": "classes", "match": nn.IndirectSim(), "pooling": nn.GridPooling(20)},
    "one block": {"encoder": nn.GPCNN(1), "pooling": nn.PhrasePooling(7), "head": nn.MFCNN(1, 11, [4], 3, 9)},
    "four blocks": {
        "dim": 13,
        "encoder": nn.GPCNN(4, 6, 7),
        "pooling": nn.GridPooling(5),
        "head": nn.MFCNN(3),
    },
    "nothing pooled away": {"dim": 3, "encoder": nn.GPCNN(5, 4, 10**12)},
    "width one": {"dim": 1, "encoder": nn.GPCNN(3, 1, 1), "pooling": nn.PhrasePooling(1)},
    "recommended": recommended_parts(dim=128, symmetric=True, pooling=nn.AlignmentPooling(), head=nn.MLP()),
    "association": recommended_parts(dim=13, kind="classes", channels=[nn.ExactMatch(), nn.Association(5)]),
    "words only": recommended_parts(encoder=nn.PhraseSums(1), pooling=nn.AlignmentPooling(9, exact=False)),
    "long phrases": recommended_parts(encoder=nn.PhraseSums(18), pooling=nn.AlignmentPooling(content=False)),
}


@pytest.fixture(scope="module", params=MODELS)
def matcher(request):
    model = tiny_model(**MODELS[request.param])
    assert compile_network(shaken(model.network)) is not None
    return Matcher(model)


def test_it_agrees_with_the_definition(matcher):
    with fast.disabled():
        expected = matcher.logits(PAIRS)
    assert expected.std(axis=0).min() > 1e-3
    np.testing.assert_allclose(matcher.logits(PAIRS), expected, atol=1e-4, rtol=1e-5)


def test_a_score_is_exactly_the_same_alone_in_a_batch_and_on_threads(matcher):
    pairs = [*PAIRS, ("the road " * 400, "rain closed the road " * 300)]
    alone = np.concatenate([matcher.logits([pair]) for pair in pairs])
    threads = torch.get_num_threads()
    torch.set_num_threads(3)
    try:
        together = matcher.logits(pairs * 3)
    finally:
        torch.set_num_threads(threads)
    assert np.isfinite(alone).all() and np.array_equal(together, np.tile(alone, (3, 1)))


@pytest.mark.parametrize("k", [1, 4, 10, 11])
def test_k_max_keeps_the_earlier_of_equal_values(k):
    values = np.random.default_rng(k).integers(4, size=(14, 16)).astype(np.float32)
    kept = np.zeros((k + 1, 16), np.float32)
    gpcnn.k_max(kept.reshape(-1), values.reshape(-1), 11, 16, k)
    earliest_best = np.sort(np.argsort(-values[:11], axis=0, kind="stable")[:k], axis=0)
    assert np.array_equal(kept[:k], np.take_along_axis(values, earliest_best, axis=0))
    assert not kept[k].any()


def test_a_subclass_of_a_part_runs_its_own_code():
    class Doubled(nn.DirectSim):
        def squash(self, raw):
            return 2 * super().squash(raw)

    plain, changed = (Matcher(tiny_model(match=match)).logits(PAIRS) for match in (nn.DirectSim(), Doubled()))
    assert np.abs(plain - changed).max() > 1e-3
