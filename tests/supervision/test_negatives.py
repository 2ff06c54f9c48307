import logging

import pytest

from mgcnn.data.identity import text_key
from mgcnn.datamodules import PairFiles
from mgcnn.errors import InputError
from mgcnn.supervision.neighbours import Retriever
from mgcnn.vocabulary import transformer
from support.bert import write_tiny_bert
from support.data import ready, write_csv

TOPICS = ["ferry", "museum", "bakery", "harbour", "library", "stadium", "theatre", "clinic", "market", "zoo"]
DAYS = ["Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"]
FAQ = [
    (f"When does the {topic} open on {day}?", f"The {topic} opens early on {day}.")
    for topic in TOPICS
    for day in DAYS
]


def files(tmp_path, task="ranking", *, splits, **settings):
    header = ("question", "answer")
    paths = {name: write_csv(tmp_path / f"{name}.csv", rows, header) for name, rows in splits.items()}
    return ready(PairFiles(task=task, **paths, **settings))


def labelled(pairs, label):
    return [
        (a, b) for a, b, its in zip(pairs.text_a, pairs.text_b, pairs.labels, strict=True) if its == label
    ]


@pytest.mark.parametrize("task", ["ranking", "binary"])
@pytest.mark.parametrize("label", [None, "1", "yes"])
def test_matches_alone_train_and_the_fit_says_how(tmp_path, caplog, task, label):
    caplog.set_level(logging.INFO)
    rows, header = ([(*row, label) for row in FAQ], ["label"]) if label else (FAQ, [])
    data = ready(PairFiles(write_csv(tmp_path / "faq.csv", rows, ["question", "answer", *header]), task=task))
    assert data.task.kind == task
    assert "54 train pairs got 216 negatives" in caplog.text
    assert sorted(pair for pairs in data.splits.values() for pair in labelled(pairs, "1")) == sorted(FAQ)
    assert data.summary()["val_mined_negatives"] == 24
    assert data.summary()["train_negatives_short"] == data.summary()["train_duplicates"] == 0
    targets = [target for batch in data.train_dataloader() for target in batch.targets.tolist()]
    assert (targets.count(1), targets.count(0)) == (54, 216)


@pytest.mark.parametrize("task", ["ranking", "binary"])
def test_each_triplet_is_a_better_and_a_worse_pair(tmp_path, task):
    rows = [(*FAQ[i], FAQ[i - 1][1]) for i in range(20)]
    path = write_csv(tmp_path / "triplets.csv", rows, ("anchor", "positive", "negative"))
    data = ready(PairFiles(path, task=task, batch_size=64))
    (batch,) = data.train_dataloader()
    assert sorted(batch.targets.tolist()) == [0] * 18 + [1] * 18
    assert task == "binary" or batch.groups.shape == (18, 2)


def test_most_negatives_resemble_their_query(tmp_path):
    data = files(tmp_path, splits={"train": FAQ, "val": FAQ[:2]}, negatives=2)
    negatives = labelled(data.splits["train"], "0")
    same_topic = [query.split()[3] == answer.split()[1] for query, answer in negatives]
    assert sum(same_topic) > 0.3 * len(negatives)  # 5 in 59 by chance


def test_no_answer_nor_its_copy_nor_a_linked_text_is_a_negative_and_a_shortfall_is_counted(tmp_path, caplog):
    linked = [
        ("reset my password", "Use the link."),
        ("Reset  my password", "Call us."),
        ("forgot my password", "use  the LINK."),
        ("forgot my password", "Write to us."),
        ("locked out", "reset my password"),
    ]
    others = [("opening hours", "From nine."), ("where are you", "At the harbour.")]
    data = files(tmp_path, splits={"train": linked + others, "val": others}, negatives=3)
    negatives = labelled(data.splits["train"], "0")
    queries = {text_key(query) for query, _ in linked}
    assert {answer for query, answer in negatives if text_key(query) in queries} == {b for _, b in others}
    assert data.summary()["train_negatives_short"] == 3 * 5 - 2 * len(queries)
    assert "9 short" in caplog.text


def test_splits_keep_their_texts_apart_and_the_test_data_changes_no_other(tmp_path):
    splits = {"train": FAQ[:20], "val": FAQ[20:40], "test": FAQ[40:]}
    data = files(tmp_path, splits=splits)
    for name, rows in splits.items():
        assert len(negatives := labelled(data.splits[name], "0")) == 80
        assert {answer for _, answer in negatives} <= {answer for _, answer in rows}
    linking = [(FAQ[0][0], answer) for _, answer in FAQ[1:10]]
    other = files(tmp_path, splits=splits | {"test": linking})
    assert [other.splits[name] for name in ("train", "val")] == [data.splits["train"], data.splits["val"]]
    assert not {answer for _, answer in labelled(other.splits["test"], "0")} & {b for _, b in FAQ[:10]}


def test_a_fresh_cache_mines_the_same_negatives(tmp_path, monkeypatch):
    first = files(tmp_path, splits={"train": FAQ})
    monkeypatch.setenv("MGCNN_CACHE", str(tmp_path / "cache"))
    assert files(tmp_path, splits={"train": FAQ}).splits == first.splits


def test_pairs_that_are_all_linked_are_refused(tmp_path):
    with pytest.raises(InputError, match=r"train\.csv.*none can be a negative"):
        files(tmp_path, splits={"train": [(question, "Yes.") for question, _ in FAQ]})


def test_a_group_links_its_rows_but_each_query_is_ranked_alone(tmp_path):
    rows = [(*row, row[1].split()[1]) for row in FAQ]
    path = write_csv(tmp_path / "faq.csv", rows, ("question", "answer", "group"))
    data = ready(PairFiles(path, task="ranking"))
    assert all(query.split()[3] != answer.split()[1] for query, answer in labelled(data.splits["train"], "0"))
    assert (data.summary()["train_groups"], data.summary()["val_groups"]) == (54, 6)


def test_a_model_that_cannot_embed_texts_leaves_the_letters(tmp_path, caplog):
    (tmp_path / "static").mkdir()
    (tmp_path / "static/config.json").write_text('{"model_type": "model2vec"}')
    data = PairFiles(write_csv(tmp_path / "faq.csv", FAQ, ("question", "answer")), task="ranking")
    data.vectors = str(tmp_path / "static")
    assert ready(data).summary()["train_mined_negatives"] == 216
    assert "n-grams alone" in caplog.text


def mined_with(tmp_path, vectors):
    data = PairFiles(write_csv(tmp_path / "faq.csv", FAQ, ("question", "answer")), task="ranking")
    data.vectors = str(vectors)
    data.setup()
    return data.splits["train"].text_b


def test_a_failed_download_stops_mining_and_nothing_is_cached(tmp_path, monkeypatch):
    def fail(*_, **__):
        raise InputError("downloading it from Hugging Face failed")

    monkeypatch.setenv("MGCNN_CACHE", str(tmp_path / "cache"))
    bert = write_tiny_bert(tmp_path / "bert")
    monkeypatch.setattr(transformer, "load_pretrained", fail)
    with pytest.raises(InputError, match="downloading"):
        mined_with(tmp_path, bert)
    assert [path.suffix for path in (tmp_path / "cache/negatives").iterdir()] in ([], [".lock"])


def test_another_model_of_the_same_name_mines_afresh(tmp_path):
    first, second = (mined_with(tmp_path, write_tiny_bert(tmp_path / "bert", seed=seed)) for seed in (0, 1))
    assert first != second


def test_mining_runs_on_the_device_that_it_is_given(tmp_path):
    retriever = Retriever(str(write_tiny_bert(tmp_path / "bert", seed=2)), "cuda:99")
    with pytest.raises(InputError, match="cuda:99"):
        retriever.index(["a text"])
