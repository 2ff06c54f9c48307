"""The training kernels on seeded odd sizes, with each of their arrays beside a page that can't be touched."""

import ctypes
import mmap
import random
import sys

import numpy as np
import pytest
import torch

from mgcnn import nn
from mgcnn.kernels import compiler, native
from mgcnn.kernels.training import attach
from mgcnn.nn import fast
from mgcnn.nn.embedding import TokenEmbedding
from support.models import random_texts, shaken, tiny_network

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs mprotect")


def fenced(array, at_end):
    """A copy that ends just before such a page, or starts just after one."""
    page = mmap.PAGESIZE
    size = -(-array.nbytes // page) * page + 2 * page
    memory = np.frombuffer(mmap.mmap(-1, size), np.uint8)
    for fence in (0, size - page):
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(memory.ctypes.data + fence), page, 0) == 0
    start = size - page - array.nbytes if at_end else page
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def stands_alone(*arguments, object_code=compiler.object_code):
    code = object_code(*arguments)
    assert code or sys.platform != "linux", "this kernel would be compiled again in every process"
    return code


@pytest.fixture(params=["end", "start"])
def fences(request, monkeypatch):
    """A read or write out of bounds ends the process."""
    calls, call = [], native.call

    def guarded(kernel, *arguments):
        copies = []

        def move(value):
            if isinstance(value, np.ndarray):
                copies.append((value, fenced(value, request.param == "end")))
                return copies[-1][1]
            make = getattr(value, "_make", tuple)
            return make(map(move, value)) if isinstance(value, tuple) else value

        call(kernel, *map(move, arguments))
        for original, copy in copies:
            original[...] = copy
        calls.append(kernel)

    monkeypatch.setattr(native, "call", guarded)
    monkeypatch.setattr(compiler, "object_code", stands_alone)
    yield
    assert calls


def paper(rng):
    return {
        "encoder": nn.GPCNN(rng.randint(1, 4), rng.randint(1, 6), rng.randint(1, 9)),
        "match": rng.choice([nn.DirectSim(beta=20), nn.IndirectSim()]),
        "pooling": rng.choice([nn.GridPooling, nn.PhrasePooling])(rng.choice([3, 8, 13])),
        "channels": [nn.Association(rng.choice([1, 4, 5]))],
        "head": nn.MFCNN(2, rng.choice([1, 8, 9]), [rng.randint(3, 5), 3], rng.randint(1, 3), 4),
    }


def fused(rng):
    return paper(rng) | {"match": nn.DirectSim(beta=20), "channels": [], "symmetric": rng.random() < 0.5}


def recommended(rng):
    return {
        "encoder": nn.PhraseSums(rng.choice([1, 2, 3, 4, 6, 11])),
        "match": nn.Cosine(),
        "pooling": nn.AlignmentPooling(rng.choice([1, 8, 13]), rng.random() < 0.7, rng.random() < 0.7),
        "channels": [nn.ExactMatch(), nn.Association(rng.choice([1, 4, 5]))],
        "head": nn.MLP(4),
    }


def random_case(parts, seed):
    rng = random.Random(seed)
    network = shaken(tiny_network(dim=rng.choice([3, 7, 8, 9, 33, 50]), **parts(rng)))
    pairs, sides = rng.randint(1, 4), []
    for side in range(2):
        longest = rng.choice([1, 7, 8, 9, 16, 70])
        texts = random_texts([longest, *(rng.randint(0, longest) for _ in range(pairs - 1))], seed + side)
        if parts is not recommended:  # no token twice: rounding would decide between equal windows
            distinct = torch.stack([torch.randperm(280)[:longest] + 1 for _ in range(pairs)])
            texts.ids = distinct * (texts.ids > 0)
        sides.append(texts)
    return network, sides


def logits_and_gradients(network, sides):
    logits, trained = network(*sides), [weight for weight in network.parameters() if weight.requires_grad]
    return logits, torch.autograd.grad(logits.sin().sum(), trained)


@pytest.mark.parametrize("seed", range(20))
@pytest.mark.parametrize("parts", [paper, fused, recommended])
def test_kernels_agree_with_the_definitions_and_stay_within_their_arrays(parts, seed, fences):
    network, sides = random_case(parts, seed)
    network.text.embedding.requires_grad_(seed % 3 > 0)  # fixed word vectors take a shorter way
    quick = logits_and_gradients(network, sides)
    with fast.disabled():
        torch.testing.assert_close(quick, logits_and_gradients(network, sides), atol=2e-4, rtol=1e-3)


@pytest.mark.parametrize("ids", [7, [0, 3, 4, 9, 3], [[9, 0], [1, 1], [4, 3]]])
def test_tuned_and_fixed_tokens_are_looked_up_exactly_as_defined(ids, fences):
    embedding = TokenEmbedding(vocab_size=10, tuned_rows=4, dim=11)
    torch.nn.init.normal_(embedding.delta)

    def vectors_and_gradient():
        vectors = embedding(torch.tensor(ids))
        return vectors, torch.autograd.grad(vectors.square().sum(), embedding.delta)

    attach()
    quick = vectors_and_gradient()
    with fast.disabled():
        torch.testing.assert_close(quick, vectors_and_gradient(), atol=0, rtol=0)


@pytest.mark.parametrize("poison", [torch.nan, torch.inf])
@pytest.mark.parametrize("parts", [paper, fused, recommended])
def test_weights_that_have_diverged_show_in_the_gradients_and_do_no_other_harm(parts, poison, fences):
    network, sides = random_case(parts, 3)
    with torch.no_grad():
        network.text.embedding.start[1::2] = poison
    _, gradients = logits_and_gradients(network, sides)
    assert not all(gradient.isfinite().all() for gradient in gradients)
