"""The seam: each kernel stands in for one step, and a user's own part displaces no other."""

import subprocess
import sys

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
    return steps


@pytest.mark.parametrize(
    ("parts", "steps"),
    [
        ({}, "pair_logits convolve_and_pool"),
        ({"channels": [OwnChannel()]}, "encode_pairs pool_matches convolve_and_pool"),
        (
            {"match": OwnMatch(), "channels": [OwnChannel()]},
            "encode_pairs phrase_pool_matches convolve_and_pool",
        ),
        ({"encoder": OwnEncoder()}, "pool_matches convolve_and_pool"),
        (recommended_parts(), "encode_pairs pool_matches overlaps"),
        (recommended_parts(channels=[OwnChannel()]), "encode_pairs pool_matches"),
        (recommended_parts(match=OwnMatch()), "encode_pairs"),
    ],
)
def test_an_own_part_costs_the_speed_of_that_part_alone(parts, steps, monkeypatch):
    expected = {"dropout", "look_up", *steps.split()}
    assert steps_run_by_kernels(shaken(tiny_network(**parts)), monkeypatch) == expected


@pytest.mark.parametrize(
    ("settings", "is_fused"),
    [
        ({"symmetric": True, "pooling": nn.PhrasePooling(6)}, True),
        ({"symmetric": True, "pooling": nn.GridPooling(5)}, True),
        ({"symmetric": True, "pooling": nn.PhrasePooling(5)}, False),
        ({"idioms": [(5, 6)]}, True),
        ({"prior": 2.0}, False),
        ({"copies_match": True}, False),
        ({"typos_match": True}, False),
        ({"granularities": "same"}, False),
    ],
)
def test_the_papers_model_is_fused_unless_a_setting_needs_its_phrases(settings, is_fused, monkeypatch):
    network = shaken(tiny_network(match=nn.DirectSim(beta=20), **settings))
    assert ("pair_logits" in steps_run_by_kernels(network, monkeypatch)) == is_fused


def test_no_kernel_runs_when_they_are_disabled(monkeypatch):
    network = tiny_network(**recommended_parts())
    with fast.disabled():
        assert steps_run_by_kernels(network, monkeypatch) == set()


def test_importing_the_parts_is_enough_to_disable_the_kernels():
    subprocess.run([sys.executable, "-c", "import mgcnn.nn\nwith mgcnn.nn.fast.disabled(): pass"], check=True)


def test_exact_matches_found_for_one_partner_are_not_given_to_another():
    network = tiny_network(**recommended_parts())
    (exact,), (first, second) = network.channels, network.encode(A, B)
    network.compare(first, second)
    found = exact(first, first)
    with fast.disabled():
        torch.testing.assert_close(found, exact(first, first))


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


class ChangesInPlace(nn.SentenceVectors):
    def forward(self, a, b):
        words = a.words.view(-1, a.words.shape[2]).relu_().sum()
        b.vectors.mul_(2)
        return super().forward(a, b) + words / 100


class FlattensByView(nn.MLP):
    def forward(self, pooled, extra):
        return super().forward(pooled.view(len(pooled), -1), extra)


@pytest.mark.parametrize(
    "parts",
    [
        lambda: {"match": None, "pooling": None, "channels": [ChangesInPlace()], "head": nn.MLP(4)},
        lambda: recommended_parts(head=FlattensByView(4)),
    ],
)
def test_an_own_part_can_treat_a_kernels_results_as_it_would_the_definitions(parts):
    network = shaken(tiny_network(**parts()))

    def gradients():
        return torch.autograd.grad(network(A, B).sum(), list(network.parameters()))

    quick = gradients()
    with fast.disabled():
        torch.testing.assert_close(quick, gradients(), atol=1e-3, rtol=1e-3)


@pytest.mark.parametrize("parts", [dict, recommended_parts])
@pytest.mark.parametrize(("name", "calls"), [("text", 2), ("text.encoder", 2), ("match", 1), ("pooling", 1)])
def test_a_hook_on_a_part_runs(parts, name, calls):
    network, seen = tiny_network(**parts()), []
    network.get_submodule(name).register_forward_hook(lambda *_: seen.append(name))
    network(A, B)
    assert len(seen) == calls


def test_second_order_gradients_are_right_or_refused():
    def second_order(text):
        weights = list(text.parameters())
        (first,) = torch.autograd.grad(text(A).chunk.square().sum(), text.embedding.delta, create_graph=True)
        first.square().sum().backward()
        found = [weight.grad for weight in weights]
        text.zero_grad()
        return found

    text = shaken(tiny_network(encoder=OwnEncoder())).text
    quick = second_order(text)
    with fast.disabled():
        torch.testing.assert_close(quick, second_order(text))
    with pytest.raises(RuntimeError, match="differentiate twice"):
        second_order(tiny_network().text)
