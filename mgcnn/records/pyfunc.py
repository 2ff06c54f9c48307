"""Makes a saved linker an MLflow model too. Stored linkers name this module, so it can't move."""

from pathlib import Path
from typing import Any

import pandas as pd

from mgcnn.records.folder import Linker
from mgcnn.records.tables import InputTable
from mgcnn.tracking.pyfunc import write_flavour

NO_PARTNER = -1  # Spark's whole numbers can't be missing on their way from pandas


def write_mlflow_model(folder: Path) -> None:
    """It names no types for its inputs, or MLflow would refuse a column of numbers or dates."""
    write_flavour(folder, __name__, None, {"left": "long", "probability": "double", "reason": "string"})


class _FrameLinker:
    def __init__(self, linker: Linker) -> None:
        self._linker = linker

    def predict(self, frame: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        frame = pd.DataFrame(frame)
        if list(map(str, frame.columns)) == list(map(str, range(len(self._linker.columns)))):
            frame = frame.set_axis(self._linker.columns, axis=1)  # as Spark numbers a UDF's arguments
        links = self._linker.link(InputTable.read(frame, "the request"))
        left, probability = [NO_PARTNER] * len(frame), [0.0] * len(frame)
        for link in links.pairs:
            left[link.right], probability[link.right] = link.left, link.probability
        return pd.DataFrame({"left": left, "probability": probability, "reason": links.reasons}, frame.index)


def _load_pyfunc(folder: str) -> _FrameLinker:
    """MLflow calls this by name."""
    return _FrameLinker(Linker.load(Path(folder)))
