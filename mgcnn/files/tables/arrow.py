"""Parquet files and Hugging Face data sets, which both arrive as batches of typed columns."""

from collections.abc import Iterable, Iterator
from typing import IO, Any

from mgcnn.errors import InputError
from mgcnn.files.lines import MAX_LINE
from mgcnn.files.tables.records import Grid, Record, cell_text, too_long

_BATCH = 1024


def read_parquet(file: IO[bytes], source: str) -> Grid:
    import pyarrow as pa
    import pyarrow.parquet as pq

    damaged = InputError(f"{source}: the Parquet file is damaged or cut short. Write or fetch it again.")
    errors = (pa.ArrowException, OSError, ValueError, OverflowError)
    try:
        parquet = pq.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False)
        names = parquet.schema_arrow.names
    except errors as error:
        raise damaged from error

    def batches() -> Iterator[list[list[Any]]]:
        try:
            for batch in parquet.iter_batches(_BATCH, use_threads=False):
                yield [column.to_pylist() for column in batch.columns]
        except errors as error:
            raise damaged from error

    return Grid(source, typed_records(_rows(batches()), source), names)


def read_dataset(dataset: Any, source: str) -> Grid:
    names = list(dataset.column_names)
    classes = {name: getattr(dataset.features[name], "names", ()) for name in names}

    def column(batch: dict[str, list[Any]], name: str) -> list[Any]:
        # Two classes stay 0 and 1, as in the corpus's own files. More than that need their names.
        if len(classes[name]) <= 2:
            return batch[name]
        return [None if index is None or index < 0 else classes[name][index] for index in batch[name]]

    batches = ([column(batch, name) for name in names] for batch in dataset.iter(_BATCH))
    return Grid(source, typed_records(_rows(batches), source), names)


def _rows(batches: Iterable[list[list[Any]]]) -> Iterator[tuple[Any, ...]]:
    return (row for columns in batches for row in zip(*columns, strict=True))


def typed_records(rows: Iterable[Iterable[Any]], source: str) -> Iterator[Record]:
    for number, row in enumerate(rows, 1):
        cells = list(map(cell_text, row))
        if sum(map(len, cells)) > MAX_LINE:
            raise too_long(source, number)
        yield number, cells
