import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn.data.batching import TOKEN_BUDGET
from mgcnn.data.groups import Groups
from mgcnn.datamodules import PairFiles
from mgcnn.errors import InputError
from support.data import batch_rows, ready, write_csv


def group(query, labels):
    return [(f"query {query}", f"candidate {query} {i}", label) for i, label in enumerate(labels)]


def ranking(tmp_path, rows, **settings):
    path = write_csv(tmp_path / "pairs.csv", rows)
    return PairFiles(path, path, task="ranking", **settings)


def groups_of(batch):
    return [batch.rows[positions[positions >= 0]].tolist() for positions in batch.groups]


def test_groups_stay_whole_over_ranks_and_share_their_first_text(tmp_path):
    rows = sorted(
        (row for q in range(21) for row in group(q, [1] + [0] * (1 + q % 4))), key=lambda r: r[1][-1]
    )
    expected = sorted([i for i, row in enumerate(rows) if row[0] == f"query {q}"] for q in range(21))
    ranks = [ready(ranking(tmp_path, rows, batch_size=4), rank, 2) for rank in range(2)]
    for loader in (PairFiles.train_dataloader, PairFiles.val_dataloader):
        batches = [batch for data in ranks for batch in loader(data) if batch.rows[0] >= 0]
        assert sorted(members for batch in batches for members in groups_of(batch)) == expected
        for batch in batches:
            assert len(batch.a.ids) == len(batch.groups)
            assert batch.a.ids[batch.a_index].tolist() == [
                ranks[0].tokenizer.ids(rows[r][0]) for r in batch.rows
            ]
            assert batch.b.ids.tolist() == [ranks[0].tokenizer.ids(rows[r][1]) for r in batch.rows]
            assert batch.targets.tolist() == [rows[r][2] for r in batch.rows]


def test_a_named_group_may_hold_different_first_texts(tmp_path):
    rows = [(f"a{i}", f"b{i}", i % 2, f"g{i // 2}") for i in range(20)]
    path = write_csv(tmp_path / "pairs.csv", rows, ("text_a", "text_b", "label", "group"))
    data = ready(PairFiles(path, path, task="ranking"))
    (batch,) = data.train_dataloader()
    assert batch.groups.shape == (10, 2)
    assert batch.a.ids[batch.a_index].tolist() == [data.tokenizer.ids(rows[row][0]) for row in batch.rows]


def test_groups_with_nothing_to_rank_are_counted_and_not_trained_on(tmp_path, caplog):
    data = ready(ranking(tmp_path, group(0, [1, 0]) + group(1, [0, 0]) + group(2, [0]) + group(3, [1, 1])))
    assert "of 4 train groups, 2 have no positive and 1 have no negative" in caplog.text
    assert data.summary()["val_groups_without_positive"] == 2
    assert batch_rows(data.train_dataloader()) == [[0, 1]]
    assert sorted(*batch_rows(data.val_dataloader())) == list(range(7))


def test_nothing_to_rank_is_an_error(tmp_path):
    with pytest.raises(InputError, match="group"):
        ranking(tmp_path, group(0, [1, 1]) + group(1, [0, 0])).setup()


def test_a_huge_group_is_sampled_for_training_and_divided_for_evaluation(tmp_path):
    data = ready(ranking(tmp_path, group(0, [1, 1] + [0] * 4000), max_group_size=8))
    loader = data.train_dataloader()
    (first,), (second,) = batch_rows(loader), batch_rows(loader)
    assert len(first) == len(second) == 8
    assert set(first) & set(second) == {0, 1}
    loader.sampler.seek(1)
    assert batch_rows(loader) == [second]

    batches = list(data.val_dataloader())
    assert sorted(row for rows in batch_rows(batches) for row in rows) == list(range(4002))
    assert max(batch.b.ids.numel() for batch in batches) <= TOKEN_BUDGET


@given(
    st.lists(
        st.lists(st.sampled_from([0, 0.25, 0.5, 1, 3]), min_size=1, max_size=20), min_size=1, max_size=6
    ),
    st.integers(2, 10),
)
def test_a_sample_keeps_a_best_and_a_worst_candidate_of_each_group(relevance, limit):
    group_ids = np.repeat(np.arange(len(relevance)), [len(labels) for labels in relevance])
    groups = Groups.of_rows(group_ids, np.concatenate(relevance))
    sample = groups.sample(limit, np.random.default_rng(0))

    assert sample.sizes.tolist() == [min(len(labels), limit) for labels in relevance]
    assert group_ids[sample.a_rows].tolist() == np.repeat(np.arange(len(sample)), sample.sizes).tolist()
    assert len(set(sample.a_rows)) == len(sample.a_rows)
    assert sample.highest(sample.targets).tolist() == [max(labels) for labels in relevance]
    assert sample.lowest(sample.targets).tolist() == [min(labels) for labels in relevance]
