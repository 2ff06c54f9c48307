import random
from math import exp, log, sqrt
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
import yaml
from torch.nn import functional as F

from mgcnn.configs import bundled_configs
from mgcnn.errors import InputError
from mgcnn.inference.folder import load_model
from mgcnn.nn import CNN, GPCNN, LSTM, TCN, BiLSTM, PhraseSums
from mgcnn.nn.batch import TextBatch, Texts
from mgcnn.nn.embedding import KINDS
from mgcnn.tracking.store import open_client
from mgcnn.training import PretrainingModule
from mgcnn.training.pretraining.cooccurrence import SCALE, THINNED_ABOVE, halves
from mgcnn.training.pretraining.nce import Noise
from mgcnn.training.pretraining.window import WindowPrediction
from mgcnn.training.start import Start
from mgcnn.vocabulary.building import Vocabulary
from support.models import shaken
from support.training import fit, runs

TEXTS = Texts(
    torch.tensor([[1, 2, 3, 4, 5, 6, 7, 8, 9], [10, 11, 12] + [0] * 6, [0] * 9, [4] + [0] * 8]),
    torch.tensor([9, 3, 0, 1]),
)
COUNTS = np.arange(13) ** 6  # from rare to thinned


def pretraining(encoder=GPCNN, **settings):
    torch.manual_seed(0)
    module = PretrainingModule(encoder=encoder(), dim=4, **settings)
    tokenizer = SimpleNamespace(vocab_size=13, kinds=lambda: np.zeros((13, KINDS)))
    module.build(Start(Vocabulary(tokenizer, None, 13, COUNTS, None)))
    return shaken(module)


def encoded(module, ids):
    return module.network(Texts(torch.tensor([ids]), torch.tensor([len(ids)])))


def test_nce_is_the_formula_with_its_correction():
    nce = WindowPrediction(np.array([0, 4, 2, 1]), dim=2, noise_words=3, target_fraction=1, hide_target=False)
    q = [0, 0.5, 0.3, 0.2]  # each count plus one, padding aside
    nce.weight.data = torch.tensor([[0.0, 0.0], [1.0, 0.0], [0.0, 2.0], [-1.0, 1.0]])
    nce.bias.data = torch.tensor([0.0, -1.0, -2.0, 0.5])
    p = [0, exp(0.5 - 1.0), exp(-0.6 - 2.0), exp(-0.8 + 0.5)]  # exp(u . h + b) at h = (0.5, -0.3)
    true, noise, k = 2, [1, 3, 1], 3
    expected = -log(p[true] / (p[true] + k * q[true])) - sum(log(k * q[w] / (p[w] + k * q[w])) for w in noise)
    words = torch.tensor([true, *noise])
    assert nce(torch.tensor([0.5, -0.3]), words).item() == pytest.approx(expected)
    untrained = WindowPrediction(np.array([0, 4, 2, 1]), 2, k, target_fraction=1, hide_target=False)
    assert untrained(torch.ones(2), words).item() == pytest.approx(log(1 + k) + k * log(1 + 1 / k))


def test_noise_is_the_unigram_distribution():
    noise = Noise(np.array([9, 4, 2, 1])).noise(torch.arange(1000))
    assert noise.bincount().tolist() == [0, 500, 300, 200]


def test_the_papers_config_adds_nothing_to_the_modules_defaults():
    settings = yaml.safe_load(bundled_configs()["pretrain-paper"].read_text())["model"]["init_args"]
    assert settings.keys() == {"dim", "vocab_size", "encoder", "context", "noise_words", "lr"}
    default = pretraining().hparams
    assert (settings["context"], settings["noise_words"]) == ("window", 10)
    assert (default.context, default.noise_words, default.hide_target) == ("window", 10, False)


@pytest.mark.parametrize("hide_target", [False, True])
def test_the_papers_context_is_the_mean_of_the_chunk_and_six_neighbours(hide_target):
    module = pretraining(target_fraction=0.5, hide_target=hide_target)
    context, words, weights = module.nce.examples(module.network, TEXTS, torch.randint(2**62, (4, 9, 11)))
    assert words.shape[2] == 1 + 10
    assert (weights > 0).sum(1).tolist() == [5, 2, 0, 1]
    assert weights.sum(1).tolist() == pytest.approx([1, 1, 0, 1])
    for row in range(2):
        ids = TEXTS.ids[row, : TEXTS.lengths[row]].tolist()
        targets = words[row, weights[row] > 0, 0].tolist()
        assert len(set(targets)) == len(targets)
        chunk = encoded(module, [0 if hide_target and word in targets else word for word in ids]).chunk[0]
        for slot, target in enumerate(targets):
            near = [word for at, word in enumerate(ids) if 1 <= abs(at - ids.index(target)) <= 3]
            expected = (chunk + module.network.embedding(torch.tensor(near)).sum(0)) / 7
            torch.testing.assert_close(context[row, slot], expected)


@pytest.mark.parametrize("width", [9, 10])
def test_halves_hold_each_token_once(width):
    ids, lengths = halves(Texts(F.pad(TEXTS.ids, (0, width - 9)), TEXTS.lengths))
    assert lengths.tolist() == [[5, 4], [2, 1], [0, 0], [1, 0]]
    assert ids[:2].tolist() == [[[1, 2, 3, 4, 5], [6, 7, 8, 9, 0]], [[10, 11, 0, 0, 0], [12, 0, 0, 0, 0]]]
    assert ids[2:].flatten().count_nonzero() == 1


def plain_sentence_loss(module, contexts, targets, noise):
    """NCE as it is usually written, for one half's words and phrases and the other half's words."""
    table, bias, k = module.network.embedding.table(), module.nce.bias, len(noise)
    kept = [min(1, sqrt(THINNED_ABOVE * COUNTS.sum() / max(1, count))) for count in COUNTS]
    q = (np.rint(COUNTS * kept) + 1) / (np.rint(COUNTS * kept)[1:] + 1).sum()
    assert module.nce.log_q[1:].exp().tolist() == pytest.approx(q[1:], rel=1e-4)

    def loss(h):
        p = q * (SCALE * table @ h + bias).exp().numpy()
        of_noise = -sum(log(k * q[w] / (p[w] + k * q[w])) for w in noise)
        of_targets = [of_noise - log(p[w] / (p[w] + k * q[w])) for w in targets]
        return np.average(of_targets, weights=[kept[w] for w in targets])

    of_words = np.average([loss(table[w]) for w in contexts], weights=[kept[w] for w in contexts])
    phrases = encoded(module, contexts)
    vectors = phrases.vectors[phrases.mask][len(contexts) :]
    return (of_words + np.mean([loss(3 * h / h.norm()) for h in vectors])) / 2


@pytest.mark.parametrize("encoder", [GPCNN, PhraseSums, LSTM, BiLSTM, CNN, TCN])
@torch.no_grad()
def test_the_sentence_loss_is_nce_of_each_half_given_the_other(encoder):
    module = pretraining(encoder, context="sentence")
    draws = torch.randint(2**62, (4, 2, 10))
    losses, noise = module.nce.text_losses(module.network, TEXTS, draws), module.nce.noise(draws).tolist()
    for row, (first, second) in enumerate([([1, 2, 3, 4, 5], [6, 7, 8, 9]), ([10, 11], [12])]):
        expected = plain_sentence_loss(module, second, first, noise[row][0])
        expected += plain_sentence_loss(module, first, second, noise[row][1])
        assert losses[row].tolist() == pytest.approx([expected / 2, 3.351], abs=1e-3)
    assert not losses[2:].any()


@pytest.mark.parametrize("encoder", [GPCNN, PhraseSums, LSTM, BiLSTM, CNN, TCN])
def test_the_sentence_loss_reaches_every_weight_in_mixed_precision(encoder):
    module = pretraining(encoder, context="sentence")
    with torch.autocast("cpu", torch.bfloat16):
        loss = module.training_step(TextBatch(TEXTS, torch.arange(4)))
    loss.backward()
    assert loss.dtype == torch.float32
    assert all(weight.grad.isfinite().all() and weight.grad.any() for weight in module.parameters())


@pytest.mark.parametrize("context", ["window", "sentence"])
def test_a_texts_validation_loss_is_the_same_in_any_batch(context):
    module = pretraining(context=context)
    together = module.evaluate_batch(TextBatch(TEXTS, torch.tensor([4, 8, 2, 5])))
    alone = module.evaluate_batch(TextBatch(Texts(TEXTS.ids[1:2, :3], torch.tensor([3])), torch.tensor([8])))
    torch.testing.assert_close(alone[0], together[1])


def test_the_saved_vectors_keep_what_common_words_learned_in_few_directions():
    def saved(**settings):
        return pretraining(**settings).snapshot()["embedding.delta"]

    learned = saved(shrinkage=64, directions=2)  # with no vectors to fall back on
    shrunk = saved(shrinkage=64, vectors="given")
    torch.testing.assert_close(shrunk[[1, 2]], learned[[1, 2]] * torch.tensor([[1 / 65], [1 / 2]]))
    strongest = torch.linalg.svdvals(shrunk) * torch.tensor([1, 1, 0, 0])
    torch.testing.assert_close(
        torch.linalg.svdvals(saved(shrinkage=64, directions=2, vectors="given")), strongest
    )


def test_settings_that_cannot_apply_are_named(caplog):
    with pytest.raises(InputError, match="must be window or sentence, not 'clause'"):
        pretraining(context="clause")
    pretraining(context="sentence", hide_target=True)
    assert "pretrain-paper" in caplog.text


SUBJECTS = [
    {"wheat", "corn", "farm", "grain", "crop", "harvest"},
    {"bank", "loan", "debt", "rate", "bond", "credit"},
    {"ship", "port", "cargo", "dock", "crew", "tanker"},
]


def test_words_of_one_subject_come_together_and_the_run_shows_it(config, tmp_path):
    rng = random.Random(0)
    sentences = [" ".join(rng.sample(sorted(rng.choice(SUBJECTS)), 4)) for _ in range(320)]
    Path("text.txt").write_text("\n\n".join(sentences))
    words = [word for subject in SUBJECTS for word in sorted(subject)]
    # Random, but they make each word one token.
    Path("vectors.txt").write_text(
        "".join(" ".join([word, *(str(rng.gauss()) for _ in range(8))]) + "\n" for word in words)
    )
    arguments = ["--model.context=sentence", "--data.train=text.txt", "--data.val=null", "--model.lr=0.1"]
    arguments += ["--vectors=vectors.txt", "--trainer.max_epochs=4"]
    figures = fit(config("pretraining"), "encoder", *arguments, "--run_name", tmp_path.name)
    assert figures["val_loss"] < 0.9 * figures["val_unigram_loss"]

    encoder = load_model("encoder")
    ids = torch.from_numpy(encoder.tokenizer.encode(words).ids)
    vectors = F.normalize(encoder.network.embedding(ids), dim=1)
    nearest = (vectors @ vectors.T - 2 * torch.eye(len(words))).argmax(dim=1)
    assert (nearest // 6).tolist() == [0] * 6 + [1] * 6 + [2] * 6

    (run,) = runs(tmp_path.name)
    shown = Path(open_client().download_artifacts(run.info.run_id, "nearest_words.txt", ".")).read_text()
    word, _, now = shown.splitlines()[:3]
    assert {word, *now.removeprefix("  now:").strip().split(", ")[:3]} < max(
        SUBJECTS, key=lambda s: word in s
    )
