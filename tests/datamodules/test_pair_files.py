import pytest

from mgcnn.cli.trainer.commands import parse_arguments
from mgcnn.datamodules import PairFiles
from mgcnn.errors import InputError
from support.data import batch_rows, ready, varied_rows, write_csv


@pytest.mark.parametrize(
    ("task", "labels", "targets"),
    [
        ("binary", ["no", "yes"], {0, 1}),
        ("binary", [0, 0.25, 1], {0, 0.25, 1}),
        ("classes", ["red", "green", "blue"], {0, 1, 2}),
        ("similarity", [1, 2, 5], {0, 0.25, 1}),
    ],
)
def test_each_task_gets_its_targets(tmp_path, task, labels, targets):
    data = ready(PairFiles(write_csv(tmp_path / "pairs.csv", varied_rows(60, labels)), task=task))
    assert data.task.kind == task
    assert {name: len(pairs) for name, pairs in data.splits.items()} == {"train": 54, "val": 6}
    assert {target for batch in data.train_dataloader() for target in batch.targets.tolist()} == targets


def test_columns_and_the_positive_class_can_be_named(tmp_path):
    rows = [(label, b, a) for a, b, label in varied_rows(20, [1, 2])]
    path = write_csv(tmp_path / "pairs.csv", rows, ("verdict", "reply", "post"))
    data = ready(PairFiles(path, text_a="post", text_b=2, label="verdict", positive=1))
    assert data.task.classes == ("2", "1")
    assert all(text.startswith("a") for text in data.splits["train"].text_a)


def test_the_summary_records_splits_and_leaks_and_only_training_text_is_learned_from(tmp_path):
    rows = varied_rows(30)
    parts = {"train": rows[:20], "val": rows[18:25], "test": rows[25:]}
    data = ready(
        PairFiles(**{name: write_csv(tmp_path / f"{name}.csv", part) for name, part in parts.items()})
    )
    summary = data.summary()
    assert [summary[f"{name}_pairs"] for name in parts] == [20, 7, 5]
    assert summary["train_val_shared"] == 2
    assert data.fingerprint == summary["train_fingerprint"] != summary["val_fingerprint"]
    assert set(data.training_texts()) == {text for row in parts["train"] for text in row[:2]}
    assert sorted(*batch_rows(data.test_dataloader())) == list(range(5))


def test_files_are_read_once(tmp_path):
    data = ready(PairFiles(write_csv(tmp_path / "pairs.csv", varied_rows(20))))
    (tmp_path / "pairs.csv").unlink()
    data.setup()
    assert len(data.splits["train"]) == 18


def test_missing_splits_name_their_settings(tmp_path):
    with pytest.raises(InputError, match=r"data\.train"):
        PairFiles().setup()
    data = ready(PairFiles(write_csv(tmp_path / "pairs.csv", varied_rows(20))))
    assert "test" not in data.splits
    with pytest.raises(InputError, match=r"data\.test"):
        data.test_dataloader()


def test_an_unknown_test_label_is_refused_before_training(tmp_path):
    train = write_csv(tmp_path / "train.csv", varied_rows(30, ["red", "green", "blue"]))
    test = write_csv(tmp_path / "test.csv", varied_rows(3, ["mauve"], "t"))
    with pytest.raises(InputError, match="mauve"):
        PairFiles(train, test=test, task="classes").setup()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("batch_size", 0),
        ("val_fraction", 0),
        ("val_fraction", 1),
        ("split_seed", -1),
        ("max_group_size", 1),
        ("negatives", 0),
        ("teacher_pairs", -1),
    ],
)
def test_a_setting_out_of_range_is_named(name, value):
    with pytest.raises(InputError, match=f"data.{name}"):
        PairFiles("pairs.csv", **{name: value})


def test_an_encoding_and_a_label_for_unlabelled_rows_can_be_named(tmp_path):
    rows = [(f"привет {a}", b, label) for a, b, label in varied_rows(30, [-1, 0, 1])]
    path = tmp_path / "pairs.csv"
    path.write_text("\n".join(["text_a,text_b,label", *(",".join(map(str, row)) for row in rows)]), "koi8-r")
    arguments = [
        "--config=paraphrase",
        f"--data.train={path}",
        "--data.encoding",
        "koi8-r",
        "--data.no_label",
        "-1",
    ]
    pairs = parse_arguments("fit", arguments).data.read_splits()["train"]
    assert pairs.text_a == [a for a, _, label in rows if label != -1]
