import numpy as np
import pytest

from mgcnn.data.pairs import Pairs
from mgcnn.datamodules import MSRP
from mgcnn.evaluation.baselines import baselines, unbeaten
from mgcnn.evaluation.overlap import common_words, overlap_features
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
    figures = baselines(TASKS[kind], splits_sharing(shared_words))
    assert figures["val_majority_accuracy"] == pytest.approx(majority)
    assert figures["test_overlap_accuracy"] == figures["test_common_words_accuracy"] == 1
    assert not any(name.startswith("train") for name in figures)


def test_baselines_learn_from_the_training_pairs_only():
    splits = splits_sharing({"0": 1, "1": 5}) | {"test": pairs_sharing({"1": 1, "0": 5}, 120, seed=3)}
    figures = baselines(TASKS["binary"], splits)
    assert figures["test_overlap_accuracy"] == 0
    assert figures["test_majority_accuracy"] == pytest.approx(1 / 3)


def test_similarity_baselines():
    figures = baselines(TASKS["similarity"], splits_sharing({"0": 0, "2.5": 3, "5": 6}))
    assert figures["val_common_words_spearman"] == pytest.approx(1)
    assert figures["val_overlap_pearson"] > 0.99


def test_ranking_baselines_on_closed_groups():
    texts = WORDS[:5]
    rows = [(f"about {a}", b, str(int(a == b))) for a in texts for b in texts]
    pairs = Pairs(*map(list, zip(*rows, strict=True)))
    figures = baselines(TASKS["ranking"], {"train": pairs, "val": pairs})
    assert figures["val_overlap_p_at_1"] == 1
    assert figures["val_chance_p_at_1"] == pytest.approx(0.2)
    assert figures["val_second_text_p_at_1"] <= 0.4


def test_the_second_text_scorer_exposes_a_giveaway():
    pairs = Pairs([word for word in WORDS for _ in "ab"], ["it is not", "yes indeed"] * 100, ["0", "1"] * 100)
    assert baselines(TASKS["ranking"], {"train": pairs, "val": pairs})["val_second_text_p_at_1"] == 1


def test_a_baseline_that_is_not_beaten_is_named():
    figures = {"val_accuracy": 0.7, "val_majority_accuracy": 0.6, "val_overlap_accuracy": 0.7}
    (warning,) = unbeaten(TASKS["binary"], figures | {"test_accuracy": 0.9})
    assert "word overlap" in warning


def test_with_a_rare_class_accuracy_is_not_what_must_be_beaten():
    figures = {
        "val_accuracy": 0.94,
        "val_majority_accuracy": 0.95,
        "val_auroc": 0.9,
        "val_majority_auroc": 0.5,
    }
    assert unbeaten(TASKS["binary"], figures) == []


def test_word_overlap_is_a_serious_baseline_on_msrp(corpora):
    data = MSRP(str(corpora / "msrp"))
    data.setup("fit")
    figures = baselines(data.task, data.splits)
    assert figures["test_majority_accuracy"] == pytest.approx(0.665, abs=0.001)
    assert figures["test_overlap_accuracy"] > 0.75
