"""Groups an experiment's runs into rows: one for each setting tried, and one for each baseline."""

import difflib
import logging
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from mlflow.entities import LifecycleStage, Run

from mgcnn.errors import InputError
from mgcnn.evaluation.names import BASELINES
from mgcnn.sweeps.positions import PARENT_TAG, POSITION_TAG, SweepPosition, current_runs
from mgcnn.sweeps.table import Comparison, Row
from mgcnn.tracking.settings import main_metrics
from mgcnn.tracking.store import all_runs, open_existing_client, store_errors

logger = logging.getLogger(__name__)

_SEED = "seed_everything"
_NOT_SETTINGS = {_SEED, "run_name", "output", "ckpt_path", "config", "threads", "version", "part"}
# These follow from the settings.
_DERIVED = {"dataset", "parameters", "device", "devices", "world_size", "precision"}


@dataclass(frozen=True)
class _Cell:
    settings: dict[str, str]
    runs: list[Run]  # one for each seed


def compare(experiment: str, metrics: Sequence[str] = ()) -> Comparison:
    """With no `metrics`, the task's main metric on the validation and test data."""
    runs = [run for run in _runs(experiment) if PARENT_TAG not in run.data.tags]
    cells = _sweep_cells(runs) + _ordinary_cells(runs)
    if not cells:
        raise InputError(f"the experiment {experiment!r} has no finished run yet.")
    if left_out := len(runs) - sum(len(cell.runs) for cell in cells):
        logger.info(
            "%d of %d runs are left out: unfinished, or replaced by a newer run.", left_out, len(runs)
        )

    logged = {name for cell in cells for run in cell.runs for name in run.data.metrics}
    metrics = _checked(metrics or main_metrics(logged), logged)
    rows = [
        Row(cell.settings, len(cell.runs), {metric: _values(cell, metric) for metric in metrics})
        for cell in cells
    ]
    rows += [row for baseline in BASELINES for row in _baseline_rows(baseline, cells, metrics)]
    settings = list(dict.fromkeys(name for cell in cells for name in cell.settings))
    return Comparison(experiment, settings, list(metrics), rows)


def _runs(name: str) -> list[Run]:
    client = open_existing_client()
    with store_errors():
        experiment = client.get_experiment_by_name(name)
        if experiment is None or experiment.lifecycle_stage != LifecycleStage.ACTIVE:
            names = sorted(other.name for other in client.search_experiments() if other.name != "Default")
            raise InputError(f"there is no experiment {name!r}. The store has: {', '.join(names) or 'none'}.")
    return all_runs(client, experiment.experiment_id)


def _sweep_cells(runs: list[Run]) -> list[_Cell]:
    places: dict[object, SweepPosition] = {}
    members = defaultdict(list)
    for place, run in current_runs(runs):
        places[place.cell_key] = place
        members[place.cell_key].append(run)
    several = len({place.sweep for place in places.values()}) > 1
    return [
        _Cell({"sweep": place.sweep, **place.cell} if several else place.cell, members[place.cell_key])
        for place in sorted(places.values(), key=lambda place: (place.sweep, place.position))
    ]


def _ordinary_cells(runs: list[Run]) -> list[_Cell]:
    by_settings: dict[tuple[tuple[str, str], ...], dict[str, Run]] = defaultdict(dict)
    for run in runs:
        if POSITION_TAG not in run.data.tags and run.info.status == "FINISHED":
            params = run.data.params
            settings = sorted(item for item in params.items() if _section(item[0]) not in _NOT_SETTINGS)
            by_settings[tuple(settings)][params.get(_SEED, run.info.run_id)] = run
    cells = [_Cell(dict(key), list(by_seed.values())) for key, by_seed in by_settings.items()]
    shown = _differing_settings([cell.settings for cell in cells])
    return [
        _Cell({name: _short(cell.settings[name]) for name in shown if name in cell.settings}, cell.runs)
        for cell in cells
    ]


def _differing_settings(cells: list[dict[str, str]]) -> list[str]:
    """A setting that is derived, or that only some cells have, is shown only if nothing else differs."""

    def distinct(names: list[str]) -> int:
        return len({tuple(cell.get(name) for name in names) for cell in cells})

    differing = sorted(name for name in set().union(*cells) if distinct([name]) > 1)
    shown = [
        name for name in differing if _section(name) not in _DERIVED and all(name in cell for cell in cells)
    ]
    for name in differing:
        if distinct([*shown, name]) > distinct(shown):
            shown.append(name)
    return sorted(shown)


def _section(name: str) -> str:
    return name.partition(".")[0]


def _short(value: str) -> str:
    return value.removeprefix("mgcnn.nn.").removeprefix("mgcnn.datamodules.")


def _checked(metrics: Sequence[str], logged: set[str]) -> list[str]:
    for name in metrics:
        if name not in logged:
            near = difflib.get_close_matches(name, logged, n=5) or sorted(logged)
            raise InputError(f"no run has the metric {name!r}. For --metrics, try: {', '.join(near)}.")
    return list(dict.fromkeys(metrics))


def _values(cell: _Cell, metric: str) -> list[float]:
    return [run.data.metrics[metric] for run in cell.runs if metric in run.data.metrics]


def _baseline_rows(baseline: str, cells: list[_Cell], metrics: Sequence[str]) -> list[Row]:
    """One row, unless the cells have different data: then one for each, under the settings they share."""
    names = {metric: metric.replace("_", f"_{baseline}_", 1) for metric in metrics if "_" in metric}
    alike = defaultdict(list)
    for cell in cells:
        logged = cell.runs[-1].data.metrics
        values = tuple((metric, round(logged[name], 6)) for metric, name in names.items() if name in logged)
        if values:
            alike[values].append(cell.settings)
    return [
        Row(
            _shared(settings) if len(alike) > 1 else {},
            None,
            {metric: [value] for metric, value in values},
            baseline,
        )
        for values, settings in alike.items()
    ]


def _shared(cells: list[dict[str, str]]) -> dict[str, str]:
    return {name: value for name, value in cells[0].items() if all(cell.get(name) == value for cell in cells)}
