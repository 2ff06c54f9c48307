"""Averaging arrays over the processes of one Linux machine, through memory that they share."""

import mmap
import os
import select
import socket
import tempfile
import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

import numpy as np
from lightning.pytorch import Trainer
from torch.distributed.constants import default_pg_timeout

from mgcnn.training.ranks import gather

# A core that falls asleep is slow to wake, and the others are usually only a moment behind.
_SPIN_SECONDS = 0.05


class SharedMemory:
    """A Unix socket joins the first process to each other one. It tells when that one is ready, or dead."""

    def __init__(self, rank: int, peers: list[socket.socket], memory: np.ndarray) -> None:
        self._rank, self._peers, self._inputs, self._means = rank, peers, memory[:-1], memory[-1]

    @classmethod
    def open(cls, trainer: Trainer, room: int) -> Self | None:
        """For `room` floats. Every rank calls it, and all get None if any can't reach the first."""
        rank, processes, address, peers = trainer.global_rank, trainer.world_size, None, []
        with ExitStack() as setting_up:
            own = setting_up.enter_context(socket.socket(socket.AF_UNIX))
            if rank == 0:
                with suppress(OSError):  # such as a path too long for a socket
                    file = os.memfd_create("mgcnn")
                    setting_up.callback(os.close, file)
                    os.ftruncate(file, (processes + 1) * room * np.float32().itemsize)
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
            return cls(rank, peers, np.frombuffer(mmap.mmap(file, 0), np.float32).reshape(-1, room))

    @np.errstate(all="ignore")  # a run that diverges has its own message
    def average(self, arrays: Sequence[np.ndarray]) -> None:
        """Flat arrays, in place. Each process sums one slice for all, so that all get the same bits."""
        processes, at = len(self._inputs), 0
        places = []
        for values in arrays:
            places.append(slice(at, at := at + len(values)))
            np.multiply(values, 1 / processes, out=self._inputs[self._rank, places[-1]])
        self._wait_for_all()
        part = slice(at * self._rank // processes, at * (self._rank + 1) // processes)
        first, second, *rest = self._inputs[:, part]
        means = np.add(first, second, out=self._means[part])
        for other in rest:
            means += other
        self._wait_for_all()
        for values, place in zip(arrays, places, strict=True):
            values[:] = self._means[place]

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


def _send(peer: socket.socket) -> None:
    peer.sendall(b".")


def _receive(peer: socket.socket) -> None:
    arrival, until = select.poll(), time.monotonic() + _SPIN_SECONDS
    arrival.register(peer, select.POLLIN)
    while not arrival.poll(0) and time.monotonic() < until:
        os.sched_yield()
    if not arrival.poll(1000 * default_pg_timeout.total_seconds()):
        raise TimeoutError
    if not peer.recv(1):
        raise ConnectionResetError
