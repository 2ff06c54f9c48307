"""The phrase task in small, with model-written verbs and sentences, and random starting vectors."""

import random
from itertools import chain
from pathlib import Path

import pytest
import torch

from mgcnn import Matcher
from mgcnn.data.pairs import Pairs
from mgcnn.supervision.rewordings import find_rewordings
from support.models import SENTENCES, tiny_vocabulary
from support.training import assert_same_weights, checkpoint_here, fit, mgcnn, weights

FAMILIES = [
    [("hold up", "delay"), ("hold on", "wait"), ("hold back", "restrain")],
    [("give up", "quit"), ("give back", "return"), ("give out", "distribute")],
    [("put off", "postpone"), ("put out", "extinguish"), ("put up with", "tolerate")],
]
SEEN = [
    "a girl is reading a long letter",
    "two dogs are running across the field",
    "the cook is slicing an onion",
    "an old man is painting the fence",
    "some children are singing near a fire",
    "the pilot is drinking cold tea",
]
UNSEEN = ["the old cook is reading near the field", "two children are painting a letter"]


@pytest.fixture
def fit_phrases(monkeypatch):
    monkeypatch.syspath_prepend(Path(__file__).parents[2])
    from benchmarks.phrases import make_examples, measure, write_examples

    rng = random.Random(0)
    words = sorted(set(" ".join(chain(SEEN, *chain(*FAMILIES))).split()))
    # Random, but they make each word one token.
    lines = (" ".join([word, *(str(rng.gauss()) for _ in range(50))]) for word in words)
    Path("vectors.txt").write_text("\n".join(lines) + "\n")
    data = ["--data=PairFiles", "--data.train=train.tsv", "--data.val=val.tsv", "--data.batch_size=32"]
    small = ["--vectors=vectors.txt", "--model.vocab_size=400", "--trainer.accelerator=cpu"]

    def run(config, output, *arguments, families=FAMILIES):
        rng = random.Random(0)
        for split, count in (("train", 1000), ("val", 100)):
            write_examples(Path(f"{split}.tsv"), make_examples(families, SEEN, count, rng))
        fit(config, output, *data, *small, *arguments)
        return measure(Matcher.load(output), make_examples(families, UNSEEN, 60, rng))

    return run


def test_the_papers_model_learns_words_against_phrases(fit_phrases):
    assert fit_phrases("msrp-paper", "model", "--trainer.max_epochs=6")["accuracy"] >= 90


def test_the_recommended_model_shows_its_phrases_and_keeps_them_as_it_learns_more(fit_phrases):
    first = fit_phrases("paraphrase", "first", "--trainer.max_epochs=4", families=FAMILIES[1:])
    assert first["accuracy"] >= 90 and first["shown if true"] - first["shown if false"] >= 80

    still = ["--model.lr=0", "--trainer.max_epochs=1", "--trainer.limit_train_batches=1"]
    fit_phrases("paraphrase", "more", "--init=first", *still, families=FAMILIES[:1])
    old, new = (
        dict(zip(map(tuple, saved["text.idioms.tokens"].tolist()), saved["text.idioms.vectors"], strict=True))
        for saved in map(weights, ("first", "more"))
    )
    assert len(old) == 6 < len(new)
    torch.testing.assert_close({idiom: new[idiom] for idiom in old}, old)


def test_a_fit_with_idioms_resumes_exactly(fit_phrases):
    fit_phrases("paraphrase", "resumed", "--trainer.max_steps=2")
    assert mgcnn("fit", "--ckpt_path", checkpoint_here(), "--trainer.max_steps=4") == 0
    fit_phrases("paraphrase", "unbroken", "--trainer.max_steps=4")
    assert weights("resumed")["text.idioms.vectors"].any()
    assert_same_weights("unbroken", "resumed")


@pytest.mark.parametrize(
    ("times", "target", "elsewhere", "found"),
    [(3, 1, 0, True), (2, 1, 0, False), (3, 0, 0, False), (3, 1, 7, False)],
)
def test_a_rewording_recurs_in_true_pairs_and_is_usual_for_its_phrase(times, target, elsewhere, found):
    tokenizer, texts = tiny_vocabulary().tokenizer, ["Heavy rain closed the road", "Bread closed the road"]
    rows = [texts[:: (-1) ** row] for row in range(times)] + [[SENTENCES[2]] * 2] * elsewhere
    pairs = Pairs(*map(list, zip(*rows, strict=True)), labels=[str(target)] * len(rows))
    spans = find_rewordings(pairs, torch.full([len(rows)], target).numpy(), tokenizer).spans
    expected = {tuple(tokenizer.encode([span]).ids.tolist()) for span in ("heavy rain", "bread")}
    assert list(map(set, spans)) == [expected] * found
