"""The seam: each kernel stands in for one step, and a user's own part displaces no other."""

import pytest
import torch

from mgcnn import acceleration, nn
from mgcnn.nn import fast
from mgcnn.nn.batch import Texts
from mgcnn.nn.dropout import dropout
from support.models import random_texts, recommended_parts, shaken, tiny_network

A, B = random_texts([0, 5, 17, 9], seed=1), random_texts([6, 1, 14, 3], seed=2)


class OwnChannel(nn.SentenceVectors):
    pass


class OwnEncoder(nn.GPCNN):
    pass


class OwnMatch(nn.Cosine):
    def squash(self, raw):
        return raw.tanh()


def steps_run_by_kernels(network, monkeypatch):
    steps = set()

    def watched(step, kernel):
        def run(*arguments):
            result = kernel(*arguments)
            if result is not NotImplemented:
                steps.add(step.__name__)
            return result

        return run

    kernels = {step: watched(step, kernel) for step, kernel in acceleration.KERNELS.items()}
    monkeypatch.setattr(acceleration, "KERNELS", kernels)
    logits = network(A, B)
    with fast.disabled():
        torch.testing.assert_close(logits, network(A, B), atol=1e-4, rtol=0)
    return steps - {"dropout", "look_up"}


@pytest.mark.parametrize(
    ("parts", "steps"),
    [
        ({}, "encode_pairs pool_matches convolve_and_pool"),
        (
            {"match": OwnMatch(), "channels": [OwnChannel()]},
            "encode_pairs phrase_pool_matches convolve_and_pool",
        ),
        ({"encoder": OwnEncoder()}, "pool_matches convolve_and_pool"),
        (recommended_parts(), "encode_pairs pool_matches overlaps"),
        (recommended_parts(channels=[OwnChannel()]), "encode_pairs pool_matches"),
        (recommended_parts(match=OwnMatch()), "encode_pairs best_matches longest_runs overlaps"),
    ],
)
def test_an_own_part_costs_the_speed_of_that_part_alone(parts, steps, monkeypatch):
    assert steps_run_by_kernels(shaken(tiny_network(**parts)), monkeypatch) == set(steps.split())


def test_no_kernel_runs_when_they_are_disabled(monkeypatch):
    network = tiny_network(**recommended_parts())
    with fast.disabled():
        assert steps_run_by_kernels(network, monkeypatch) == set()


def test_dropouts_gradient_has_the_same_holes_and_each_call_has_others():
    tiny_network()
    values = torch.ones(50, 99, requires_grad=True)
    first, second = dropout(values, 0.5, True), dropout(values, 0.5, True)
    assert torch.equal(torch.autograd.grad(first.sum(), values)[0], first)
    assert (first == second).float().mean() == pytest.approx(0.5, abs=0.03)


def test_a_repeated_word_has_its_own_dropout_in_gpcnn():
    text = tiny_network(dim=32).text.train()
    text.dropout = 0.5
    words = text(Texts(torch.full((1, 9), 7), torch.tensor([9]))).words[0]
    assert len(words.unique(dim=0)) == 9


@pytest.mark.parametrize("parts", [dict, recommended_parts])
@pytest.mark.parametrize("token", [-1, 10**6])
def test_a_token_outside_the_vocabulary_is_an_error(parts, token):
    with pytest.raises(IndexError):
        tiny_network(**parts())(Texts(torch.tensor([[3, token]]), torch.tensor([2])), random_texts([4]))


@pytest.mark.parametrize("parts", [dict, recommended_parts])
def test_unequal_numbers_of_texts_are_an_error(parts):
    with pytest.raises(RuntimeError):
        tiny_network(**parts())(A, random_texts([4, 5]))
