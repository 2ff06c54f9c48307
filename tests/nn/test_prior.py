"""The similarity that a matcher with a transformer starts from."""

import numpy as np
import pytest
import torch

from mgcnn.inference.assembly import describe, new_text_encoder
from mgcnn.nn.batch import Texts
from mgcnn.nn.network import NEUTRAL_COSINE, Network
from mgcnn.nn.prior import choose_prior
from mgcnn.vocabulary.building import transformer_vocabulary
from mgcnn.vocabulary.embedding_settings import EmbeddingSettings
from mgcnn.vocabulary.transformer import Transformer
from support.bert import WORDS, write_tiny_bert
from support.models import recommended_parts

_RNG = np.random.default_rng(0)
PAIRS = [tuple(" ".join(_RNG.choice(WORDS.split(), _RNG.integers(1, 9))) for _ in "ab") for _ in range(200)]


def untrained(bert):
    vocabulary, parts = transformer_vocabulary(str(bert), 64), recommended_parts()
    text = new_text_encoder(vocabulary, dim=5, encoder=parts.pop("encoder"), dropout=0.0)
    return Network(text=text, outputs=1, prior=1.0, **parts).eval(), vocabulary.tokenizer


@torch.no_grad()
def cosines(network, tokenizer):
    sides = map(tokenizer.encode, zip(*PAIRS, strict=True))
    a, b = (Texts.gather(side.ids, side.offsets, np.arange(len(PAIRS))) for side in sides)
    return network(a, b)[:, 0].numpy() + NEUTRAL_COSINE


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize(("settings", "tuned"), [({}, False), ({"pooling": "max", "prompt": "this: "}, True)])
def test_an_untrained_matcher_scores_by_the_transformers_own_cosine(tmp_path, settings, tuned):
    EmbeddingSettings(**settings).write(write_tiny_bert(tmp_path, layers=3))
    network, tokenizer = untrained(tmp_path)
    a, b = map(Transformer(tmp_path).embed, zip(*PAIRS, strict=True))
    assert cosines(network.requires_grad_(tuned), tokenizer) == pytest.approx((a * b).sum(axis=1), abs=1e-3)


@pytest.mark.parametrize("followed", ["mean", None])
def test_the_labels_choose_between_the_two_similarities(tmp_path, followed):
    network, tokenizer = untrained(write_tiny_bert(tmp_path, layers=3))
    network.text.embedding.pooling = followed
    targets = cosines(network, tokenizer)
    network.text.embedding.pooling = "mean"
    choose_prior(network.text, tokenizer, PAIRS, targets > np.median(targets), "cpu")
    assert describe(network)["text"]["transformer"]["pooling"] == followed
    assert cosines(network, tokenizer) == pytest.approx(targets)
