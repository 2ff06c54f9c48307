"""The seam: each kernel stands in for one step, and a user's own part displaces no other."""

import pytest
import torch

from mgcnn import acceleration, nn
from mgcnn.kernels.training import operators
from mgcnn.nn import fast
from mgcnn.nn.convolution import Convolution
from mgcnn.nn.encoders import gpcnn
from support.models import random_texts, recommended_parts, shaken, tiny_network

A, B = random_texts([0, 5, 17, 9], seed=1), random_texts([6, 1, 14, 3], seed=2)


class OwnChannel(nn.SentenceVectors):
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
    return steps - {"dropout"}


@pytest.mark.parametrize(
    ("parts", "steps"),
    [
        ({}, "with_half_square convolve k_max phrase_pool_matches convolve_and_pool"),
        (
            {"match": OwnMatch(), "channels": [OwnChannel()]},
            "convolve k_max phrase_pool_matches convolve_and_pool",
        ),
        (recommended_parts(), "encode_pairs pool_matches longest_runs"),
        (recommended_parts(channels=[OwnChannel()]), "encode_pairs pool_matches"),
        (recommended_parts(match=OwnMatch()), "encode_pairs best_matches longest_runs"),
    ],
)
def test_an_own_part_costs_the_speed_of_that_part_alone(parts, steps, monkeypatch):
    assert steps_run_by_kernels(shaken(tiny_network(**parts)), monkeypatch) == set(steps.split())


def test_no_kernel_runs_when_they_are_disabled(monkeypatch):
    network = tiny_network(**recommended_parts())
    with fast.disabled():
        assert steps_run_by_kernels(network, monkeypatch) == set()


@pytest.mark.parametrize(("dim", "width", "distinct"), [(50, 5, 7), (50, 5, 500), (1, 1, 2), (9, 3, 4)])
def test_the_convolution_agrees_whether_or_not_words_repeat(dim, width, distinct):
    torch.manual_seed(0)
    convolution = Convolution(dim, width, before=width - 1, after=width - 1)
    words = torch.randn(distinct, dim)[torch.randint(distinct, (6, 21))].requires_grad_()
    results = []
    for convolve in (operators.convolve, gpcnn.convolve.__wrapped__):
        out = convolve(words, convolution)
        results.append([out, *torch.autograd.grad(out.sin().sum(), [words, *convolution.parameters()])])
    torch.testing.assert_close(*results, atol=1e-3, rtol=1e-4)
