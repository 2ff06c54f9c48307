"""A sweep as the store sees it: one parent run, and a child for each fit."""

import json
from collections.abc import Iterator
from contextlib import contextmanager

from mlflow.utils.mlflow_tags import MLFLOW_PARENT_RUN_ID

from mgcnn.sweeps.positions import SweepPosition, current_runs
from mgcnn.tracking.run import TAGS_VARIABLE, Run, Status
from mgcnn.tracking.store import all_runs, experiment_id, open_client, store_errors

PARENT_TAG = "mgcnn.sweep"


class SweepRecord:
    def __init__(self, experiment: str, name: str) -> None:
        self.failures = 0
        self._name = name
        self._client = open_client()
        self._experiment = experiment_id(self._client, experiment)
        self._earlier_runs = all_runs(self._client, self._experiment)

    def finished(self) -> list[SweepPosition]:
        return [place for place, _ in current_runs(self._earlier_runs)]

    @contextmanager
    def running(self, sweep_file: str) -> Iterator[str]:
        """Opens the parent run, which is the same one each time the sweep is run, and gives its id."""
        parent = Run(self._client, self._open_parent())
        status: Status = "FAILED"
        try:
            parent.log_text(sweep_file, "sweep.yaml")
            yield parent.id
            status = "FAILED" if self.failures else "FINISHED"
        except KeyboardInterrupt:
            status = "KILLED"
            raise
        finally:
            parent.finish(status)

    def _open_parent(self) -> str:
        with store_errors():
            for run in self._earlier_runs:
                if run.data.tags.get(PARENT_TAG) == self._name:
                    self._client.update_run(run.info.run_id, status="RUNNING")
                    return run.info.run_id
            tags = {PARENT_TAG: self._name}
            return self._client.create_run(self._experiment, tags=tags, run_name=self._name).info.run_id


def child_environment(parent: str, place: SweepPosition) -> dict[str, str]:
    """The variables that make a fit's run a child of `parent`."""
    return {TAGS_VARIABLE: json.dumps({MLFLOW_PARENT_RUN_ID: parent, **place.tags()})}
