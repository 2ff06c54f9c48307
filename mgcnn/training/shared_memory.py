"""Averaging arrays over the processes of one Linux machine, through memory that they share."""

import mmap
import os
import select
import socket
import tempfile
import time
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from datetime import timedelta
from itertools import accumulate
from pathlib import Path
from typing import Self

import numpy as np
from lightning.pytorch import Trainer

from mgcnn.kernels.training.blocks import BLOCK, add_up, pack, unpack
from mgcnn.training.ranks import gather

_BLOCK_BYTES = 4 * BLOCK + 1  # with its flag
# A core that falls asleep is slow to wake, and the others are usually only a moment behind.
_SPIN_SECONDS = 0.05


class SharedMemory:
    """A Unix socket joins the first process to each other one. It tells when that one is ready, or dead."""

    def __init__(self, rank: int, peers: list[socket.socket], memory: np.ndarray, room: int) -> None:
        self._rank, self._peers = rank, peers
        blocks, flags = np.split(memory, [-len(memory) // _BLOCK_BYTES])
        # A row for each process, and a last one for the means.
        self._blocks, self._flags = (
            blocks.view(np.float32).reshape(-1, room, BLOCK),
            flags.view(bool).reshape(-1, room),
        )

    @classmethod
    def open(cls, trainer: Trainer, sizes: Sequence[int], timeout: timedelta) -> Self | None:
        """For any of some arrays of these `sizes`. All ranks get None if one can't reach the first."""
        rank, processes, address, peers = trainer.global_rank, trainer.world_size, None, []
        room = _starts(sizes)[-1]
        with ExitStack() as setting_up:
            own = setting_up.enter_context(socket.socket(socket.AF_UNIX))
            if rank == 0:
                with suppress(OSError, AttributeError):  # a path too long for a socket, or no `memfd_create`
                    file = os.memfd_create("mgcnn")
                    setting_up.callback(os.close, file)
                    os.ftruncate(file, (processes + 1) * room * _BLOCK_BYTES)
                    own.bind(str(Path(setting_up.enter_context(tempfile.TemporaryDirectory()), "socket")))
                    own.listen(processes)
                    address = own.getsockname()
            address = gather(trainer, address)[0]
            if not all(gather(trainer, address and (rank == 0 or own.connect_ex(address) == 0))):
                return None
            if rank == 0:
                peers = [own.accept()[0] for _ in range(processes - 1)]
                for peer in peers:
                    socket.send_fds(peer, [b"."], [file])
            else:
                peers, (file,) = [own.dup()], socket.recv_fds(own, 1, 1)[1]
                setting_up.callback(os.close, file)
            for peer in peers:
                peer.settimeout(timeout.total_seconds())
            return cls(rank, peers, np.frombuffer(mmap.mmap(file, 0), np.uint8), room)

    def average(self, arrays: Sequence[np.ndarray]) -> None:
        """Flat arrays, in place. Each process sums one slice for all, so that all get the same bits."""
        rank, processes = self._rank, len(self._flags) - 1
        *starts, count = _starts(map(len, arrays))
        for values, start in zip(arrays, starts, strict=True):
            pack(self._blocks[rank, start:], self._flags[rank, start:], values, 1 / processes)
        self._wait_for_all()
        add_up(self._blocks, self._flags, count * rank // processes, count * (rank + 1) // processes)
        self._wait_for_all()
        for values, start in zip(arrays, starts, strict=True):
            unpack(values, self._blocks[-1, start:], self._flags[-1, start:])

    def close(self) -> None:
        for peer in self._peers:
            peer.close()

    def _wait_for_all(self) -> None:
        try:
            for step in (_send, _receive) if self._rank else (_receive, _send):
                for peer in self._peers:
                    step(peer)
        except OSError as error:
            raise ConnectionError("another process of this run has ended, or hangs") from error


def _starts(sizes: Iterable[int]) -> list[int]:
    """Each array's first block, and then the number of blocks."""
    return list(accumulate((-(-size // BLOCK) for size in sizes), initial=0))


def _send(peer: socket.socket) -> None:
    peer.sendall(b".")


def _receive(peer: socket.socket) -> None:
    arrival, until = select.poll(), time.monotonic() + _SPIN_SECONDS
    arrival.register(peer, select.POLLIN)
    while not arrival.poll(0) and time.monotonic() < until:
        os.sched_yield()
    if not peer.recv(1):
        raise ConnectionResetError
