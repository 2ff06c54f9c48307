"""What a fit adds to a plain `Trainer`."""

from lightning.pytorch import Trainer
from lightning.pytorch.callbacks import ModelSummary, ProgressBar


def has_users_callbacks(trainer: Trainer) -> bool:
    """Other than those that only show things."""
    return not all(
        isinstance(callback, ProgressBar | ModelSummary) or type(callback).__module__.startswith("mgcnn.")
        for callback in trainer.callbacks  # type: ignore[attr-defined]
    )
