import random

import numpy as np
import pytest

from mgcnn.vocabulary.centring import embedding_centre
from mgcnn.vocabulary.transformer import Transformer, unit_rows
from mgcnn.vocabulary.vectors import fitted
from mgcnn.vocabulary.vectors.fitted import fitted_table, sample_texts
from support.bert import WORDS, write_tiny_bert

_RANDOM = random.Random(0)
TEXTS = [" ".join(_RANDOM.choices(WORDS.split(), k=5)) for _ in range(400)]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"))


def test_fitting_brings_unseen_texts_nearer_to_the_transformer(bert):
    transformer = Transformer(bert)
    embeddings = transformer.embed(TEXTS)
    targets = unit_rows(embeddings - embedding_centre(transformer, embeddings))[300:]
    before, after = (
        np.mean(np.sum(fitted_table(texts, bert).embed(TEXTS[300:]) * targets, axis=1))
        for texts in ([], TEXTS[:300])
    )
    assert after > max(before + 0.1, 0.8)


def test_the_table_has_the_models_tokens_and_common_ones_weigh_less(bert):
    words = fitted_table([], bert).word_vectors()
    lengths = dict(zip(words.tokens, np.linalg.norm(words.vectors, axis=1), strict=True))
    assert {"▁dog", "▁,", "s"} <= set(lengths) and not any("cls" in token for token in lengths)
    assert lengths["▁the"] < lengths["▁dog"] < lengths["▁old"] < 1


def test_a_second_fit_needs_no_transformer(bert, monkeypatch):
    first = fitted_table(TEXTS[:9], bert)
    monkeypatch.setattr(fitted, "Transformer", lambda *_, **__: pytest.fail("the transformer was loaded"))
    np.testing.assert_array_equal(fitted_table(TEXTS[:9], bert).vectors, first.vectors)


def test_a_model_that_changed_under_its_name_is_read_again(tmp_path):
    first = fitted_table(TEXTS[:9], write_tiny_bert(tmp_path, seed=1))
    assert not np.allclose(fitted_table(TEXTS[:9], write_tiny_bert(tmp_path, seed=2)).vectors, first.vectors)


def test_the_sample_is_bounded_and_drawn_from_the_whole_list():
    short = sample_texts([str(number) for number in range(20_000)] + [" "] * 999)
    assert len(short) == 4000 and max(map(int, short)) > 19_000
    assert sum(map(len, sample_texts([f"{number} " * 999 for number in range(2000)]))) < 251_000
