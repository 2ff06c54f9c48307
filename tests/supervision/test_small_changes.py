import logging

import pytest

from mgcnn.datamodules import PairFiles
from support.data import batch_rows, ready, write_csv

ROWS = [
    (f"The ship {i} will sail with {i + 2} men.", f"The ship {i} sails with {i + 2} men.", "yes")
    if i % 2
    else (f"The shop {i} is open on Monday.", f"Why did it rain for {i} days?", "no")
    for i in range(60)
]


def files(tmp_path, rows=ROWS, rank=0, world_size=1, **settings):
    return ready(PairFiles(write_csv(tmp_path / "pairs.csv", rows), **settings), rank, world_size)


def epoch(loader):
    return sorted(row for rows in batch_rows(loader) for row in rows)


def test_augmented_pairs_reach_training_alone(tmp_path, caplog):
    caplog.set_level(logging.INFO)
    plain, data = files(tmp_path), files(tmp_path, small_changes=True)
    augmented = data.summary()["augmented_pairs"]
    assert f"of {augmented} augmented pairs (typo " in caplog.text
    assert data.splits == plain.splits
    assert data.fingerprint == plain.fingerprint
    assert data.summary() == plain.summary() | {"augmented_pairs": augmented}
    assert list(data.training_texts()) == list(plain.training_texts())
    assert epoch(data.val_dataloader()) == list(range(6))

    assert epoch(plain.train_dataloader()) == list(range(54))
    loader = data.train_dataloader()
    first, second = epoch(loader), epoch(loader)
    assert first[:54] == second[:54] == list(range(54))
    assert len(first) == len(second) > 54
    assert first != second


def test_ranks_share_out_the_same_augmented_pairs(tmp_path):
    def pairs(data):
        return [
            (tuple(filter(None, a)), tuple(filter(None, b)), target)
            for batch in data.train_dataloader()
            for a, b, target in zip(
                batch.a.ids.tolist(), batch.b.ids.tolist(), batch.targets.tolist(), strict=True
            )
        ]

    ranks = [pairs(files(tmp_path, rank=rank, world_size=2, small_changes=True)) for rank in range(2)]
    assert sorted(ranks[0] + ranks[1]) == sorted(pairs(files(tmp_path, small_changes=True)))


def test_a_measured_pair_is_never_an_augmented_one(tmp_path):
    rows = [("it is open", "it is open now", "yes"), ("the sun", "my card", "no")] * 100
    val = write_csv(tmp_path / "val.csv", [("It is NOT open", "it is open", "no"), *rows[:1]])
    made, kept = (
        {frozenset(pair) for pair in files(tmp_path, rows, val=path, small_changes=True)._training.pairs()}
        for path in (write_csv(tmp_path / "other.csv", ROWS[:2]), val)
    )
    assert frozenset({"it is open", "it is not open"}) in made - kept


@pytest.mark.parametrize(
    ("settings", "reason"), [({"positive": "no"}, "--data.positive"), ({"task": "similarity"}, "yes or no")]
)
def test_none_are_added_where_yes_cannot_mean_the_same(tmp_path, caplog, settings, reason):
    caplog.set_level(logging.INFO)
    data = files(tmp_path, small_changes=True, **settings)
    assert epoch(data.train_dataloader()) == list(range(54))
    assert reason in caplog.text
