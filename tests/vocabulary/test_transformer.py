import json
import shutil

import numpy as np
import pytest
import torch

from mgcnn import InputError
from mgcnn.vocabulary.embedding_settings import NotAnEncoderError
from mgcnn.vocabulary.transformer import Transformer, load_pretrained
from support.bert import write_tiny_bert


@pytest.fixture(scope="module")
def bert(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"))


def test_batched_embeddings_are_each_texts_own_mean_state(bert):
    texts = ["the dog runs", "", "a cat sleeps on my new red car " * 9, "no", "half a pair \ud800"] * 8
    transformer = Transformer(bert)
    for text, vector in zip(texts[:4], transformer.embed(texts), strict=False):
        with torch.no_grad():
            mean = transformer.model(**transformer.tokenizer(text, return_tensors="pt"))[0][0].mean(dim=0)
        np.testing.assert_allclose(vector, mean / mean.norm(), atol=1e-5)
    assert transformer.embed([]).shape == (0, 16)


def with_settings(bert, folder, pooling, modules=("Transformer", "Pooling", "Normalize"), **files):
    """A copy of the model, with the files that sentence-transformers writes."""
    (shutil.copytree(bert, folder) / "1_Pooling").mkdir()
    files["1_Pooling/config"] = pooling
    files["modules"] = [
        {"type": f"sentence_transformers.models.{kind}", "path": f"{place}_{kind}" if place else ""}
        for place, kind in enumerate(modules)
    ]
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


@pytest.mark.parametrize(
    ("pooling", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda states: states[0]),
        ({"pooling_mode_max_tokens": True}, lambda states: states.amax(0)),
        ({"pooling_mode_lasttoken": True}, lambda states: states[-1]),
        ({"pooling_mode": "weightedmean"}, lambda states: torch.arange(1.0, 1 + len(states)) @ states),
        ({"pooling_mode": "mean", "include_prompt": False}, lambda states: states[3:].mean(0)),
    ],
)
def test_the_folders_pooling_prompt_and_length_are_used_and_saved(bert, tmp_path, pooling, pool):
    folder = with_settings(
        bert,
        tmp_path / "model",
        pooling,
        sentence_bert_config={"max_seq_length": 8},
        config_sentence_transformers={"prompts": {"query": "what: ", "document": "this: "}},
    )
    Transformer(folder).save(tmp_path / "saved")
    for transformer in map(Transformer, (folder, tmp_path / "saved")):
        texts = ["the dog", "a cat sleeps on", "my new red car"]
        *vectors, joined = transformer.embed([*texts, " ".join(texts[1:])])
        for text, vector in zip(texts, vectors, strict=True):
            inputs = transformer.tokenizer(f"what: {text}", return_tensors="pt")
            with torch.no_grad():
                pooled = pool(transformer.model(**inputs)[0][0])
            np.testing.assert_allclose(vector, pooled / pooled.norm(), atol=1e-5)
        both = vectors[1] + vectors[2]
        np.testing.assert_allclose(joined, both / np.linalg.norm(both), atol=1e-5)


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"pooling": {"pooling_mode_cls_token": True, "pooling_mode_max_tokens": True}}, "its pooling is"),
        ({"pooling": {}, "modules": ["Transformer", "Pooling", "Dense"]}, "Dense"),
        ({"pooling": {}, "modules": ["StaticEmbedding"]}, "static"),
        ({"pooling": {}, "config": {"model_type": "model2vec"}}, "static"),
        ({"pooling": {"pooling_mode": "mean"}, "config": {"model_type": "home-made"}}, "home-made"),
    ],
)
def test_a_model_that_cannot_be_used_as_its_folder_says_is_refused(bert, tmp_path, settings, reason):
    with pytest.raises(NotAnEncoderError, match=reason):
        Transformer(with_settings(bert, tmp_path / "model", **settings))


def test_a_card_that_torch_has_no_kernels_for_is_named(bert, monkeypatch):
    def fail(*_):
        raise RuntimeError("CUDA error: no kernel image is available for execution on the device\nmore")

    monkeypatch.setattr(torch.Tensor, "__add__", fail)
    with pytest.raises(InputError, match=r"no kernel image .* Use cpu"):
        Transformer(bert)


def test_a_text_past_the_models_limit_is_read_in_windows(bert):
    transformer = Transformer(bert)
    windows = transformer.windows(["dog " * 126, "dog " * 300])
    assert [[*map(len, parts)] for parts in windows] == [[128], [128, 128, 50]]
    dogs, cats, both = transformer.embed(["dog " * 126, "cat " * 126, "dog " * 126 + "cat " * 126])
    np.testing.assert_allclose(both, (dogs + cats) / np.linalg.norm(dogs + cats), atol=1e-5)


def test_a_cross_encoder_loads_quietly(tmp_path, capfd):
    write_tiny_bert(tmp_path, labels=1)
    capfd.readouterr()
    model, tokenizer = load_pretrained(tmp_path, "AutoModelForSequenceClassification")
    assert model(**tokenizer(["a dog"], ["a cat"], return_tensors="pt")).logits.shape == (1, 1)
    assert capfd.readouterr() == ("", "")


def test_an_encoder_is_refused_as_a_cross_encoder(bert):
    with pytest.raises(InputError, match="Give --teacher a cross-encoder"):
        load_pretrained(bert, "AutoModelForSequenceClassification", setting="--teacher")


@pytest.mark.parametrize("missing", ["config.json", "model.safetensors", "tokenizer*"])
def test_an_incomplete_folder_is_refused(tmp_path, missing):
    for path in write_tiny_bert(tmp_path).glob(missing):
        path.unlink()
    with pytest.raises(InputError, match="save_pretrained"):
        load_pretrained(tmp_path)


@pytest.mark.parametrize("load", [load_pretrained, Transformer])
def test_a_model_that_cannot_be_downloaded_names_the_cure(monkeypatch, load):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="hf download nobody/no-model") as caught:
        load("nobody/no-model")
    assert not isinstance(caught.value, NotAnEncoderError)
