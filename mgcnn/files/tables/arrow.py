"""Parquet files and Hugging Face data sets, which both arrive as batches of typed columns."""

import re
from collections.abc import Iterable, Iterator
from typing import IO, Any

from mgcnn.errors import explained
from mgcnn.files.tables.records import Grid, Record, cell_text

_BATCH = 1024
_NO_FRACTION = re.compile(r"\.0+(?!\d)")


def read_parquet(file: IO[bytes], source: str) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    damaged = f"{source}: the Parquet file is damaged or cut short. Write or fetch it again."
    errors = (pa.ArrowException, OSError, ValueError)
    with explained(damaged, *errors):
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = parquet.schema_arrow.names

    def rows() -> Iterator[tuple[Any, ...]]:
        with explained(damaged, *errors):
            for batch in parquet.iter_batches(_BATCH, use_threads=False):
                yield from zip(*map(_values, batch.columns), strict=True)

    return Grid(source, typed_records(rows()), names)


def read_dataset(dataset: Any, source: str) -> Grid:
    names = list(dataset.column_names)
    classes = {name: getattr(dataset.features[name], "names", ()) for name in names}

    def column(batch: Any, name: str) -> list[Any]:
        values = _values(batch[name])
        if not classes[name]:
            return values
        # Two classes stay 0 and 1, as in the corpus's own files. More need their names. -1 is no class.
        spelled = classes[name] if len(classes[name]) > 2 else (0, 1)
        return [None if index is None or index < 0 else spelled[index] for index in values]

    batches = dataset.with_format("arrow").iter(_BATCH)
    rows = (row for batch in batches for row in zip(*(column(batch, name) for name in names), strict=True))
    return Grid(source, typed_records(rows), names)


def _values(column: Any) -> list[Any]:
    import pyarrow as pa

    values = column.cast(_retyped(column.type, pa.string())).cast(_retyped(column.type, pa.float64()))
    if not pa.types.is_temporal(column.type) or pa.types.is_duration(column.type):
        return values.to_pylist()
    times = [_NO_FRACTION.sub("", time or "") for time in values.to_pylist()]
    dates = [time.removesuffix(" 00:00:00") for time in times]
    return times if any(" " in date for date in dates) else dates


def _retyped(kind: Any, narrow_float: Any) -> Any:
    """Arrow spells times itself, as Python's end in the year 9999, and a float32, which would gain digits."""
    import pyarrow as pa

    if pa.types.is_timestamp(kind) or pa.types.is_date(kind) or pa.types.is_time(kind):
        return pa.string()
    if pa.types.is_list(kind) or pa.types.is_large_list(kind) or pa.types.is_fixed_size_list(kind):
        return pa.large_list(_retyped(kind.value_type, narrow_float))
    if pa.types.is_struct(kind):
        return pa.struct([(field.name, _retyped(field.type, narrow_float)) for field in kind])
    return narrow_float if pa.types.is_float32(kind) else kind


def typed_records(rows: Iterable[Iterable[Any]]) -> Iterator[Record]:
    return ((number, list(map(cell_text, row))) for number, row in enumerate(rows, 1))
