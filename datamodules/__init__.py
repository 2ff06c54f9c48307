"""LightningDataModules: each is named in a config by `class_path: mgcnn.datamodules.NAME`."""

from mgcnn.datamodules.base import TextDataModule
from mgcnn.datamodules.coherence import Coherence
from mgcnn.datamodules.msrp import MSRP
from mgcnn.datamodules.pair_files import PairFiles
from mgcnn.datamodules.pairs import PairDataModule
from mgcnn.datamodules.plain_text import PlainText
from mgcnn.datamodules.quickstart import Quickstart
from mgcnn.datamodules.sick import SICK
from mgcnn.datamodules.stsb import STSB

__all__ = [
    "MSRP",
    "SICK",
    "STSB",
    "Coherence",
    "PairDataModule",
    "PairFiles",
    "PlainText",
    "Quickstart",
    "TextDataModule",
]
