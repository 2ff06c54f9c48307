import logging
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest

from mgcnn.datamodules import PairFiles
from mgcnn.errors import InputError
from mgcnn.inference.matcher import Matcher
from mgcnn.supervision import distillation, teachers
from support.bert import write_tiny_bert
from support.data import ready, write_csv
from support.models import random_pairs, save_tiny_model

THINGS = ["ferry", "museum", "bakery", "harbour", "library", "stadium", "theatre", "clinic", "market", "zoo"]
LABELS = {"binary": (0, 1), "ranking": (0, 1), "similarity": (1, 5), "classes": ("other", "same")}


def rows(things, task="binary"):
    no, yes = LABELS[task]
    pairs = [(f"{a} hours", f"{b} opens", yes if a == b else no) for a in things for b in (a, "shop")]
    return pairs + [(f"{a} hours", f"{a} shut", "opposite") for a in things if task == "classes"]


class Oracle(teachers.Teacher):
    """Knows that two texts match if they start alike. Its scale is its own."""

    def __init__(self, name, outputs=("score",), sign=1):
        Path(name).mkdir(exist_ok=True)
        Path(name, "weights").write_text(name)  # so that no other test's cached scores are read
        super().__init__(name)
        self.outputs, self.sign, self.seen = list(outputs), sign, []

    def _run(self, pairs):
        self.seen += pairs
        same = np.array([a.split()[0] == b.split()[0] for a, b in pairs])
        shut = np.array(["shut" in b for _, b in pairs])
        logits = {"score": same - 2.0, "same": same & ~shut, "opposite": same & shut, "other": ~same}
        return 3.0 * self.sign * np.stack([logits[name.lower()] for name in self.outputs], axis=1)


@pytest.fixture
def taught(tmp_path, monkeypatch):
    def taught(task="binary", teacher=None, train=None, **settings):
        train = write_csv(tmp_path / "train.csv", train or rows(THINGS[:8], task))
        val = write_csv(tmp_path / "val.csv", rows(THINGS[8:], task) if task in LABELS else [])
        data = PairFiles(train, val, task=task, batch_size=500, **settings)
        if isinstance(teacher, dict | None):
            data.oracle = Oracle(str(tmp_path / "oracle"), **teacher or {})
            monkeypatch.setattr(distillation, "load_teacher", lambda *_: data.oracle)
        data.teacher = str(teacher)
        return ready(data)

    return taught


def texts_file(tmp_path, lines):
    (tmp_path / "texts.txt").write_text("\n".join(lines))
    return str(tmp_path / "texts.txt")


def targets(data):
    """Of the pairs in the training batches."""
    pairs = data._training.pairs()
    return {
        pairs[row]: target
        for batch in data.train_dataloader()
        for row, target in zip(batch.rows.tolist(), batch.targets.tolist(), strict=True)
    }


@pytest.mark.parametrize("task", ["binary", "similarity", "ranking"])
def test_mined_pairs_get_soft_targets_on_the_tasks_scale(taught, tmp_path, caplog, task):
    caplog.set_level(logging.INFO)
    data = taught(task, unlabelled=texts_file(tmp_path, ["school starts", "school begins", "garage sale"]))
    found = targets(data)
    assert len(found) > 16
    assert all(0 < target < 1 for target in found.values())
    assert found.get(("school starts", "school begins"), found.get(("school begins", "school starts"))) > 0.5
    assert all(
        (target > 0.5) == (a.split()[0] == b.split()[0])
        for (a, b), target in found.items()
        if "garage" not in a
    )
    assert f"16 labelled, 0 unlabelled and {data.summary()['taught_pairs']} mined" in caplog.text
    assert sorted(target for batch in data.val_dataloader() for target in batch.targets.tolist()) == [
        0,
        0,
        1,
        1,
    ]


def test_classes_are_matched_by_name(taught):
    data = taught("classes", {"outputs": ("SAME", "Other", "opposite")})
    assert data.task.classes == ("opposite", "other", "same")
    found = targets(data)
    assert np.sum(list(found.values()), axis=1) == pytest.approx(1, abs=1e-5)
    assert np.argmax(found["ferry hours", "ferry shut"]) == 0
    assert {np.argmax(target) for (a, b), target in found.items() if a.split()[0] != b.split()[0]} == {1}


def test_no_validation_text_is_mined_or_learned_from(taught, tmp_path):
    data = taught(unlabelled=texts_file(tmp_path, ["ZOO  hours", "zoo keeper"]))
    assert data.unlabelled_texts() == ["zoo keeper"]
    assert "zoo keeper" in data.training_texts()
    assert data.fingerprint != taught().fingerprint
    mined = {text for pair in data.oracle.seen[16:] for text in pair}
    assert "zoo keeper" in mined
    assert not mined & {"ZOO  hours", "zoo hours", "zoo opens", "shop opens"}


def test_unlabelled_pairs_come_first_and_the_limit_holds(taught, tmp_path):
    given = [("school starts", "garage sale"), ("pier 4", "pier four")]
    data = taught(unlabelled=write_csv(tmp_path / "new.csv", given, ("text_a", "text_b")), teacher_pairs=6)
    assert data.oracle.seen[16:18] == given
    assert 2 < data.summary()["taught_pairs"] <= 6
    assert len(targets(taught(teacher_pairs=0))) == 16


def test_a_second_process_reads_the_teachers_scores_from_the_cache(taught):
    first, second = taught(), taught()
    assert first.oracle.seen
    assert not second.oracle.seen
    assert targets(first) == targets(second)


@pytest.mark.parametrize(
    ("task", "teacher", "message"),
    [
        ("binary", {"sign": -1}, "doesn't suit this task"),
        ("binary", {"outputs": ("same", "other", "opposite")}, "needs one score"),
        ("classes", {}, "gives one score, but the data's classes"),
    ],
)
def test_a_teacher_that_does_not_suit_the_task_is_refused(taught, task, teacher, message):
    with pytest.raises(InputError, match=message):
        taught(task, teacher)


def test_an_empty_unlabelled_file_is_refused(taught, tmp_path):
    with pytest.raises(InputError, match=r"texts\.txt holds no text"):
        taught(unlabelled=texts_file(tmp_path, [""]))


def test_a_model_folder_teaches_its_own_probabilities(taught, tmp_path):
    folder = save_tiny_model(tmp_path / "teacher")
    matcher, pairs = Matcher.load(folder), random_pairs(24)[4:]
    scores = matcher.score(pairs)
    labels = (scores > np.median(scores)).astype(int)
    found = targets(taught(teacher=folder, train=[(*pair, y) for pair, y in zip(pairs, labels, strict=True)]))
    assert [found.pop(pair) for pair in pairs] == pytest.approx((scores + labels) / 2, abs=1e-5)
    assert len(found) > 20
    assert list(found.values()) == pytest.approx(matcher.score(found), abs=1e-5)


def test_a_teacher_with_outside_classes_needs_trust(tmp_path, monkeypatch):
    (tmp_path / "own_head.py").write_text("from mgcnn.nn import MLP\nclass Head(MLP): pass\n")
    monkeypatch.syspath_prepend(tmp_path)
    folder = save_tiny_model(tmp_path / "teacher", head=import_module("own_head").Head())
    pairs = random_pairs(24)[4:]
    scores = Matcher.load(folder, trust_code=True).score(pairs)
    labelled = [(*pair, int(score > np.median(scores))) for pair, score in zip(pairs, scores, strict=True)]
    data = PairFiles(*[write_csv(tmp_path / "pairs.csv", labelled)] * 2)
    data.teacher = str(folder)
    with pytest.raises(InputError, match="trust"):
        data.setup()
    data.trust_code = True
    assert "taught_pairs" in ready(data).summary()


def test_a_cross_encoder_scores_each_pair_as_it_would_alone(tmp_path):
    teacher = teachers.load_teacher(str(write_tiny_bert(tmp_path / "cross", labels=2)))
    pairs = [("the dog runs " * 9, "a cat"), ("no", "a bird sings"), ("my card " * 200, "lost")]
    alone = [
        teacher._model(**teacher._tokenizer(*pair, truncation=True, return_tensors="pt")).logits[0].tolist()
        for pair in pairs
    ]
    assert teacher.outputs == ["0", "1"]
    assert teacher.logits(pairs) == pytest.approx(np.array(alone), abs=1e-6)
    with pytest.raises(InputError, match="--teacher"):
        teachers.load_teacher(str(write_tiny_bert(tmp_path / "encoder")))


def test_another_teacher_of_the_same_name_scores_afresh(tmp_path):
    folders = (write_tiny_bert(tmp_path / "cross", labels=1, seed=seed) for seed in (0, 1))
    first, second = (teachers.load_teacher(str(folder)).logits([("a dog", "a cat")]) for folder in folders)
    assert first != second


def test_a_teacher_runs_on_the_device_that_it_is_given(tmp_path, monkeypatch):
    monkeypatch.setattr("torch.cuda.is_available", lambda: True)
    for folder in (write_tiny_bert(tmp_path / "cross", labels=1), save_tiny_model(tmp_path / "ours")):
        assert teachers.load_teacher(str(folder)).logits([("a dog", "a cat")]).shape == (1, 1)
        with pytest.raises(InputError, match="meta:x"):
            teachers.load_teacher(str(folder), device="meta:x")
