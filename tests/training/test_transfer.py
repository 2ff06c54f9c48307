import numpy as np
import pytest
import torch
from torch.nn import functional as F

from mgcnn.errors import InputError
from mgcnn.inference.folder import load_model, save_model
from mgcnn.inference.stored import TorchModel
from mgcnn.nn import CNN, GPCNN, LSTM, TCN, BiLSTM, PhraseSums
from mgcnn.nn.batch import Texts
from mgcnn.training.transfer import copy_weights, suited_to_texts
from mgcnn.vocabulary.pieces import RESERVED
from support.models import SENTENCES, shaken, tiny_model, tiny_network, tiny_vocabulary
from support.training import fit


@torch.no_grad()
def overgrown(encoder=GPCNN, dim=8):
    """As the paper's pretraining leaves an encoder: long filters, and words that share one direction."""
    text = shaken(tiny_network(encoder=encoder(), dim=dim).text)
    text.embedding.delta[RESERVED:] += 4
    for weight in text.encoder.parameters():
        weight *= 10
    return text


def mean_cosine(vectors):
    cosines = F.normalize(vectors, dim=1) @ F.normalize(vectors, dim=1).T
    return cosines[~torch.eye(len(vectors), dtype=torch.bool)].mean()


@pytest.mark.parametrize("encoder", [GPCNN, LSTM, BiLSTM, CNN, TCN])
def test_pretrained_filters_keep_their_direction_at_the_scale_of_fresh_ones(encoder):
    pretrained, matcher = overgrown(encoder), tiny_network(encoder=encoder())
    scales = [weight.norm().item() for weight in matcher.text.encoder.parameters()]
    copy_weights(pretrained, matcher, "encoder", same_task=False)
    pairs = zip(matcher.text.encoder.parameters(), pretrained.encoder.parameters(), scales, strict=True)
    for ours, theirs, scale in pairs:
        torch.testing.assert_close(ours, theirs * scale / theirs.norm())


def test_the_importance_of_words_is_kept():
    pretrained, matcher = overgrown(PhraseSums), tiny_network(encoder=PhraseSums())
    copy_weights(pretrained, matcher, "encoder", same_task=False)
    assert torch.equal(matcher.text.encoder.importance, pretrained.encoder.importance)


@torch.no_grad()
def test_pretrained_words_are_spread_out_at_the_length_of_starting_vectors():
    pretrained, matcher = overgrown(dim=64), tiny_network(dim=64)
    learned = slice(RESERVED, pretrained.tuned_rows)
    pretrained.embedding.delta[learned] = 0.5
    pretrained.embedding.start[RESERVED + 1] = pretrained.embedding.start[RESERVED]
    copy_weights(pretrained, matcher, "encoder", same_task=False)
    table = matcher.text.embedding.start  # where weight decay pulls
    assert not matcher.text.embedding.delta.any() and not table[0].any()
    torch.testing.assert_close(table[1:].norm(dim=1), torch.full((len(table) - 1,), 3.0))
    assert mean_cosine(table[learned]) < mean_cosine(pretrained.embedding.table()[learned]) / 3
    assert mean_cosine(table[1:RESERVED]).abs() < 0.02  # the rows that pretraining never saw
    torch.testing.assert_close(table[RESERVED], table[RESERVED + 1])


def test_a_whole_matcher_is_taken_as_it_is():
    start, matcher = tiny_model(), tiny_network()
    start.network.text = overgrown()
    expected = {name: weight.clone() for name, weight in start.network.state_dict().items()}
    copy_weights(suited_to_texts(start, lambda: ["rain"], RESERVED + 1).network, matcher, "model", True)
    torch.testing.assert_close(matcher.state_dict(), expected, rtol=0, atol=0)


def test_the_new_texts_words_become_the_trained_rows_and_keep_their_meaning():
    def encode(model):
        tokens = model.tokenizer.encode(SENTENCES)
        phrases = model.network(Texts.gather(tokens.ids, tokens.offsets, np.arange(len(SENTENCES))))
        return phrases.vectors, phrases.kinds

    start = TorchModel(overgrown(), tiny_vocabulary().tokenizer)
    before, old_ids = encode(start), start.tokenizer.encode(["museum bread"]).ids
    rows = RESERVED + len(set(old_ids))
    assert old_ids.max() >= rows
    suited = suited_to_texts(start, lambda: ["museum bread"], rows)
    assert suited.tokenizer.encode(["museum bread"]).ids.max() < rows == len(suited.network.embedding.delta)
    torch.testing.assert_close(encode(suited), before)


def test_another_encoder_is_refused_with_the_cure():
    with pytest.raises(InputError, match=r"holds mgcnn.nn.GPCNN.* config pretrain-recommended"):
        copy_weights(overgrown(), tiny_network(encoder=PhraseSums()), "encoder", same_task=False)


def test_a_fit_trains_words_that_pretraining_lacked_unless_it_is_frozen(config):
    pretrained = overgrown()
    pretrained.tuned_rows = RESERVED
    pretrained.embedding.delta = torch.nn.Parameter(torch.zeros(RESERVED, 8))
    save_model(TorchModel(pretrained, tiny_vocabulary().tokenizer), "encoder")
    start = ["--init", "encoder", "--trainer.max_epochs", 1]
    fit(config("binary"), "frozen", *start, "--model.freeze_encoder", "true")
    fit(config("binary"), "tuned", *start)
    frozen, tuned = (load_model(folder).network.text for folder in ("frozen", "tuned"))
    assert frozen.embedding.table()[1:].norm(dim=1).tolist() == pytest.approx([3] * (frozen.vocab_size - 1))
    assert tuned.embedding.delta[RESERVED:].any() and not frozen.embedding.delta.any()
    filters = (text.encoder.convolutions[0].weight.flatten() for text in (pretrained, frozen))
    assert F.cosine_similarity(*filters, dim=0).item() == pytest.approx(1)
