import numpy as np
import pytest

from mgcnn.data.pairs import Pairs
from mgcnn.datamodules import MSRP
from mgcnn.evaluation.baselines import baselines, unbeaten, verdict
from mgcnn.evaluation.overlap import common_words, falls_with_overlap, overlap_features
from support.models import TASKS

WORDS = [f"word{letter}{other}" for letter in "abcdefghij" for other in "klmnopqrst"]


def pairs_sharing(shared_words, size, seed):
    """`shared_words` maps a label to how many of six words its pairs share. The first is commonest."""
    rng = np.random.default_rng(seed)
    names = list(shared_words)
    labels = [(names[:1] + names)[row % (len(names) + 1)] for row in range(size)]
    drawn = [rng.choice(WORDS, 12, replace=False) for _ in labels]
    starts = [6 - shared_words[label] for label in labels]
    second = [" ".join(words[start : start + 6]) for words, start in zip(drawn, starts, strict=True)]
    return Pairs([" ".join(words[:6]) for words in drawn], second, labels)


def splits_sharing(shared_words):
    return {
        name: pairs_sharing(shared_words, 120, seed) for seed, name in enumerate(("train", "val", "test"))
    }


def test_common_words_ignore_case_and_punctuation():
    pairs = Pairs(["The ferry, at 7.", "..."], ["the FERRY left", ""], ["1", "0"])
    assert common_words(pairs)[:, 0].tolist() == [2 / 5, 0]
    assert np.isfinite(overlap_features(pairs)).all()


@pytest.mark.parametrize(
    ("kind", "shared_words", "majority"),
    [
        ("binary", {"0": 1, "1": 5}, 2 / 3),
        ("binary", {"1": 5, "0": 1}, 2 / 3),
        ("classes", {"neutral": 3, "contradiction": 0, "entailment": 6}, 1 / 2),
        ("classes", {"neutral": 3, "entailment": 6}, 2 / 3),
    ],
)
def test_classifier_baselines(kind, shared_words, majority):
    metrics = baselines(TASKS[kind], splits_sharing(shared_words))
    assert metrics["val_majority_accuracy"] == pytest.approx(majority)
    assert metrics["test_overlap_accuracy"] == metrics["test_common_words_accuracy"] == 1
    assert not any(name.startswith("train") for name in metrics)


def test_baselines_learn_from_the_training_pairs_only():
    splits = splits_sharing({"0": 1, "1": 5}) | {"test": pairs_sharing({"1": 1, "0": 5}, 120, seed=3)}
    metrics = baselines(TASKS["binary"], splits)
    assert metrics["test_overlap_accuracy"] == 0
    assert metrics["test_majority_accuracy"] == pytest.approx(1 / 3)


def test_similarity_baselines():
    metrics = baselines(TASKS["similarity"], splits_sharing({"0": 0, "2.5": 3, "5": 6}))
    assert metrics["val_common_words_spearman"] == pytest.approx(1)
    assert metrics["val_overlap_pearson"] > 0.99


def test_ranking_baselines_on_closed_groups():
    texts = WORDS[:5]
    rows = [(f"about {a}", b, str(int(a == b))) for a in texts for b in texts]
    pairs = Pairs(*map(list, zip(*rows, strict=True)))
    metrics = baselines(TASKS["ranking"], {"train": pairs, "val": pairs})
    assert metrics["val_overlap_p_at_1"] == 1
    assert metrics["val_chance_p_at_1"] == pytest.approx(0.2)
    assert metrics["val_second_text_p_at_1"] <= 0.4


def test_the_second_text_scorer_exposes_a_giveaway():
    pairs = Pairs([word for word in WORDS for _ in "ab"], ["it is not", "yes indeed"] * 100, ["0", "1"] * 100)
    assert baselines(TASKS["ranking"], {"train": pairs, "val": pairs})["val_second_text_p_at_1"] == 1


def test_a_baseline_that_is_not_beaten_is_named():
    metrics = {"val_accuracy": 0.7, "val_majority_accuracy": 0.6, "val_overlap_accuracy": 0.7}
    (warning,) = unbeaten(TASKS["binary"], metrics | {"test_accuracy": 0.9})
    assert "word overlap" in warning


def test_with_a_rare_class_accuracy_is_not_what_must_be_beaten():
    metrics = {
        "val_accuracy": 0.94,
        "val_majority_accuracy": 0.95,
        "val_auroc": 0.9,
        "val_majority_auroc": 0.5,
    }
    assert unbeaten(TASKS["binary"], metrics) == []


@pytest.mark.parametrize(
    ("metrics", "start"),
    [
        ({"accuracy": 0.8, "majority_accuracy": 0.6, "overlap_accuracy": 0.7}, "beats word overlap"),
        ({"p_at_1": 0.5, "second_text_p_at_1": 0.6, "overlap_p_at_1": 0.4}, "does not beat a scorer"),
        ({"loss": 2.9, "unigram_loss": 3.3}, "beats a model that ignores context"),
    ],
)
def test_the_verdict_names_the_strongest_baseline(metrics, start):
    assert verdict({f"val_{name}": value for name, value in metrics.items()}).startswith(f"The model {start}")


@pytest.mark.parametrize(
    ("shared_words", "falls"),
    [
        ({"0": 1, "1": 5}, False),
        ({"0": 5, "1": 1}, True),
        ({"0": 3, "1": 3}, False),
        ({"1": 3}, False),
        ({"0": 6, "2.5": 3, "5": 0}, True),
    ],
)
def test_labels_that_fall_as_texts_overlap_are_noticed(shared_words, falls):
    pairs = pairs_sharing(shared_words, 200, seed=0)
    assert falls_with_overlap(pairs, np.array(pairs.labels, float)) == falls


def test_word_overlap_is_a_serious_baseline_on_msrp(corpora):
    data = MSRP(str(corpora / "msrp"))
    data.setup("fit")
    metrics = baselines(data.task, data.splits)
    assert metrics["test_majority_accuracy"] == pytest.approx(0.665, abs=0.001)
    assert metrics["test_overlap_accuracy"] > 0.75
