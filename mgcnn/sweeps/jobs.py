"""Runs `mgcnn fit` many times, each in a process of its own, paying for the imports once."""

import multiprocessing
import os
import runpy
import signal
import sys
import threading
import time
from collections import deque
from collections.abc import Collection, Generator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from pathlib import Path
from typing import Any

_PRELOADED = [
    "mgcnn.tracking",  # first, because it turns MLflow's telemetry off
    "mgcnn.cli.trainer.commands",
    "mgcnn.datamodules",
    # These would otherwise be imported on first use, in every fit.
    "mlflow.store.tracking.sqlalchemy_store",
    "torch._dynamo",
]
_SECONDS_TO_STOP = 30.0


@dataclass(frozen=True)
class Job:
    arguments: list[str]
    environment: dict[str, str]
    log: Path


def run_jobs(jobs: Sequence[Job], at_once: int) -> Generator[tuple[int, int | None], None, None]:
    """Yields each job's index and exit status as it ends. Closing the generator stops those that run."""
    _share_threads(min(at_once, len(jobs)))
    context = _context()
    waiting = deque(enumerate(jobs))
    running: dict[int, BaseProcess] = {}
    try:
        while waiting or running:
            while waiting and len(running) < at_once:
                index, job = waiting.popleft()
                process = context.Process(target=_fit, args=(job, dict(os.environ)))
                process.start()
                running[index] = process
            ended = wait([process.sentinel for process in running.values()])
            for index in [index for index, process in running.items() if process.sentinel in ended]:
                process = running.pop(index)
                process.join()
                yield index, process.exitcode
    finally:
        _stop(running.values())


def _context() -> Any:
    if "forkserver" not in multiprocessing.get_all_start_methods():
        return multiprocessing.get_context("spawn")
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    return context


def _share_threads(processes: int) -> None:
    if processes > 1:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        limit = os.environ.get("OMP_NUM_THREADS", "")
        threads = int(limit) if limit.isdigit() else cores or 1
        os.environ["OMP_NUM_THREADS"] = str(max(1, threads // processes))


def _fit(job: Job, environment: dict[str, str]) -> None:
    if os.name == "posix":
        os.setsid()  # Ctrl-C then reaches only the sweep, which stops its fits
    threading.Thread(target=_end_with_sweep, daemon=True).start()
    os.environ.clear()
    os.environ.update(environment | job.environment)
    with job.log.open("wb") as log:
        for descriptor in (1, 2):
            os.dup2(log.fileno(), descriptor)
    # As `python -m mgcnn` would, because Lightning starts further ranks by repeating the command.
    sys.argv = ["mgcnn", "fit", *job.arguments]
    runpy.run_module("mgcnn", run_name="__main__", alter_sys=True)


def _end_with_sweep() -> None:
    """Ends this fit if the sweep dies without stopping it, as after kill -9."""
    if sweep := multiprocessing.parent_process():
        sweep.join()
        os.kill(os.getpid(), signal.SIGTERM)


def _stop(processes: Collection[BaseProcess]) -> None:
    """Lets each fit save its checkpoint and close its run. A second Ctrl-C doesn't wait for that."""
    deadline = time.monotonic() + _SECONDS_TO_STOP
    try:
        for process in processes:
            process.terminate()
        for process in processes:
            process.join(max(0.0, deadline - time.monotonic()))
    finally:
        for process in processes:
            if os.name == "posix" and process.pid:
                with suppress(OSError):
                    os.killpg(process.pid, signal.SIGKILL)  # its other ranks and loader workers too
            process.kill()
            process.join()
