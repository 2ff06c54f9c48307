"""The prior, and the rules for copies and typos."""

import string
from collections import Counter

import numpy as np
import pytest
import torch
from torch.nn import functional as F

from mgcnn import InputError
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import COPY_LOGIT, Network, TextEncoder
from mgcnn.vocabulary.pieces import learn_pieces, with_pieces
from mgcnn.vocabulary.tokenizer import Tokenizer
from support.models import random_texts, recommended_parts, shaken, tiny_network

A, B = random_texts([0, 1, 5, 17, 9], seed=1), random_texts([0, 6, 1, 14, 3], seed=2)

pytestmark = pytest.mark.usefixtures("either_path")


def network(outputs=1, **settings):
    parts = recommended_parts()
    text = tiny_network(encoder=parts.pop("encoder")).text
    return Network(text=text, outputs=outputs, **parts, **settings).eval()


def test_an_untrained_model_with_a_prior_scores_by_the_cosine_alone():
    model = network(prior=8.0)
    sums = [model.text.embedding(texts.ids).sum(dim=1) for texts in (A, B)]
    torch.testing.assert_close(model(A, B)[:, 0], 8 * F.cosine_similarity(*sums) - 5, atol=1e-3, rtol=0)


def test_the_head_learns_beside_the_prior():
    model = network(prior=8.0)
    model(A, B).sum().backward()
    assert model.head.direct.weight.grad.any() and model.text.encoder.importance.grad.any()


def test_a_copy_gets_the_highest_logit_whatever_its_padding():
    model = shaken(network(copies_match=True))
    copies = model(A, Texts(F.pad(A.ids, (0, 3)), A.lengths))[:, 0]
    assert copies[1:].tolist() == [COPY_LOGIT] * 4
    assert copies[0] < COPY_LOGIT  # two empty texts
    model.head.outer.bias.data += 12
    assert (model(A, B) < COPY_LOGIT).all()


def test_the_rule_for_copies_keeps_the_order_of_other_pairs():
    model = shaken(network(copies_match=True))
    bounded = model(A, B)
    model.copies_match = False
    assert torch.equal(bounded.argsort(dim=0), model(A, B).argsort(dim=0))


@pytest.mark.parametrize("settings", [{"prior": 8.0}, {"copies_match": True}])
def test_both_need_a_single_output(settings):
    with pytest.raises(InputError, match="one score a pair"):
        network(outputs=3, **settings)


def typo_logits(pairs):
    """What `typos_match` adds, with a tokenizer that has these words and all single letters."""
    words = [
        "the",
        "road",
        "iran",
        "iraq",
        "he",
        "she",
        "typical",
        "cold",
        "cod",
        "can",
        *string.ascii_lowercase,
    ]
    pieces = {f"▁{word}": -1.0 for word in words} | dict.fromkeys("▁0125'#-" + string.ascii_lowercase, -5.0)
    tokenizer = Tokenizer(with_pieces(learn_pieces(Counter(a=1), 0), pieces.items()))
    parts = recommended_parts()
    text = TextEncoder(vocab_size=tokenizer.vocab_size, tuned_rows=1, dim=8, encoder=parts.pop("encoder"))
    model = Network(text=text, outputs=1, typos_match=True, **parts).eval()
    model.typos.spell(tokenizer)
    sides = [tokenizer.encode(side) for side in zip(*pairs, strict=True)]
    a, b = (Texts.gather(side.ids, side.offsets, np.arange(len(pairs))) for side in sides)
    with_typos = model(a, b)
    with_typos.sum().backward()
    assert model.typos.weight.grad is not None
    model.typos = None
    return (with_typos - model(a, b))[:, 0].tolist()


def test_a_copy_with_any_one_typo_gets_a_higher_logit():
    pairs = [("the road", f"the {typo}") for typo in ("raod", "rod", "rooad", "roxd", "orad", "roa")]
    assert typo_logits([*pairs, ("the cold", "the cod"), ("the raod", "the road")]) == pytest.approx([4] * 8)


def test_other_small_differences_are_no_typos():
    pairs = [
        ("the iran", "the iraq"),
        ("the road", "road the"),
        ("the road", "the rxxd"),
        ("he can", "she can"),
        ("typical", "atypical"),
        ("he can", "he can't"),
        ("the raod 15", "the road 25"),
        ("กขค", "กคข ค"),
        ("c", "c#"),
    ]
    assert typo_logits(pairs) == [0] * len(pairs)
