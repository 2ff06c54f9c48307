"""The overlays `encoder-transformer` and `encoder-transformer-tuned`, on a tiny BERT."""

import pickle
import shutil
from collections import Counter

import mlflow.pyfunc
import numpy as np
import pandas as pd
import pytest
import torch
from safetensors.torch import load_file
from torch.nn import functional as F

from mgcnn import Matcher, nn
from mgcnn.inference.assembly import new_text_encoder
from mgcnn.inference.folder import load_model
from mgcnn.nn import transformer
from mgcnn.nn.batch import Texts
from mgcnn.training import MatchingModule
from mgcnn.vocabulary.building import transformer_vocabulary
from mgcnn.vocabulary.transformer import load_pretrained
from support.bert import write_tiny_bert
from support.training import (
    SignalAt,
    callback,
    checkpoint_here,
    figures,
    fit,
    long_test,
    mgcnn,
    on_two_ranks,
    weights,
)

TEXTS = ["The dog sleeps.", "", "a cat runs to the old bank, and sings", "Zebras [SEP] eat"]
RECOMMENDED = ["--model.encoder=PhraseSums", "--model.match=Cosine", "--model.pooling=AlignmentPooling"]


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"), layers=3)


def encoder_and_texts(bert, texts):
    vocabulary = transformer_vocabulary(str(bert), 512)
    tokens = vocabulary.tokenizer.encode(texts)
    text = new_text_encoder(vocabulary, dim=5, encoder=nn.PhraseSums(), dropout=0.0)
    return text, lambda rows: Texts.gather(tokens.ids, tokens.offsets, np.array(rows))


@pytest.mark.parametrize("tuned", [False, True])
def test_word_vectors_are_the_models_own_states(bert, tuned):
    text, batch = encoder_and_texts(bert, TEXTS)
    words = text.requires_grad_(tuned).eval()(batch([0, 1, 2, 3])).words
    model, tokenizer = load_pretrained(bert)
    for row, sentence in enumerate(TEXTS):
        inputs = tokenizer(sentence, return_tensors="pt", split_special_tokens=True)
        layers = torch.cat(model(**inputs, output_hidden_states=True).hidden_states[1:])[:, 1:-1]
        expected = 3 * F.normalize(F.normalize(layers, dim=2).sum(dim=0), dim=1)
        torch.testing.assert_close(words[row, : len(expected)], expected, atol=2e-3, rtol=0)
        assert not words[row, len(expected) :].any()


def test_a_text_is_read_once_while_the_cache_has_room(bert, monkeypatch):
    text, batch = encoder_and_texts(bert, TEXTS)
    read = Counter()
    text.embedding.model.register_forward_hook(lambda *call: read.update(texts=len(call[-1][0])))
    for rows in ([0, 0, 2], [2, 3], [0, 3]):
        text(batch(rows))
    assert read["texts"] == 3
    monkeypatch.setattr(transformer, "CACHE_BYTES", 0)
    text(batch([1]))
    text(batch([0]))
    assert read["texts"] == 5


def test_unknown_words_differ_and_long_texts_are_cut_to_the_models_positions(bert):
    tokenizer = transformer_vocabulary(str(bert), 512).tokenizer
    tokens = tokenizer.encode(["港", "口", "港", "dog " * 200])
    assert tokens.ids[0] == tokens.ids[2] != tokens.ids[1]
    assert (tokens.lengths[3], tokens.cut) == (126, 1)
    assert tokenizer.words("The  zebra, 7") == (
        [(0, 3), (5, 10), (10, 11), (12, 13)],
        [0, 1, 1, 1, 1, 1, 2, 3],
    )


def test_the_folder_scores_explains_and_serves_without_the_original(bert, config, capsys):
    shutil.copytree(bert, "bert")
    saved = fit(config("binary"), "model", "--config=encoder-transformer", "--vectors=bert", *RECOMMENDED)
    original = load_file("bert/model.safetensors")
    shutil.rmtree("bert")
    assert all(torch.equal(weights("model")[f"text.embedding.model.{k}"], v) for k, v in original.items())
    assert saved["test_auroc"] > 0.8

    matcher, pairs = Matcher.load("model"), [(TEXTS[0], text) for text in TEXTS]
    scores = matcher.score(pairs)
    assert scores.argmax() == 0
    assert matcher.explain(TEXTS[0], TEXTS[0]).unmatched_a == []
    served = mlflow.pyfunc.load_model("model").predict(pd.DataFrame(pairs, columns=["text_a", "text_b"]))
    assert served["score"].tolist() == pytest.approx(scores, abs=1e-3)
    assert pickle.loads(pickle.dumps(matcher)).score(pairs) == pytest.approx(scores, abs=1e-3)
    module = MatchingModule.load_from_checkpoint(checkpoint_here())
    assert module.network.prior == 8 and module.to_matcher().score(pairs).argmax() == 0

    for task, cure in [("pretraining", "cannot be pretrained"), ("binary", "Add the overlay")]:
        assert mgcnn("fit", "--config", config(task), "--init=model") == 2
        assert cure in capsys.readouterr().err


@pytest.mark.parametrize(("few_labels", "pooling"), [(1000, "mean"), (10, None)])
def test_only_few_labels_start_from_the_own_embeddings(bert, config, monkeypatch, few_labels, pooling):
    monkeypatch.setattr("mgcnn.training.start.choose_prior", lambda *_: None)  # which may rule them out too
    settings = [f"--vectors={bert}", f"--model.few_labels={few_labels}", "--trainer.max_epochs=1"]
    fit(config("binary"), "model", "--config=encoder-transformer", *settings, *RECOMMENDED)
    assert load_model("model").network.text.embedding.pooling == pooling


@pytest.mark.parametrize(
    ("task", "overlay"),
    [
        ("ranking", "encoder-transformer-tuned"),
        ("classes", "encoder-transformer"),
        pytest.param("similarity", "encoder-transformer-tuned", marks=long_test),
    ],
)
def test_a_stopped_fit_resumes_to_the_same_weights_in_mixed_precision(bert, config, task, overlay):
    arguments = [f"--config={overlay}", f"--vectors={bert}", "--config=bf16", "--trainer.max_epochs=2"]
    assert (
        mgcnn("fit", "--config", config(task), *arguments, callback(SignalAt, step=8, name="SIGTERM")) == 143
    )
    assert mgcnn("fit", "--ckpt_path", checkpoint_here(), "--output", "resumed") == 0
    fit(config(task), "whole", *arguments)
    torch.testing.assert_close(weights("resumed"), weights("whole"), atol=0.02, rtol=0)
    name = "encoder.layer.0.output.dense.weight"
    unchanged = torch.equal(
        weights("whole")[f"text.embedding.model.{name}"], load_file(bert / "model.safetensors")[name]
    )
    assert unchanged == (overlay == "encoder-transformer")


@long_test
@pytest.mark.parametrize("overlay", ["encoder-transformer", "encoder-transformer-tuned"])
def test_two_processes_train_it(bert, config, overlay):
    arguments = ["--config", config("binary"), "--config", overlay, "--vectors", bert, "--output", "model"]
    assert on_two_ranks("fit", *arguments, *RECOMMENDED) == [0, 0]
    assert figures("model")["test_auroc"] > 0.8


def test_a_model_that_cannot_be_loaded_stops_the_fit_before_it_starts(config, tmp_path, capsys):
    (tmp_path / "empty").mkdir()
    assert mgcnn("fit", "--config", config("binary"), "--config=encoder-transformer", "--vectors=empty") == 2
    assert "Give --vectors a folder" in capsys.readouterr().err
    assert not (tmp_path / "mlruns").exists()
