"""A table of pairs."""

from mgcnn.files.tables import Table, open_table

__all__ = ["Table", "open_table"]
