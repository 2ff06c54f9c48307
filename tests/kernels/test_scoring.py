"""Compiled scoring against the PyTorch definition."""

import itertools
import math
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

from mgcnn import Matcher, nn
from mgcnn.kernels import arrays, constants
from mgcnn.kernels.scoring import pack_network
from mgcnn.nn import association, embedding, exact, fast, match, network
from support.models import random_pairs, recommended_parts, shaken, some_idioms, tiny_model

PAIRS = random_pairs(60, longest=12)
PAIRS += [(PAIRS[9][0], b) for _, b in PAIRS[:9]] + [(a, PAIRS[12][1]) for a, _ in PAIRS[:9]]
PAIRS += [(a, a.upper()) for a, _ in PAIRS[10:14]]
PAIRS += [("the mountain road", "the mounatin road"), ("every morning", "every mornin")]

MODELS = {
    "paper": {"dim": 50, "pooling": nn.PhrasePooling(20), "head": nn.MFCNN()},
    "grid": {"kind": "classes", "match": nn.IndirectSim(), "pooling": nn.GridPooling(20)},
    "both orders": {"symmetric": True, "idioms": some_idioms()},
    "both orders of a grid": {"symmetric": True, "pooling": nn.GridPooling(5)},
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
    "prior and copies": recommended_parts(prior=8.0, copies_match=True, channels=[]),
    "typos": recommended_parts(typos_match=True, copies_match=True),
    "idioms": recommended_parts(
        idioms=some_idioms(), typos_match=True, channels=[nn.ExactMatch(), nn.Association(5)]
    ),
    "channels swapped": recommended_parts(symmetric=True, channels=[nn.Association(9), nn.ExactMatch()]),
    "words only": recommended_parts(encoder=nn.PhraseSums(1), pooling=nn.AlignmentPooling(9, exact=False)),
    "long phrases": recommended_parts(encoder=nn.PhraseSums(18), pooling=nn.AlignmentPooling(content=False)),
}


@pytest.fixture(scope="module", params=MODELS)
def matcher(request):
    model = tiny_model(**MODELS[request.param])
    shaken(model.network)
    assert covered(model.stored())
    return Matcher(model)


def covered(stored):
    return pack_network(stored.description, stored.weights) is not None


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


def test_one_pair_after_another_gets_what_a_batch_gets_whatever_came_before(matcher):
    texts = ["", "the road", "a " * 128, "a " * 129, "café 猫", "x" * 70, "road " * 300, "é " * 40, "rain"]
    pairs = list(itertools.product(texts, repeat=2))
    with ThreadPoolExecutor(3) as pool:
        alone = list(pool.map(lambda pair: matcher.logits([pair]), pairs))
    assert np.array_equal(np.concatenate(alone), matcher.logits(pairs))


def test_the_kernels_stay_inside_their_memory_and_ignore_what_it_held(matcher, monkeypatch):
    lengths = [*range(18), 23, 24, 25, 64]
    pairs = [("a " * a, "b " * b) for a in lengths for b in (0, a // 2, a)]
    expected, margin, blocks = matcher.logits(pairs), 1024, []

    def fenced(*shape):
        blocks.append(np.full(math.prod(shape) + 2 * margin, np.nan, np.float32))
        blocks[-1][-margin:] = blocks[-1][:margin] = 12345
        return blocks[-1][margin:-margin].reshape(shape)

    monkeypatch.setattr(
        "mgcnn.inference.one_pair._MOST_CHARACTERS", -1
    )  # so that no call reuses roomier memory
    original = arrays.empty
    for name, module in list(sys.modules.items()):
        if name.startswith("mgcnn.kernels") and getattr(module, "empty", None) is original:
            monkeypatch.setattr(module, "empty", fenced)
    for pair, logits in zip(pairs, expected, strict=True):
        assert np.array_equal(matcher.logits([pair])[0], logits)
        assert blocks and all(
            (block[:margin] == 12345).all() and (block[-margin:] == 12345).all() for block in blocks
        )
        blocks.clear()


def test_k_max_keeps_the_earlier_of_equal_values():
    model = tiny_model(encoder=nn.GPCNN(3, 2, 1))
    shaken(model.network)
    with torch.no_grad():  # most values saturate, and so are equal
        model.network.text.encoder.convolutions[0].weight.mul_(1e4)
    with fast.disabled():
        expected = Matcher(model).logits(PAIRS)
    np.testing.assert_allclose(Matcher(model).logits(PAIRS), expected, atol=1e-3)


def test_the_constants_are_those_of_the_definitions():
    defined = vars(association) | vars(embedding) | vars(exact) | vars(match) | vars(network)
    defined["LONGEST_IDIOM"] = nn.idioms.LONGEST_IDIOM
    defined["OVERLAP_FEATURES"] = nn.ExactMatch().build(8)
    repeated = {name: value for name, value in vars(constants).items() if name.isupper()}
    assert repeated == {name: defined[name] for name in repeated}


@pytest.mark.parametrize("parts", [dict, recommended_parts, lambda: {"idioms": some_idioms()}])
@pytest.mark.parametrize(
    "change",
    [
        lambda stored: stored.description.update(a_later_setting=1),
        lambda stored: stored.description["head"]["init_args"].update(hidden=7),
        lambda stored: stored.description["pooling"]["init_args"].update(a_later_setting=1),
        lambda stored: stored.weights.update(a_later_weight=np.zeros(1)),
        lambda stored: stored.weights.update({"text.embedding.start": np.zeros((5, 8))}),
    ],
)
def test_no_kernel_takes_a_network_that_it_knows_only_in_part(parts, change):
    stored = tiny_model(**parts()).stored()
    assert covered(stored)
    change(stored)
    assert not covered(stored)


def test_a_subclass_of_a_part_runs_its_own_code():
    class Doubled(nn.DirectSim):
        def squash(self, raw):
            return 2 * super().squash(raw)

    plain, changed = (Matcher(tiny_model(match=match)).logits(PAIRS) for match in (nn.DirectSim(), Doubled()))
    assert np.abs(plain - changed).max() > 1e-3
