import subprocess
import sys

import numpy as np
import pytest
import torch

from mgcnn import InputError, Matcher, nn
from mgcnn.inference.decision import Calibration
from mgcnn.nn import fast
from mgcnn.task import Task
from support.models import SENTENCES, random_pairs, recommended_parts, save_tiny_model, shaken, tiny_model

PAIRS = random_pairs(30)


def matcher(kind="binary", calibration=None, **settings):
    model = tiny_model(kind, **settings)
    model.calibration = calibration or Calibration()
    shaken(model.network)
    return Matcher(model)


def test_scores_are_calibrated_and_labels_follow_the_stored_threshold():
    logits = matcher().logits(PAIRS)[:, 0].astype(float)
    expected = 1 / (1 + np.exp(-(2 * logits - 0.3)))
    threshold = float(np.median(expected))
    calibrated = matcher(calibration=Calibration(2.0, -0.3, threshold))
    np.testing.assert_allclose(calibrated.score(PAIRS), expected)
    assert calibrated.predict(PAIRS) == (expected >= threshold).astype(int).tolist()


def test_with_more_classes_the_score_is_the_predicted_ones_probability():
    classifier = matcher("classes", Calibration(scale=0.5), **recommended_parts())
    probabilities = torch.from_numpy(classifier.logits(PAIRS) / 2).softmax(dim=1)
    np.testing.assert_allclose(classifier.score(PAIRS), probabilities.amax(dim=1), rtol=1e-5)
    assert classifier.predict(PAIRS) == [classifier.task.classes[i] for i in probabilities.argmax(dim=1)]


def test_similarity_is_on_the_labels_scale():
    scores = matcher("similarity").score(PAIRS)
    np.testing.assert_allclose(scores, 5 * matcher("binary").score(PAIRS))


def test_rank_puts_the_best_first_and_keeps_the_order_of_equals():
    ranker, candidates = matcher("ranking"), [*SENTENCES, SENTENCES[0]]
    ranked = ranker.rank("the road", iter(candidates))
    scores = ranker.score([("the road", text) for text in candidates])
    assert ranked == [(i, candidates[i], scores[i]) for i in sorted(range(7), key=lambda i: -scores[i])]


def test_a_ranker_whose_relevances_have_names_predicts_no_label():
    model = tiny_model("ranking")
    model.task = Task("ranking", ("irrelevant", "relevant"))
    assert Matcher(model).explain("the road", "a road").label is None
    with pytest.raises(InputError, match="no labels to predict"):
        Matcher(model).predict(PAIRS)


def test_the_callers_default_dtype_and_autocast_leave_scores_alone(tmp_path):
    folder = save_tiny_model(tmp_path / "model", **recommended_parts())
    torch.set_default_dtype(torch.bfloat16)
    try:
        loaded = Matcher.load(folder)
    finally:
        torch.set_default_dtype(torch.float32)
    with torch.autocast("cpu"):
        scores = loaded.score(PAIRS)
    assert np.array_equal(scores, Matcher.load(folder).score(PAIRS))


@pytest.mark.parametrize("parts", [dict, lambda: {"encoder": nn.LSTM()}])
def test_any_iterable_of_pairs_is_scored_in_order(parts):
    scorer = matcher(**parts())
    expected = [scorer.score([pair])[0] for pair in PAIRS]
    for pairs in (iter(PAIRS), np.array(PAIRS), map(list, PAIRS)):
        np.testing.assert_allclose(scorer.score(pairs), expected, atol=1e-5)
    assert scorer.score([]).shape == (0,) and scorer.predict([]) == []


def test_cut_texts_are_counted_in_one_warning(caplog):
    short = matcher(max_tokens=8)
    long = "rain closed the road " * 5
    scores = short.score([(long, "road"), (long + "for two days", "road"), (long, long)])
    assert scores[0] == scores[1]
    assert caplog.messages == ["Cut 4 texts at 8 tokens."]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: matcher().score(("ab", "cd")), "item 0 is 'ab', not two strings"),
        (lambda: matcher().score([("a", "b"), ("a", float("nan"))]), "item 1"),
        (lambda: matcher().score([("a", "b", "c")]), "item 0"),
        (lambda: matcher().rank("query", "one candidate"), "list of strings"),
        (lambda: matcher("classes").rank("query", ["a"]), "Use predict"),
        (lambda: matcher("ranking").predict(PAIRS), "Use score"),
        (lambda: Matcher(tiny_model(), device="abacus"), "cannot use the device 'abacus'"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_using_a_model_imports_no_training_library(tmp_path):
    script = """
import sys
from mgcnn.cli import main
main(["--help"])
assert "torch" not in sys.modules
main(["explain", sys.argv[1], "the road", "a road"])
assert not {"lightning", "mlflow", "datasets"} & set(sys.modules)
"""
    run = subprocess.run(
        [sys.executable, "-c", script, save_tiny_model(tmp_path / "model")], capture_output=True
    )
    assert run.returncode == 0, run.stderr


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("parts", [dict, recommended_parts])
def test_a_gpu_agrees_with_the_cpu(parts):
    on_gpu = Matcher(tiny_model(**parts()), device="cuda").score(PAIRS)
    with fast.disabled():
        np.testing.assert_allclose(on_gpu, Matcher(tiny_model(**parts())).score(PAIRS), atol=1e-3)
