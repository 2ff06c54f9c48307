"""Which column holds what, by its name."""

from mgcnn.files.tables.columns import Columns, Role

__all__ = ["Columns", "Role"]
