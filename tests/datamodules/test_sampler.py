import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mgcnn.data.batching import TOKEN_BUDGET, budget_batches
from mgcnn.datamodules.batching.sampler import BucketSampler, Shard


def plan(lengths, batch_size, world_size=1, seed=0):
    """[rank][step] -> items"""
    samplers = [BucketSampler(len(lengths), batch_size, Shard(r, world_size)) for r in range(world_size)]
    return [list(sampler.batches(lengths, np.random.default_rng(seed))) for sampler in samplers]


def random_lengths(items, sides=2, longest=60, seed=0):
    return np.random.default_rng(seed).integers(0, longest, (items, 2) if sides == 2 else items)


def padding(lengths, batches):
    return 1 - lengths.sum() / sum(len(batch) * lengths[batch].max(axis=0).sum() for batch in batches)


@given(st.integers(1, 600), st.integers(1, 40), st.integers(1, 5), st.sampled_from([1, 2]), st.integers(0, 9))
def test_every_rank_has_as_many_batches_and_no_item_is_lost(items, batch_size, world_size, sides, seed):
    ranks = plan(random_lengths(items, sides, seed=seed), batch_size, world_size, seed)

    assert {len(batches) for batches in ranks} == {
        len(BucketSampler(items, batch_size, Shard(0, world_size)))
    }
    sizes = np.array([[len(batch) for batch in batches] for batches in ranks])
    assert 1 <= sizes.min() <= sizes.max() <= batch_size
    assert sizes.max() - sizes.min() <= 1
    assert np.count_nonzero(np.ptp(sizes, axis=0)) <= 1  # but for one step, all ranks weigh the same
    seen = np.concatenate([batch for batches in ranks for batch in batches])
    assert set(seen) == set(range(items))
    repeats_allowed = world_size - 1 if batch_size == 1 or items < world_size else 0
    assert len(seen) - items <= repeats_allowed


def test_two_ranks_divide_the_batches_of_one_process_with_twice_the_size():
    lengths = random_lengths(1024)
    (alone,), (first, second) = plan(lengths, 32), plan(lengths, 16, world_size=2)
    assert [{*a, *b} for a, b in zip(first, second, strict=True)] == [set(batch) for batch in alone]
    assert sum(lengths[a].sum() for a in first) == pytest.approx(lengths.sum() / 2, rel=0.005)


def test_ranks_have_like_lengths_at_each_step_and_steps_come_in_no_order():
    lengths = random_lengths(8000)
    first, second = ([lengths[b].max(axis=0).sum() for b in batches] for batches in plan(lengths, 32, 2))
    assert np.corrcoef(first, second)[0, 1] > 0.98
    assert abs(np.corrcoef(first, range(len(first)))[0, 1]) < 0.3


def test_both_lengths_are_bucketed():
    lengths = random_lengths(4000) + 5
    by_total = np.array_split(np.argsort(lengths.sum(axis=1)), 125)
    assert padding(lengths, plan(lengths, 32)[0]) < 0.12 < 0.25 < padding(lengths, by_total)


def test_items_meet_other_items_in_another_epoch_even_without_ties():
    lengths = 1000 + np.arange(320)
    first, second = ({frozenset(batch) for batch in plan(lengths, 16, seed=seed)[0]} for seed in (0, 1))
    assert not first & second


def test_a_million_items_take_a_few_bytes_each():
    lengths = random_lengths(1_000_000, sides=1).astype(np.uint16)
    tracemalloc.start()
    next(BucketSampler(len(lengths), 64, Shard()).batches(lengths, np.random.default_rng(0)))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 6 * len(lengths)


@given(st.integers(1, 400), st.sampled_from([1, 30, 600, 9000]), st.integers(1, 20), st.integers(0, 9))
def test_evaluation_batches_hold_each_item_once_within_the_budget(items, longest, largest, seed):
    lengths = random_lengths(items, longest=longest, seed=seed)
    sizes = np.random.default_rng(seed).integers(1, largest + 1, items)
    batches = budget_batches(lengths, sizes)

    assert sorted(np.concatenate(batches)) == list(range(items))
    for batch in batches:
        assert len(batch) == 1 or sizes[batch].sum() * lengths[batch].max(axis=0).sum() <= TOKEN_BUDGET


def test_evaluation_batches_fill_the_budget():
    batches = budget_batches(np.repeat([4, TOKEN_BUDGET // 2], [TOKEN_BUDGET // 4, 4]))
    assert [len(batch) for batch in batches] == [TOKEN_BUDGET // 4, 2, 2]
