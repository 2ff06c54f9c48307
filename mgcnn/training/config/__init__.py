"""From configs and arguments to a trainer, a module and its data."""
