"""One streaming reader for every kind of table that users bring. It goes by content, never by file name."""

from mgcnn.files.tables.columns import Columns
from mgcnn.files.tables.reading import dataset_table, open_lines, open_table
from mgcnn.files.tables.table import Table

__all__ = ["Columns", "Table", "dataset_table", "open_lines", "open_table"]
