"""Averaging through shared memory, against Lightning's own DDP."""

import signal
import socket
import sys
from datetime import timedelta
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from mgcnn.kernels.training.blocks import BLOCK, add_up, pack, unpack
from mgcnn.training import shared_memory
from support.training import (
    FreezeWordsAfterAnEpoch,
    RecordStrategy,
    SaveGradients,
    SignalAt,
    callback,
    on_ranks,
    weights,
)

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="other systems use Lightning's own DDP")


def test_three_ranks_that_accumulate_learn_what_they_do_with_lightnings_ddp(config):
    Path("stock.yaml").write_text("trainer: {strategy: ddp}")
    base = ["--config", config("binary"), "--data.batch_size=4", "--trainer.accumulate_grad_batches=3"]
    base += ["--trainer.max_epochs=1", "--trainer.gradient_clip_val=0.1", callback(RecordStrategy)]
    for overlay, name, shared in (("ddp", "ours", "True"), ("stock.yaml", "stock", "False")):
        arguments = [*base, callback(SaveGradients, path=f"{name}.pt"), "--output", name]
        assert on_ranks(3, "fit", *arguments, overlay=overlay) == [0] * 3
        assert [Path(f"shared-{rank}").read_text() for rank in range(3)] == [shared] * 3
    torch.testing.assert_close(torch.load("ours.pt"), torch.load("stock.pt"), rtol=1e-4, atol=1e-7)
    torch.testing.assert_close(weights("ours"), weights("stock"), rtol=0, atol=1e-3)


def test_weights_that_a_callback_freezes_stay_as_they_are(config):
    assert on_ranks(2, "fit", "--config", config("binary"), callback(FreezeWordsAfterAnEpoch)) == [0, 0]
    assert [Path(f"moved-{rank}").read_text() for rank in (0, 1)] == ["0.0", "0.0"]


def test_blocks_of_zeros_are_skipped_and_leave_nothing_behind():
    rng, length = np.random.default_rng(0), 9 * BLOCK + 5
    blocks, flags = np.full((4, 10, BLOCK), np.nan, np.float32), np.ones((4, 10), bool)
    for _ in range(20):
        used = (rng.random((3, 10)) < 0.3).repeat(BLOCK, axis=1)[:, :length]
        arrays = (rng.normal(size=(3, length)) * used * (rng.random((3, length)) < 0.1)).astype(np.float32)
        expected = arrays.mean(axis=0)
        for rank, values in enumerate(arrays):
            pack(blocks[rank], flags[rank], values, 1 / 3)
        add_up(blocks, flags, 0, 4)
        add_up(blocks, flags, 4, 10)
        assert not flags[3, ~used[:, ::BLOCK].any(axis=0)].any()
        for values in arrays:
            unpack(values, blocks[3], flags[3])
            np.testing.assert_allclose(values, expected, atol=1e-6)


@pytest.mark.parametrize("rank", [0, 1])
def test_a_killed_rank_ends_the_other(config, rank):
    kill = callback(SignalAt, step=2, name="SIGKILL", rank=rank)
    statuses = on_ranks(2, "fit", "--config", config("binary"), "--data.batch_size=4", kill)
    assert (statuses[rank], statuses[1 - rank]) == (-signal.SIGKILL, 1)
    assert "another process of this run has ended" in Path(f"{1 - rank}.err").read_text()


@pytest.mark.parametrize("rank", [0, 1])
def test_without_a_socket_there_is_no_shared_memory(rank, tmp_path, monkeypatch):
    """The first rank can't make one, or the second can't reach it."""
    (deep := tmp_path / ("x" * 120)).mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(deep))
    first = str(tmp_path / "absent") if rank else None
    monkeypatch.setattr(shared_memory, "gather", lambda _, own: [own if rank == 0 else first, own])
    monkeypatch.setattr(socket.socket, "accept", lambda _: pytest.fail("it waits for a rank"))
    assert (
        shared_memory.SharedMemory.open(
            SimpleNamespace(global_rank=rank, world_size=2), [10], timedelta(seconds=1)
        )
        is None
    )
    assert list(deep.iterdir()) == []
