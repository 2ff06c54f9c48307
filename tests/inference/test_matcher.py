import pickle
import shutil
import subprocess
import sys
from unittest import mock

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


@pytest.mark.parametrize("parts", [recommended_parts, lambda: {"encoder": nn.LSTM()}])
def test_unrelated_texts_in_an_unknown_script_score_near_0_and_no_other_score_changes(parts):
    pairs = [("ข้าวผัดกุ้ง", "รถยนต์ไฟฟ้า"), ("ข้าวผัดกุ้ง", "ข้าวผัดกุ้ง"), SENTENCES[:2]]
    calibration = Calibration(0.1, 3.0)
    trusting, capped = (
        matcher("binary", calibration, scripts=s, **parts()).score(pairs) for s in ([], ["LATIN"])
    )
    assert capped[0] < 0.001 < 0.5 < trusting[0] and np.array_equal(capped[1:], trusting[1:])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: matcher().score(("ab", "cd")), "item 0 is 'ab', not two strings"),
        (lambda: matcher().score([("a", "b"), ("a", float("nan"))]), "item 1"),
        (lambda: matcher().score([("a", "b", "c")]), "item 0"),
        (lambda: matcher().rank("query", "one candidate"), "list of strings"),
        (lambda: matcher("classes").rank("query", ["a"]), "Use predict"),
        (lambda: matcher("ranking").predict(PAIRS), "Use score"),
        (lambda: matcher().predict(PAIRS, threshold=80), "from 0 to 1"),
        (lambda: matcher().predict(PAIRS, threshold=float("nan")), "from 0 to 1"),
        (lambda: matcher("classes").predict(PAIRS, threshold=0.5), "two classes"),
        (lambda: Matcher(tiny_model(), device="abacus"), "cannot use the device 'abacus'"),
    ],
)
def test_misuse_is_explained(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_a_threshold_holds_for_one_call_or_until_it_is_set_again(tmp_path):
    classifier = matcher()
    scores = classifier.score(PAIRS)
    low, high = np.quantile(scores, [0.25, 0.75])
    classifier.threshold = low
    assert classifier.predict(PAIRS, threshold=high) == (scores >= high).tolist()
    assert classifier.predict(PAIRS) == (scores >= low).tolist()
    classifier.save(tmp_path / "model")
    assert Matcher.load(tmp_path / "model").threshold == low


@pytest.mark.parametrize("parts", [dict, recommended_parts, lambda: {"encoder": nn.LSTM()}])
@pytest.mark.parametrize("loaded", [False, True])
def test_a_matcher_pickles_at_any_time(parts, loaded, tmp_path):
    original = Matcher.load(save_tiny_model(tmp_path / "model", **parts())) if loaded else matcher(**parts())
    original.threshold = 0.25
    copies = [pickle.dumps(original)]
    scores, explanation = original.score(PAIRS), original.explain(*SENTENCES[:2])
    copies.append(pickle.dumps(original))
    shutil.rmtree(tmp_path / "model", ignore_errors=True)
    for copy in map(pickle.loads, copies):
        assert np.array_equal(copy.score(PAIRS), scores) and copy.threshold == 0.25
        assert copy.explain(*SENTENCES[:2]) == explanation


def test_scoring_needs_neither_torch_nor_numba(tmp_path):
    script = """
import pickle, sys
sys.modules.update(dict.fromkeys(["torch", "lightning", "mlflow", "datasets", "scipy", "pandas", "numba"]))
from mgcnn import Matcher
from mgcnn.cli import main
for model in ("paper", "recommended"):
    main(["score", model, "pairs.csv", "--threshold", "0"])
    main(["rank", model, "the road", "pairs.csv"])
    pickle.loads(pickle.dumps(Matcher.load(model))).save("copy")
for command in ("explain paper a b", "score lstm pairs.csv", "evaluate paper pairs.csv"):
    try:
        main(command.split())
    except SystemExit:
        pass
"""
    channels = [nn.ExactMatch(), nn.Association(4)]
    parts = {"paper": {}, "recommended": recommended_parts(channels=channels), "lstm": {"encoder": nn.LSTM()}}
    for name, settings in parts.items():
        Matcher.load(save_tiny_model(tmp_path / name, **settings)).score(PAIRS)  # compiles the kernels
    (tmp_path / "pairs.csv").write_text("text_a,text_b\nthe road,a road\n")
    run = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    assert run.stdout.count('"label": 1') == 2 and run.stdout.count('"rank"') == 4
    assert run.stderr.count("needs PyTorch") == 3


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
@pytest.mark.parametrize("parts", [dict, recommended_parts])
def test_a_gpu_agrees_with_the_cpu(parts):
    on_gpu = Matcher(tiny_model(**parts()), device="cuda").score(PAIRS)
    with fast.disabled():
        np.testing.assert_allclose(on_gpu, Matcher(tiny_model(**parts())).score(PAIRS), atol=1e-3)


def test_a_card_that_cannot_run_a_kernel_is_named_when_the_model_is_loaded(tmp_path, monkeypatch):
    folder = save_tiny_model(tmp_path / "model")
    error = RuntimeError("CUDA error: no kernel image is available for execution on the device")
    monkeypatch.setattr(torch, "ones", mock.Mock(side_effect=error))
    with pytest.raises(InputError, match=r"cannot use the device 'cuda:0' \(CUDA error: no kernel image"):
        Matcher.load(folder, device="cuda:0")
