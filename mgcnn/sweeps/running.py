"""Does the fits that a sweep still lacks, as children of one parent run."""

import json
import logging
import re
import shutil
import signal
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from mgcnn import __version__
from mgcnn.cache import digest
from mgcnn.errors import InputError
from mgcnn.sweeps.file import Sweep, Trial
from mgcnn.sweeps.inputs import with_inputs
from mgcnn.sweeps.jobs import Job, run_jobs
from mgcnn.sweeps.positions import PARENT_TAG, current_runs
from mgcnn.tracking.settings import VERSION_PARAM
from mgcnn.tracking.store import all_runs, experiment_id, open_client, runs_folder, store_errors
from mgcnn.tracking.variables import TAGS_VARIABLE

logger = logging.getLogger(__name__)

_SHOWN_LINES = 4


def run_sweep(sweep: Sweep, at_once: int) -> int:
    """Returns the number of fits that failed. The parent run is the same one each time."""
    client = open_client()
    experiment = experiment_id(client, sweep.experiment)
    earlier = all_runs(client, experiment)
    done = [
        place for place, run in current_runs(earlier) if run.data.params.get(VERSION_PARAM) == __version__
    ]
    trials = with_inputs(sweep.trials)
    missing = [t for t in trials if t.place not in done or (t.output and not t.output.exists())]
    logger.info("%s: %d of %d runs to do.", sweep.name, len(missing), len(sweep.trials))
    if not missing:
        return 0
    with store_errors():
        stored = next((run for run in earlier if run.data.tags.get(PARENT_TAG) == sweep.name), None)
        stored = stored or client.create_run(experiment, tags={PARENT_TAG: sweep.name}, run_name=sweep.name)
        client.update_run(parent := stored.info.run_id, status="RUNNING")
    status = "FAILED"
    try:
        with suppress(InputError), store_errors():  # if files can't be kept, each fit says so
            client.log_text(parent, sweep.source, "sweep.yaml")
        with _termination_as_interrupt():
            failures = _run_trials(sweep, missing, parent, at_once)
        status = "FAILED" if failures else "FINISHED"
    except KeyboardInterrupt:
        status = "KILLED"
        logger.warning("The sweep was stopped. The same command does the runs that are missing.")
        raise
    finally:
        with store_errors():
            client.set_terminated(parent, status)
    for _, run in current_runs(all_runs(client, experiment)):
        if run.data.tags.get(MLFLOW_PARENT_RUN_ID) == parent:  # a sweep never resumes a finished fit
            shutil.rmtree(runs_folder() / "checkpoints" / run.info.run_id, ignore_errors=True)
    return failures


def _run_trials(sweep: Sweep, trials: list[Trial], parent: str, at_once: int) -> int:
    logs = runs_folder() / "sweeps" / sweep.name
    logs.mkdir(parents=True, exist_ok=True)
    logger.info("Their logs are in %s", logs)
    jobs = [_job(trial, sweep.experiment, parent, logs) for trial in trials]
    failures = 0
    with closing(run_jobs(jobs, at_once)) as outcomes:
        for done, (index, status) in enumerate(outcomes, 1):
            progress, log = f"[{done}/{len(jobs)}] {trials[index].name}", jobs[index].log
            if status == 0:
                logger.info("%s: finished", progress)
            else:
                failures += 1
                logger.error("%s: failed with status %d. See %s\n%s", progress, status, log, _tail(log))
    return failures


def _job(trial: Trial, experiment: str, parent: str, logs: Path) -> Job:
    place = trial.place
    tags = json.dumps({MLFLOW_PARENT_RUN_ID: parent, **place.tags()})
    readable = re.sub(r"[^\w.]+", "-", " ".join(place.cell.values()))[:50].strip("-.")
    log = f"{readable}-seed{place.seed}-{digest(place.cell)[:6]}.log".lstrip("-")
    environment = {TAGS_VARIABLE: tags, "MLFLOW_RUN_ID": ""}  # each fit needs a run of its own
    return Job([*trial.arguments, f"--experiment={experiment}"], environment, logs / log)


@contextmanager
def _termination_as_interrupt() -> Iterator[None]:
    """SIGTERM and a closed terminal stop the fits too. An ignored signal, as under nohup, stays ignored."""
    numbers = [signal.SIGTERM, *([signal.SIGHUP] if hasattr(signal, "SIGHUP") else [])]
    numbers = [number for number in numbers if signal.getsignal(number) == signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, signal.default_int_handler)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _tail(log: Path) -> str:
    lines = log.read_text(encoding="utf-8", errors="replace").strip().splitlines() if log.exists() else []
    return "\n".join(f"    {line}" for line in lines[-_SHOWN_LINES:])
