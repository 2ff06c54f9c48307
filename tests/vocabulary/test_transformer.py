import numpy as np
import pytest
import torch

from mgcnn import InputError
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


def test_texts_past_the_models_limit_are_cut_and_counted(bert):
    transformer = Transformer(bert)
    assert [len(ids) for ids in transformer.tokenize(["dog " * 126, "dog " * 500])] == [128, 128]
    assert transformer.texts_cut == 1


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


def test_a_model_that_cannot_be_downloaded_names_the_cure(monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="hf download nobody/no-model"):
        load_pretrained("nobody/no-model")
