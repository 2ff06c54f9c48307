"""Tables that are in memory: a pandas `DataFrame`, a `datasets.Dataset`, or a list of tuples or dicts."""

from collections.abc import Iterable, Mapping
from typing import Any

from mgcnn.errors import InputError
from mgcnn.files.tables.arrow import read_dataset, typed_records
from mgcnn.files.tables.records import Grid

_CURE = "Give a path, a DataFrame, a Dataset, or a list of tuples or dicts."


def read_objects(data: Any, source: str) -> Grid:
    """A grid of tuples has no names, and no header among its rows."""
    if hasattr(data, "features") and hasattr(data, "num_rows"):
        return read_dataset(data, source)
    if hasattr(data, "itertuples"):
        columns = [zip(column.array, column.isna(), strict=True) for _, column in data.items()]
        values = zip(*([None if gap else value for value, gap in column] for column in columns), strict=True)
        if list(data.columns) != list(range(data.shape[1])):
            return Grid(source, typed_records(values), list(map(str, data.columns)))
        data = values
    if isinstance(data, Mapping | bytes) or not isinstance(data, Iterable):
        raise InputError(f"{source}: a {type(data).__name__} is not a table. {_CURE}")
    rows = [row._asdict() if hasattr(row, "_asdict") else row for row in data]
    if not rows:
        raise InputError(f"{source}: there are no rows.")
    if all(isinstance(row, Mapping) for row in rows):
        keys = list(dict.fromkeys(key for row in rows for key in row))
        return Grid(source, typed_records(map(row.get, keys) for row in rows), list(map(str, keys)))
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes | Mapping) or not hasattr(row, "__len__"):
            raise InputError(f"{source}, row {number}: expected a tuple, not a {type(row).__name__}. {_CURE}")
        if len(row) != len(rows[0]):
            raise InputError(f"{source}, row {number}: {len(row)} values, where row 1 has {len(rows[0])}.")
    return Grid(source, typed_records(rows))
