"""`mgcnn sweep`: a grid of settings and seeds, as MLflow runs nested under one parent."""

import argparse
import logging
import re
import shlex
import signal
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from mgcnn.cache import digest
from mgcnn.configs import bundled_sweeps, resolve
from mgcnn.sweeps.file import Sweep, Trial, read_sweep
from mgcnn.sweeps.jobs import Job, run_jobs
from mgcnn.sweeps.positions import SweepPosition

if TYPE_CHECKING:
    from mgcnn.sweeps.record import SweepRecord

logger = logging.getLogger(__name__)

_SHOWN_LINES = 4


def run(argv: list[str]) -> None:
    parser = argparse.ArgumentParser(
        prog="mgcnn sweep",
        usage="mgcnn sweep FILE_OR_NAME [--jobs N] [options of `mgcnn fit`]",
        description="Train every cell of a grid with every seed. Runs that have finished are not repeated.",
        epilog="Any other option goes to every fit, and wins over the file.",
        allow_abbrev=False,
    )
    parser.add_argument("sweep", metavar="FILE_OR_NAME", help="a sweep file, or a bundled sweep's name")
    parser.add_argument("--jobs", type=int, default=1, metavar="N", help="fits at a time (default: 1)")
    args, overrides = parser.parse_known_args(argv)
    if args.jobs < 1:
        parser.error("--jobs must be at least 1")
    path = resolve(args.sweep, bundled_sweeps(), "sweep")
    sweep = read_sweep(path, overrides)

    from mgcnn.sweeps.record import SweepRecord

    record = SweepRecord(sweep.experiment, sweep.name)
    finished = record.finished()
    missing = [
        trial
        for trial in sweep.trials
        if trial.place not in finished or (trial.output and not trial.output.exists())
    ]
    logger.info("%s: %d of %d runs to do.", sweep.name, len(missing), len(sweep.trials))
    if missing:
        _run_trials(sweep, missing, record, path, args.jobs)
    if record.failures < len(sweep.trials):
        print(f"Compare the runs with: mgcnn compare {shlex.quote(sweep.experiment)}")
    if record.failures:
        logger.error(
            "%d of %d runs failed. The same command tries them again.", record.failures, len(missing)
        )
        sys.exit(1)


def _run_trials(sweep: Sweep, trials: list[Trial], record: "SweepRecord", path: Path, at_once: int) -> None:
    from mgcnn.sweeps.record import child_environment
    from mgcnn.tracking.store import runs_folder

    logs = runs_folder() / "sweeps" / sweep.name
    logs.mkdir(parents=True, exist_ok=True)
    logger.info("Their logs are in %s", logs)
    with _termination_as_interrupt(), record.running(path.read_text(encoding="utf-8")) as parent:
        jobs = [
            Job(
                [*trial.arguments, f"--experiment={sweep.experiment}"],
                child_environment(parent, trial.place),
                logs / _log_name(trial.place),
            )
            for trial in trials
        ]
        with closing(run_jobs(jobs, at_once)) as outcomes:
            for done, (index, status) in enumerate(outcomes, 1):
                progress = f"[{done}/{len(jobs)}] {trials[index].place.name}"
                if status == 0:
                    logger.info("%s: finished", progress)
                    continue
                record.failures += 1
                log = jobs[index].log
                logger.error("%s: failed with status %d. See %s\n%s", progress, status, log, _tail(log))


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """SIGTERM and a closed terminal stop the fits too. An ignored signal, as under nohup, stays ignored."""
    numbers = [signal.SIGTERM, *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else [])]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    except KeyboardInterrupt:
        logger.warning("The sweep was stopped. The same command does the runs that are missing.")
        raise
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _log_name(place: SweepPosition) -> str:
    readable = re.sub(r"[^\w.]+", "-", " ".join(place.cell.values()))[:50].strip("-.")
    return "-".join(filter(None, [readable, f"seed{place.seed}", f"{digest(place.cell)[:6]}.log"]))


def _tail(log: Path) -> str:
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines() if log.exists() else []
    return "\n".join(f"    {line}" for line in lines[-_SHOWN_LINES:])
