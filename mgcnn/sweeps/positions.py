"""Where a run stands in a sweep. It travels with the run as a tag."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mlflow.entities import Run

POSITION_TAG = "mgcnn.place"
PARENT_TAG = "mgcnn.sweep"


@dataclass(frozen=True)
class SweepPosition:
    sweep: str
    cell: dict[str, str]  # axis -> the value, or the variant's name
    position: int = field(compare=False)  # of the cell in the grid, which may grow
    recipe: str  # a digest of the configs and settings, shared by the seeds of a cell
    seed: int
    inputs: dict[str, str] = field(default_factory=dict)  # a digest of a file's name -> one of its content

    @property
    def cell_key(self) -> tuple[str, frozenset[tuple[str, str]]]:
        return self.sweep, frozenset(self.cell.items())

    def tags(self) -> dict[str, str]:
        return {POSITION_TAG: json.dumps(asdict(self))}


def current_runs(runs: Iterable["Run"]) -> list[tuple[SweepPosition, "Run"]]:
    """Of `runs`, oldest first, the newest that finished for each cell and seed.

    Only a cell's newest recipe and inputs count, so runs from before and after an edit are never averaged.
    """
    placed = [
        (SweepPosition(**json.loads(run.data.tags[POSITION_TAG])), run)
        for run in runs
        if POSITION_TAG in run.data.tags and run.info.status == "FINISHED"
    ]
    recipes = {place.cell_key: place.recipe for place, _ in placed}
    inputs = {(place.cell_key, name): value for place, _ in placed for name, value in place.inputs.items()}
    newest = {
        (place.cell_key, place.seed): (place, run)
        for place, run in placed
        if place.recipe == recipes[place.cell_key]
        and all(inputs[place.cell_key, name] == value for name, value in place.inputs.items())
    }
    return list(newest.values())
