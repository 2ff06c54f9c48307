"""What every combination of parts must do."""

from itertools import product

import pytest
import torch

from mgcnn import InputError, nn
from mgcnn.inference.assembly import assemble, describe
from mgcnn.nn import fast
from mgcnn.nn.batch import Texts
from support.models import random_texts, recommended_parts, shaken, tiny_network

ENCODERS = [nn.GPCNN, nn.LSTM, nn.BiLSTM, nn.CNN, nn.TCN, nn.PhraseSums]
MATCHES = [nn.DirectSim, nn.IndirectSim, nn.Concat, nn.Cosine]
POOLINGS = [nn.GridPooling, nn.PhrasePooling, nn.AlignmentPooling]
COMBINATIONS = [*product(ENCODERS, MATCHES, POOLINGS), *product(ENCODERS, [None], [None])]

A, B = random_texts([0, 1, 0, 1, 5, 17, 9], seed=1), random_texts([0, 1, 6, 12, 1, 14, 3], seed=2)

every_combination = pytest.mark.parametrize(
    "parts", COMBINATIONS, ids=lambda parts: "-".join(part.__name__ for part in parts if part)
)


def build(parts, **settings):
    encoder, match, pooling = (part and part() for part in parts)
    if match is None:
        rest = {"channels": [nn.SentenceVectors()], "head": nn.MLP(8)}
    elif isinstance(pooling, nn.AlignmentPooling):
        rest = {"channels": [nn.ExactMatch(), nn.Association(4)], "head": nn.MLP(8)}
    else:
        rest = {}
    return shaken(tiny_network(encoder=encoder, match=match, pooling=pooling, **rest, **settings))


def alone(texts, row):
    return Texts(texts.ids[row : row + 1, : max(1, texts.lengths[row])], texts.lengths[row : row + 1])


def gradients(network):
    names, weights = zip(*network.named_parameters(), strict=True)
    found = torch.autograd.grad(network(A, B).square().sum(), weights, allow_unused=True)
    return {name: gradient for name, gradient in zip(names, found, strict=True) if gradient is not None}


@every_combination
def test_a_score_is_finite_and_the_same_alone_and_in_a_batch(parts, either_path):
    network = build(parts)
    together = network(A, B)
    assert together.isfinite().all() and len(together.unique()) > 4
    for row in range(len(together)):
        torch.testing.assert_close(network(alone(A, row), alone(B, row))[0], together[row], atol=1e-5, rtol=0)


@every_combination
def test_the_kernels_give_the_definitions_gradients(parts):
    network = build(parts)
    quick = gradients(network)
    with fast.disabled():
        torch.testing.assert_close(quick, gradients(network), atol=1e-3, rtol=1e-3)


@every_combination
def test_every_weight_gets_a_gradient(parts):
    network = build(parts)
    learning = {name for name, gradient in gradients(network).items() if gradient.any()}
    assert learning == dict(network.named_parameters()).keys()


@every_combination
def test_symmetry_holds_by_construction(parts):
    network = build(parts, symmetric=True)
    torch.testing.assert_close(network(A, B), network(B, A), atol=1e-5, rtol=0)


@every_combination
def test_bf16_is_finite_on_identical_texts_too(parts, either_path):
    network = build(parts).train()
    with torch.autocast("cpu", torch.bfloat16):
        logits = torch.cat([network(A, B), network(A, A)])
    logits.square().sum().backward()
    assert logits.dtype == torch.float32 and logits.isfinite().all()
    assert all(weight.grad.isfinite().all() for weight in network.parameters())


@every_combination
def test_a_description_and_the_weights_rebuild_the_network(parts):
    network = build(parts, outputs=3)
    rebuilt = assemble(describe(network)).eval()
    rebuilt.load_state_dict(network.state_dict())
    assert torch.equal(rebuilt(A, B), network(A, B))


@every_combination
def test_no_step_needs_a_value_on_the_host(parts):
    """Tensors on the meta device have no values, so anything that would wait for a GPU raises."""
    network = build(parts).to("meta").train()
    logits = network(A.to("meta"), B.to("meta"), torch.arange(7, device="meta"))
    logits.sum().backward()
    assert logits.shape == (7, 1)


def test_all_of_associations_cosines_hold_those_of_the_pairs():
    channel = nn.Association(4)
    texts = shaken(tiny_network(**recommended_parts(channels=[channel]))).encode(A, B)
    torch.testing.assert_close(4 * channel.all_cosines(*texts).diagonal(), channel(*texts)[:, 0, 0])


@pytest.mark.parametrize("parts", [dict, recommended_parts])
def test_a_shared_first_text_gives_the_same_scores(parts):
    network, index = shaken(tiny_network(**parts())), torch.tensor([5, 5, 5, 6, 6, 0, 1])
    torch.testing.assert_close(network(A, B, index), network(Texts(A.ids[index], A.lengths[index]), B))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: nn.GPCNN(blocks=0), "blocks must be above 0"),
        (lambda: nn.CNN(widths=[]), "widths must be above 0"),
        (lambda: nn.MLP(dropout=1.5), "dropout must be at least 0 and below 1"),
        (lambda: tiny_network(pooling=None), "both match and pooling"),
        (lambda: tiny_network(match=None, pooling=None, channels=[nn.ExactMatch()]), "use the head MLP"),
        (lambda: tiny_network(head=nn.MFCNN(pool=50)), "nothing is left"),
        (lambda: tiny_network().bfloat16()(A, B), "must stay in float32"),
    ],
)
def test_impossible_settings_are_named(make, message):
    with pytest.raises(InputError, match=message):
        make()
