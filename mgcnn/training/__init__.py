"""The Lightning layer. Its modules wrap the plain networks of `mgcnn.nn`, and `fitting.py` runs a fit."""

from lightning.pytorch.strategies import DDPStrategy

from mgcnn.training.matching import MatchingModule
from mgcnn.training.pretraining.module import PretrainingModule

__all__ = ["MatchingModule", "PretrainingModule"]

SharedMemoryDDPStrategy = DDPStrategy  # stored configs and checkpoints name it
