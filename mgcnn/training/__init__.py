"""The Lightning layer. Its modules wrap the plain networks of `mgcnn.nn`."""

from mgcnn.training.matching import MatchingModule
from mgcnn.training.pretraining.module import PretrainingModule
from mgcnn.training.strategy import SharedMemoryDDPStrategy

__all__ = ["MatchingModule", "PretrainingModule", "SharedMemoryDDPStrategy"]
